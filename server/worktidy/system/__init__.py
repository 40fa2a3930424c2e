"""Files, processes and shell quoting: all that differs between operating systems."""
