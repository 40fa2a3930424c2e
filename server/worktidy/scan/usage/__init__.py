"""Finds out what uses, needs or protects an item, so that it must stay."""
