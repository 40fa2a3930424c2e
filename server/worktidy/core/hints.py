"""What a user could do next. A terminal prints a hint as a command, and an editor shows it as a button."""

from dataclasses import field
from pathlib import Path

from worktidy.core.value import Value


class Hint(Value, kw_only=True):
    folder: Path | None = None  # in its repository, if the user does not stand there
    effect: str = field(default="", compare=False)  # follows the command in a sentence: "puts it back"


class Note(Value):
    """A clause for the user. It names no command, and reads well without its hints."""

    text: str
    hints: tuple[Hint, ...] = ()

    def about(self, place: object) -> "Note":
        return Note(f"{place}: {self.text}", self.hints)


class ShellHint(Hint):
    """Run another program."""

    words: tuple[str, ...]

    @classmethod
    def from_words(cls, *words: object, effect: str = "") -> "ShellHint":
        return cls(tuple(map(str, words)), effect=effect)


class CommandHint(Hint):
    """Run worktidy with these arguments. An editor has no button for it."""

    words: tuple[str, ...]


class RemoveHint(Hint):
    id: str
    name: str | None  # its path or branch
    force: bool = False
    stop: bool = False  # it ends processes, so only a person is told of it
    short_name: str | None = field(default=None, kw_only=True, compare=False)  # if no other item has it


class CleanupHint(Hint):
    unit: str | None = None
    failed: bool = False
    state: bool = False
    opt_in: bool = False
    force: bool = False


class RepairHint(Hint):
    """Repair the damaged registry."""


class StatusHint(Hint):
    """Look at the status, where nothing else would help."""


class SlimHint(Hint):
    """Free space, which also finishes an interrupted freeing."""


class UndoHint(Hint):
    operation: str | None = None
    first: Hint | None = None  # what clears the way
    move_aside: bool = False  # or the undo does, by renaming what stands in a worktree's place


class EmptyHint(Hint):
    operation: str
    force: bool = False


class CloseUnmergedHint(Hint):
    subject: str
