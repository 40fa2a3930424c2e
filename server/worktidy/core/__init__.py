"""The vocabulary, verdicts, steps and plans. Pure: it knows no agent tool and no command line."""
