"""One module a command. It defines a function of its own name, which turns its options into a request."""
