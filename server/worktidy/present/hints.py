"""Hints as commands that can be pasted into a shell."""

import os
import shlex
import string
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar, cast

from worktidy.core import hints, wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import CommandHint, Hint, Note, RemoveHint, ShellHint, StatusHint
from worktidy.core.model import Item, Problem, Verdict
from worktidy.core.results import Result
from worktidy.core.rows import Row
from worktidy.system import shell, traits

T = TypeVar("T")

_NEVER_ESCAPED = f"{string.ascii_letters}{string.digits}/._ "
_SAY_WHERE = {"-C", "--everywhere", "--under"}


def in_folder(subject: T, folder: Path | None) -> T:
    """Return a result, or a part of one, whose hints work from outside its repository."""
    return cast(T, _in_folder(subject, folder)) if folder else subject


def _in_folder(subject: object, folder: Path) -> object:
    match subject:
        case Hint(folder=None):
            return replace(subject, folder=folder)
        case Item(hint=Hint()) | Problem(hint=Hint()):
            return replace(subject, hint=in_folder(subject.hint, folder))
        case [Hint() | Item() | Problem() | Note(), *_]:
            return tuple(in_folder(each, folder) for each in subject)
        case Note() | Result():
            parts = {each.name: in_folder(getattr(subject, each.name), folder) for each in fields(subject)}
            return replace(subject, **parts)
    return subject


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
    if hint.folder and program in ("worktidy", "git") and _SAY_WHERE.isdisjoint(arguments):
        arguments = ["-C", str(hint.folder), *arguments]
    words = [word for word in (program, *arguments) if word]
    if for_display and traits.HAS_POSIX_SHELL:
        return " ".join(map(_displayed, words))
    return shell.command(*words)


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
        case hints.RemoveHint(identity, name, force, stop):
            return "remove", *_flags(stop=stop, force=force), _name_or_id(name, identity)
        case hints.CleanupHint(unit, failed, state, opt_in, force):
            return "cleanup", unit, *_flags(failed=failed, state=state, memory=opt_in, force=force)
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


def _name_or_id(name: str | None, identity: str) -> str:
    """Return an item's name, or its id if a shell would mangle the name."""
    if not name or name.startswith("-") or name != wording.printable(name):
        return identity
    return name if shell.suits_every_shell(name) else identity


def _flags(**given: bool) -> list[str]:
    return [f"--{name}" for name, is_given in given.items() if is_given]


# What to try with a row that stays. Whatever saves its work comes before force.


def next_command(item: Item) -> str | None:
    """Return the one command that a program may run for an item."""
    if item.hint is None or _stops(item.hint):
        return None
    return command(_archive(Row(item), "--yes", short=False) or item.hint)


def for_row(row: Row) -> list[Hint]:
    """Return the ways to take a row that was refused, the gentlest first."""
    hint, own, branch_id = row.hint, row.lead.hint, row.branch and row.branch.id
    if isinstance(hint, RemoveHint) and isinstance(own, RemoveHint) and hint.id == branch_id:
        hint = replace(own, force=hint.force)  # a worktree brings its branch
    return [each for each in (_archive(row), hint) if each and not isinstance(each, StatusHint)]


def for_skipped(row: Row) -> list[Hint]:
    """Return what a row needs besides the way on for its whole kind. Nobody named it, so nothing forces."""
    if row.lead.has_fresh_work and (archive := _archive(row)):
        return [archive]
    return [hint for hint in for_row(row)[-1:] if not isinstance(hint, RemoveHint)]


def look_at(row: Row) -> Hint | None:
    hint = _for_work(row, "show")
    return hint and replace(hint, effect="shows what it holds")


def _archive(row: Row, *flags: str, short: bool = True) -> Hint | None:
    stop = _flags(stop=_stops(row.lead.hint))
    return _for_work(row, "archive", *stop, *flags, short=short) if row.is_archivable else None


def _stops(hint: Hint | None) -> bool:
    return isinstance(hint, RemoveHint) and hint.stop


def _for_work(row: Row, *words: str, short: bool = True) -> Hint | None:
    """Return this command on a row, if only its work keeps it, or that and leftover processes."""
    hint = row.lead.hint
    is_kept_for_work = row.verdict is Verdict.HAS_WORK and row.reasons[0] in row.work
    is_kept_for_work |= _stops(hint) and bool(row.lead.work)
    if not (is_kept_for_work and isinstance(hint, RemoveHint) and hint.id == row.lead.id):
        return None
    name = _name_or_id((short and hint.short_name) or hint.name, hint.id)
    return CommandHint((*words, name), folder=hint.folder)
