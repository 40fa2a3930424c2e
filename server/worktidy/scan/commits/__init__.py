"""Finds out which commits are an item's own, and whether they have been merged."""
