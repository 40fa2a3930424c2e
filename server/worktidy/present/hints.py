"""Hints as commands that can be pasted into a shell."""

from typing import assert_never

from worktidy.core import hints, wording
from worktidy.core.hints import Hint, InRepository, RemoveHint
from worktidy.core.model import Kind, Verdict
from worktidy.core.rows import Row
from worktidy.system import shell


def lines(hint: Hint, *options: str) -> list[str]:
    """On Windows, each step takes one of its own."""
    match hint:
        case hints.InRepository(root, inner):
            return lines(inner, "-C", str(root))
        case hints.UndoHint(operation, first) if first:
            return shell.chain_commands(*lines(first, *options), command(hints.UndoHint(operation), *options))
    return [command(hint, *options)]


def command(hint: Hint, *options: str) -> str:
    def _worktidy(*words: str | None) -> str:
        return shell.command("worktidy", *options, *filter(None, words))

    match hint:
        case hints.InRepository(root, inner):
            return command(inner, "-C", str(root))
        case hints.ShellHint(words):
            return shell.command(*words)
        case hints.RemoveHint(identity, name, force):
            return _worktidy("remove", *_flags(force=force), argument(identity, name))
        case hints.CleanupHint(unit, failed, unowned, state, opt_in, force):
            flags = _flags(failed=failed, unowned=unowned, state=state, memory=opt_in, force=force)
            return _worktidy("cleanup", unit, *flags)
        case hints.UnregisterHint(unit, identity):
            return _worktidy("registry", "remove", unit, identity)
        case hints.RepairHint():
            return _worktidy("registry", "repair")
        case hints.StatusHint():
            return _worktidy("status")
        case hints.SlimHint():
            return _worktidy("slim")
        case hints.UndoHint(operation, first):
            return "\n".join(lines(hint, *options)) if first else _worktidy("undo", operation)
        case hints.EmptyHint(operation, force):
            return _worktidy("trash", "empty", *_flags(force=force), operation)
        case hints.CloseUnmergedHint(subject):
            return _worktidy("close", "--no-merge", subject)
    assert_never(hint)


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
    hint, options = row.hint, []
    if isinstance(hint, InRepository):
        options, hint = ["-C", str(hint.root)], hint.hint
    is_kept_for_work = row.verdict is Verdict.HAS_WORK and row.reasons[0] in row.work
    if not (
        is_kept_for_work and isinstance(hint, RemoveHint) and row.lead.kind in (Kind.WORKTREE, Kind.BRANCH)
    ):
        return None
    return shell.command("worktidy", *options, verb, argument(row.lead.id, row.lead.branch or hint.name))
