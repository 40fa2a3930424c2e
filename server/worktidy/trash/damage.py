"""What is wrong in the trash: journals that cannot be read, and commands that were interrupted."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.core.hints import UndoHint
from worktidy.core.model import Problem
from worktidy.system import processes
from worktidy.trash import codec
from worktidy.trash.store import Action, Store, read_journal

_NAMES = {Action.APPLY: "a cleanup", Action.UNDO: "an undo", Action.START: "a start", Action.CLOSE: "a close"}


def problems(store: Store) -> Iterator[Problem]:
    for identity in store.ids():
        if problem := _unreadable(store, identity, store.journal_of(identity)):
            yield problem
    for pending in (each for each in store.pending() if not processes.is_alive(each.pid)):
        said = f"{_NAMES[pending.action]} was interrupted; run `worktidy undo`"
        yield _unreadable(store, pending.id, pending.path) or Problem(pending.path, said, hint=UndoHint())


def explained(store: Store, identity: str, error: DamagedFile) -> str:
    return (
        f"{error.cause}. What it took stays in {store.folder / 'files'}, under names that begin with "
        f"{identity}-; take what you need, and then `worktidy trash empty --force {identity}` clears the rest"
    )


def _unreadable(store: Store, identity: str, path: Path) -> Problem | None:
    try:
        codec.parse(read_journal(path), path)
    except DamagedFile as error:
        return Problem(path, explained(store, identity, error)) if path.exists() else None
    return None
