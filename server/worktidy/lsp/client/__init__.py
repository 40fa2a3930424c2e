"""Talks to the editor: its messages, questions and progress, and its URIs."""
