"""Each use case, once for every front end: see `flow`. Everything here blocks."""
