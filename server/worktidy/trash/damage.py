"""What is wrong in the trash: journals that cannot be read, and commands that were interrupted."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.advice import Advice
from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.hints import EmptyHint, SlimHint, UndoHint
from worktidy.core.model import Problem
from worktidy.system import fs
from worktidy.trash import codec
from worktidy.trash.store import Action, Store, read_journal

_NAMES = {Action.APPLY: "a cleanup", Action.UNDO: "an undo", Action.START: "a start", Action.CLOSE: "a close"}


def problems(store: Store) -> Iterator[Problem]:
    for identity in store.ids():
        if problem := _unreadable(store, identity, store.journal_of(identity)):
            yield problem
    for mark in store.interrupted_freeing():
        fact = "freeing space was interrupted, and nothing was lost"
        yield Problem(mark, Advice(fact, "; `worktidy slim` finishes it", SlimHint()), hint=SlimHint())
    for pending in store.interrupted():
        said = Advice(f"{_NAMES[pending.action]} was interrupted", "; run `worktidy undo`", UndoHint())
        yield _unreadable(store, pending.id, pending.path) or Problem(pending.path, said, hint=UndoHint())


def notes_on(journals: Iterable[Problem]) -> tuple[str, ...]:
    return tuple(f"{problem.path}: " + problem.message + "; what it lists stays" for problem in journals)


def explained(store: Store, identity: str, error: DamagedFile) -> str:
    if isinstance(error, NewerFormat):
        return error.cause
    return Advice(
        f"{error.cause}. What it took stays in {store.folder}, under names that begin with "
        f"{identity}-; take what you need",
        f", and then `worktidy trash empty --force {identity}` clears the rest",
        EmptyHint(identity, force=True),
    )


def remains_of_unreadable(store: Store, identity: str) -> list[Path]:
    """The journal with this number, if it is damaged, and all in the trash's own folders that bears it."""
    pending = (each.path for each in store.interrupted() if each.id == identity)
    for journal in filter(Path.exists, (store.journal_of(identity), *pending)):
        try:
            if identity == "0":  # of a start or a close
                codec.decode_changes(read_journal(journal), journal, store.repository)
            else:
                store.read(journal)
        except NewerFormat:
            raise
        except DamagedFile:
            children = (
                child
                for top in (store.folder, store.folder / "files", store.packs)
                for child in fs.children(top)
            )
            return [
                *(
                    Path(c.path)
                    for c in children
                    if c.name.startswith((f"{identity}-", f"entry-{identity}-"))
                ),
                journal,
            ]
    return []


def _unreadable(store: Store, identity: str, path: Path) -> Problem | None:
    try:
        codec.parse(read_journal(path), path)
    except DamagedFile as error:
        return Problem(path, explained(store, identity, error)) if path.exists() else None
    return None
