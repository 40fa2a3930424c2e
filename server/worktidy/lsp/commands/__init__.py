"""Runs the commands that an editor sends, asks their questions and reports their results."""
