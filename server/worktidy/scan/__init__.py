"""Gathers the facts about a repository. It writes nothing there, and gives no verdicts."""
