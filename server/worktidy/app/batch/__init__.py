"""Runs requests in one repository or in many, with one question, one result and one undo."""
