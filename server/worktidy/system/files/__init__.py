"""Paths, files and disks, with all that differs between operating systems."""
