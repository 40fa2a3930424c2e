"""Frees disk space by packing and deleting what is in the trash, and tools' output."""
