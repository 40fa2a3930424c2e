"""Reads history and diffs, and tries merges that change nothing."""
