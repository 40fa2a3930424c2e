"""Results as JSON, rows, phrases and hints. It decides nothing."""
