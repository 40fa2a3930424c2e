"""What a user could do next. `present/hints.py` spells each as a command."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ShellHint:
    """Run another program."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, *words: object) -> "ShellHint":
        return cls(tuple(map(str, words)))


@dataclass(frozen=True)
class RemoveHint:
    id: str
    name: str | None  # its path or branch
    force: bool = False


@dataclass(frozen=True)
class CleanupHint:
    unit: str | None = None
    failed: bool = False
    unowned: bool = False
    state: bool = False
    opt_in: bool = False
    force: bool = False


@dataclass(frozen=True)
class UnregisterHint:
    unit: str
    id: str


@dataclass(frozen=True)
class RepairHint:
    pass


@dataclass(frozen=True)
class StatusHint:
    pass


@dataclass(frozen=True)
class SlimHint:
    pass


@dataclass(frozen=True)
class UndoHint:
    operation: str | None = None
    first: "Hint | None" = None  # what clears the way


@dataclass(frozen=True)
class EmptyHint:
    operation: str
    force: bool = False


@dataclass(frozen=True)
class AtRoot:
    """A hint for someone who stands outside its repository."""

    root: Path
    hint: "Hint"


Hint = (
    ShellHint
    | AtRoot
    | RemoveHint
    | CleanupHint
    | UnregisterHint
    | RepairHint
    | StatusHint
    | SlimHint
    | UndoHint
    | EmptyHint
)
