"""The only code that removes anything, and the code that puts it back."""

FOLDER = "worktidy"  # inside the git folder
