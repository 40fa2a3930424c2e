"""Gathers the facts. It writes nothing in the repository, and decides nothing."""
