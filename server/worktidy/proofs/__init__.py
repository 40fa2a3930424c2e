"""Proves that commits were merged, from the repository's objects or from pull requests."""
