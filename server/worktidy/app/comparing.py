"""The name by which lsp/losses.py calls `diffs.file_changes`."""

from worktidy.app.diffs import file_changes

of = file_changes
