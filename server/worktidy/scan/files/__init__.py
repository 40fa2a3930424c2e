"""What each file of a checkout is. docs/files.md gives the rules."""
