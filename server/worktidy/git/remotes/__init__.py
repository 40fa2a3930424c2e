"""Fetches and runs `gh`, which is all the network use that worktidy has."""
