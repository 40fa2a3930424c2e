"""Moves the items of an approved plan to the trash, after writing the journal."""
