"""Hints as commands that can be pasted into a shell."""

import os
import shlex
import string
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from worktidy.core import hints, wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import CommandHint, Hint, Note, RemoveHint, ShellHint, StatusHint
from worktidy.core.model import Item, Kind, Problem, Verdict
from worktidy.core.rows import Row
from worktidy.system import shell, traits

T = TypeVar("T")

_NEVER_ESCAPED = f"{string.ascii_letters}{string.digits}/._ "
_FIELDS_WITH_HINTS = (
    "items",
    "removed",
    "restored",
    "kept",
    "failed",
    "item",
    "branch",
    "notes",
    "problems",
    "left_to_git",
)


def in_folder(subject: T, folder: Path | None) -> T:
    """Return a result, or a part of one, whose hints work from outside its repository."""
    if folder is None:
        return subject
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


def of_note(note: Note, *, for_display: bool = False) -> str:
    """Return the note's text, and after it each hint's command and what that does."""
    text = note.text
    for number, hint in enumerate(note.hints):
        lead = "" if not text else "; " if hint.effect else ", or " if number else "; try "
        text += f"{lead}`{command(hint, for_display=for_display)}` {hint.effect}".rstrip()
    return text


def of_error(error: BaseException) -> Note:
    return Note(wording.cause(error), error.hints if isinstance(error, WorktidyError) else ())


def command(hint: Hint, *, for_display: bool = False) -> str:
    """Return the command. It has several lines only on Windows, whose shells cannot all chain commands.

    One `for_display` is short and printable, and needs a shell. Any other can also be split into arguments.
    """
    if isinstance(hint, hints.UndoHint) and hint.first:
        steps = (replace(hint.first, folder=hint.folder), replace(hint, first=None))
        return "\n".join(shell.chain_commands(*(command(step, for_display=for_display) for step in steps)))
    if isinstance(hint, RemoveHint) and hint.short_name and for_display:
        hint = replace(hint, name=hint.short_name)
    program, *arguments = hint.words if isinstance(hint, ShellHint) else ("worktidy", *_arguments(hint))
    if hint.folder and program in ("worktidy", "git") and "-C" not in arguments:
        arguments = ["-C", str(hint.folder), *arguments]
    words = [word for word in (program, *arguments) if word]
    return (
        " ".join(map(_displayed, words)) if for_display and traits.HAS_POSIX_SHELL else shell.command(*words)
    )


def _displayed(word: str) -> str:
    """Quote a word for a POSIX shell, with ~ for the home folder and escapes for what cannot be printed."""
    if word != wording.printable(word):
        escaped = "".join(chr(b) if chr(b) in _NEVER_ESCAPED else f"\\{b:03o}" for b in os.fsencode(word))
        # Command substitution drops a last newline, and not every shell has $'...'.
        return f"$'{escaped}'" if word.endswith("\n") else f"\"$(printf '{escaped}')\""
    home, _, rest = word.partition(f"{Path.home()}/")
    return f"~/{shlex.quote(rest)}" if rest and not home else shlex.quote(word)


def _arguments(hint: Hint) -> tuple[str | None, ...]:
    match hint:
        case hints.CommandHint(words):
            return words
        case hints.RemoveHint(identity, name, force):
            return "remove", *_flags(force=force), argument(identity, name)
        case hints.CleanupHint(unit, failed, state, opt_in, force):
            flags = _flags(failed=failed, state=state, memory=opt_in, force=force)
            return "cleanup", unit, *flags
        case hints.UnregisterHint(unit, identity):
            return "registry", "remove", unit, identity
        case hints.RepairHint():
            return "registry", "repair"
        case hints.SlimHint():
            return ("slim",)
        case hints.UndoHint(operation):
            return "undo", "--move-aside" if hint.move_aside else None, operation
        case hints.EmptyHint(operation, force):
            return "trash", "empty", *_flags(force=force), operation
        case hints.CloseUnmergedHint(subject):
            return "close", "--no-merge", subject
    return ("status",)


def argument(identity: str, name: str | None) -> str:
    """Return an item's name, or its id if a shell would mangle the name."""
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


# What to try with a row that stays. Whatever saves its work comes before force.


def next_command(item: Item) -> str | None:
    """Return the one command that a program may run for an item."""
    hint = _for_work(Row(item), "archive", "--yes", short=False) if _is_on_disk(item) else None
    return command(hint or item.hint) if item.hint else None


def for_row(row: Row) -> list[Hint]:
    """Return the ways to take a row that was refused, the gentlest first."""
    hint = row.hint
    if (
        isinstance(hint, RemoveHint) and row.branch and hint.id == row.branch.id
    ):  # a worktree brings its branch
        own = row.lead.hint
        hint = replace(own, force=hint.force) if isinstance(own, RemoveHint) else hint
    archive = _for_work(row, "archive") if _is_on_disk(row.lead) else None
    return [each for each in (archive, hint) if each and not isinstance(each, StatusHint)]


def for_skipped(row: Row) -> list[Hint]:
    """Return what a row needs besides the way on for its whole kind. Nobody named it, so nothing forces."""
    if row.lead.has_fresh_work and row.verdict is Verdict.HAS_WORK:
        return for_row(row)[:1]
    return [hint for hint in for_row(row)[-1:] if not isinstance(hint, RemoveHint)]


def look_at(row: Row) -> Hint | None:
    hint = _for_work(row, "show")
    return hint and replace(hint, effect="shows what it holds")


def _for_work(row: Row, *words: str, short: bool = True) -> Hint | None:
    """Return this command on a row, if the row is kept for its work alone."""
    is_kept_for_work = row.verdict is Verdict.HAS_WORK and row.reasons[0] in row.work
    hint = row.lead.hint
    if not (is_kept_for_work and isinstance(hint, RemoveHint) and hint.id == row.lead.id):
        return None
    return CommandHint(
        (*words, argument(hint.id, (short and hint.short_name) or hint.name)), folder=hint.folder
    )


def _is_on_disk(item: Item) -> bool:
    return item.kind is Kind.WORKTREE and not item.gone
