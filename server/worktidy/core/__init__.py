"""The shared types, verdicts, steps and plans. It does no I/O, and knows no agent tool or front end."""
