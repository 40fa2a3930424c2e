"""The only code that removes anything, and the code that puts it back."""
