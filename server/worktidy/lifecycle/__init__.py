"""Starts work in a new worktree, and closes it with a squash commit."""
