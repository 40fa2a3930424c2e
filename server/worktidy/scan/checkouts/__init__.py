"""Finds out where each checkout is, and what uncommitted work it holds."""
