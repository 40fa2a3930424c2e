"""What a user could do next. `present/hints.py` spells each as a command."""

from pathlib import Path

from worktidy.core.value import Value


class ShellHint(Value):
    """Run another program."""

    words: tuple[str, ...]

    @classmethod
    def from_words(cls, *words: object) -> "ShellHint":
        return cls(tuple(map(str, words)))


class RemoveHint(Value):
    id: str
    name: str | None  # its path or branch
    force: bool = False


class CleanupHint(Value):
    unit: str | None = None
    failed: bool = False
    unowned: bool = False
    state: bool = False
    opt_in: bool = False
    force: bool = False


class UnregisterHint(Value):
    unit: str
    id: str


class RepairHint(Value):
    pass


class StatusHint(Value):
    pass


class SlimHint(Value):
    pass


class UndoHint(Value):
    operation: str | None = None
    first: "Hint | None" = None  # what clears the way


class EmptyHint(Value):
    operation: str
    force: bool = False


class CloseUnmergedHint(Value):
    subject: str


class InRepository(Value):
    """A hint for someone who stands outside its repository."""

    root: Path
    hint: "Hint"


Hint = (
    ShellHint
    | InRepository
    | RemoveHint
    | CleanupHint
    | UnregisterHint
    | RepairHint
    | StatusHint
    | SlimHint
    | UndoHint
    | EmptyHint
    | CloseUnmergedHint
)
