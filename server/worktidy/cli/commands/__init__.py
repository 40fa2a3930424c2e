"""Each command is a function that turns its options into a request. root_command.py lists them."""
