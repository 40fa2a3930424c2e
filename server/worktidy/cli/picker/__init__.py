"""`pick`: the full-screen picker. Only this package imports Textual."""
