"""The trash on disk: its folder and lock, its journals, and safe ways to move, write and delete."""
