"""Prints previews, results and tables in the terminal."""
