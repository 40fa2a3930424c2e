"""Reads and changes worktrees, their indexes and their files."""
