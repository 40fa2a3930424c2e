"""What the editor shows: diagnostics, quick fixes, lenses, hovers and the view."""
