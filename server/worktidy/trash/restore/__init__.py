"""Puts items back from the trash, and recovers from commands that were interrupted."""
