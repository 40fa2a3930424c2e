"""Hints as commands that can be pasted into a shell."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from worktidy.core import hints, wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Hint, Note, RemoveHint
from worktidy.core.model import Item, Kind, Problem, Verdict
from worktidy.core.rows import Row
from worktidy.system import shell

T = TypeVar("T")

_FIELDS_WITH_HINTS = ("items", "removed", "restored", "kept", "failed", "item", "branch", "notes", "problems")


def in_folder(subject: T, folder: Path) -> T:
    """Return a result, or a part of one, whose hints work from outside its repository."""
    changes: dict[str, Any]
    match subject:
        case tuple():
            return tuple(in_folder(each, folder) for each in subject)  # type: ignore[return-value]
        case Hint():
            changes = {"folder": subject.folder or folder}
        case Item() | Problem():
            changes = {"hint": in_folder(subject.hint, folder)}
        case Note():
            changes = {"hints": in_folder(subject.hints, folder)}
        case _:
            parts = {key: getattr(subject, key, None) for key in _FIELDS_WITH_HINTS}
            changes = {key: in_folder(part, folder) for key, part in parts.items() if part}
    return replace(subject, **changes) if changes else subject  # type: ignore[type-var]


def with_commands(text: str, suggested: Iterable[Hint]) -> str:
    """Return the text, and after it each hint's command and what that does."""
    for number, hint in enumerate(suggested):
        lead = "; " if hint.effect else ", or " if number else "; try "
        text += f"{lead}`{command(hint)}` {hint.effect}".rstrip()
    return text


def of_note(note: Note) -> str:
    return with_commands(note.text, note.hints)


def of_error(error: BaseException, folder: Path | None = None) -> str:
    suggested = error.hints if isinstance(error, WorktidyError) else ()
    return with_commands(wording.cause(error), in_folder(suggested, folder) if folder else suggested)


def lines(hint: Hint) -> list[str]:
    """Return the lines to run. There are several only on Windows, whose shells chain commands differently."""
    if isinstance(hint, hints.UndoHint) and hint.first:
        first = replace(hint.first, folder=hint.folder)
        return shell.chain_commands(*lines(first), *lines(replace(hint, first=None)))
    if isinstance(hint, hints.ShellHint):
        return [shell.command(*hint.words)]
    place = ("-C", hint.folder) if hint.folder else ()
    return [shell.command("worktidy", *place, *filter(None, _arguments(hint)))]


def command(hint: Hint) -> str:
    return "\n".join(lines(hint))


def _arguments(hint: Hint) -> tuple[str | None, ...]:
    match hint:
        case hints.CommandHint(words):
            return words
        case hints.RemoveHint(identity, name, force):
            return "remove", *_flags(force=force), argument(identity, name)
        case hints.CleanupHint(unit, failed, unowned, state, opt_in, force):
            flags = _flags(failed=failed, unowned=unowned, state=state, memory=opt_in, force=force)
            return "cleanup", unit, *flags
        case hints.UnregisterHint(unit, identity):
            return "registry", "remove", unit, identity
        case hints.RepairHint():
            return "registry", "repair"
        case hints.SlimHint():
            return ("slim",)
        case hints.UndoHint(operation):
            return "undo", operation
        case hints.EmptyHint(operation, force):
            return "trash", "empty", *_flags(force=force), operation
        case hints.CloseUnmergedHint(subject):
            return "close", "--no-merge", subject
    return ("status",)


def argument(identity: str, name: str | None) -> str:
    """An item's name, unless a shell would mangle it."""
    if (
        name
        and name == wording.printable(name)
        and not name.startswith("-")
        and shell.suits_every_shell(name)
    ):
        return name
    return identity


def _flags(**given: bool) -> list[str]:
    return [f"--{name}" for name, is_given in given.items() if is_given]


# What a person should try before forcing work away. The JSON has only the forced removal.


def safer_command(verb: str, row: Row) -> str | None:
    """`show` or `archive` for a row that is kept for its work alone."""
    hint = row.hint
    is_kept_for_work = row.verdict is Verdict.HAS_WORK and row.reasons[0] in row.work
    if not (
        is_kept_for_work and isinstance(hint, RemoveHint) and row.lead.kind in (Kind.WORKTREE, Kind.BRANCH)
    ):
        return None
    return command(
        hints.CommandHint((verb, argument(row.lead.id, row.lead.branch or hint.name)), folder=hint.folder)
    )
