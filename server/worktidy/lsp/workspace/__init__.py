"""Keeps the server's picture of the open folders, repositories and documents up to date."""
