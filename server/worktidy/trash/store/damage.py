"""Finds what is wrong in the trash: unreadable journals, files that none claims, and interrupted commands."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.facts import item_id
from worktidy.core.hints import EmptyHint, Note, SlimHint, UndoHint
from worktidy.core.model import Item, Kind, Problem, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts import worktrees
from worktidy.system.files import fs
from worktidy.trash.store import codec, garbage
from worktidy.trash.store.journal import HIDDEN, SIDE_TRASH
from worktidy.trash.store.trash_folder import DEPENDENCIES_PACK, Action, Store, read_journal

_NAMES = {Action.APPLY: "a cleanup", Action.UNDO: "an undo", Action.START: "a start", Action.CLOSE: "a close"}


class Damage(Value):
    """An operation whose journal is unreadable or missing, with what the trash still holds of it."""

    id: str  # what `trash empty --force` takes: a number, with the token if a journal has that number too
    files: tuple[Path, ...]
    error: DamagedFile | None = None  # None if no journal claims the files

    @property
    def paths(self) -> tuple[Path, ...]:
        """Its files and then its journal, in the order in which to delete them."""
        return (*self.files, self.error.path) if self.error else self.files

    @property
    def problem(self) -> Problem:
        if isinstance(self.error, NewerFormat):
            return Problem.from_error(self.error)
        names = wording.short_list([f"{file.parent.name}/{file.name}" for file in self.files])
        if self.error is None:
            fact = f"no journal claims {names}, which may hold work"
        else:
            fact = self.error.cause + (f", and nothing else claims {names}" if names else "")
        clear = EmptyHint(self.id, force=True, effect="clears the rest, once you have taken what you need")
        path = self.error.path if self.error else self.files[0]
        return Problem(path, f"{fact}. Nothing of it is deleted", hint=clear)

    @property
    def note(self) -> Note:
        return Note(self.problem.message, self.problem.hints).about(self.problem.path)

    @property
    def item(self) -> Item:
        """Return it as one row of a preview or a result."""
        fault = "damaged" if self.error else "missing"
        work = (Reason(Why.UNREADABLE, f"its journal is {fault}, so it may hold anything"),)
        name, path = f"all that is left of operation {self.id}", self.problem.path
        return Item(item_id(Kind.STATE, path), Kind.STATE, name, Verdict.HAS_WORK, work, path, work=work)


def problems(store: Store) -> Iterator[Problem]:
    """Describe all damage and every interrupted command."""
    damaged = [each.problem for each in find(store)]
    yield from damaged
    for mark in store.interrupted_freeing():
        fact = "freeing space was interrupted, and nothing was lost"
        yield Problem(mark, fact, hint=SlimHint(effect="finishes it"))
    for pending in store.interrupted():
        if all(problem.path != pending.path for problem in damaged):
            fact = f"{_NAMES[pending.action]} was interrupted"
            yield Problem(pending.path, fact, hint=UndoHint(effect="sets it right"))


def notes(store: Store) -> tuple[Note, ...]:
    """Describe all damage, for the result of a command that passes over it."""
    return tuple(each.note for each in find(store))


def find(store: Store) -> list[Damage]:
    """Return each unreadable journal, and the packs and folders that no readable journal claims."""
    # No lock is held, and a journal that another command is moving can be missed once.
    return _find_once(store) and _find_once(store)


def _find_once(store: Store) -> list[Damage]:
    held = store.contents()
    claimed: set[str] = set()
    readable: set[str] = set()
    errors: list[tuple[str, DamagedFile]] = []
    for number, journal in store.all_journals():
        try:
            claimed.update(_claims(store, journal))
            readable.add(number)
        except DamagedFile as error:
            if journal.exists():
                errors.append((number, error))
    unclaimed: dict[str, list[Path]] = defaultdict(list)
    for path, name in held.items():
        if garbage.original_name(path) not in claimed and os.path.lexists(path):
            number = name.partition("-")[0]
            unclaimed[name if number in readable else number] += [path, *_in_side_trash(path)]
    found = [Damage(number, tuple(unclaimed.pop(number, ())), error) for number, error in errors]
    return [*found, *(Damage(name, tuple(files)) for name, files in unclaimed.items())]


def _claims(store: Store, journal: Path) -> Iterator[str]:
    """Yield the name of each folder and pack that a journal's operation may have in the trash."""
    content = read_journal(journal)
    stored = codec.parse(content, journal)
    if stored["version"] != codec.VERSION:  # it has no checksum, so it gets the slow check too
        decode = codec.decode_changes if "changes" in stored else codec.decode
        decode(content, journal, store.repository)
    for record in stored.get("records", ()):
        yield f"{stored['id']}-{stored['token']}-objects"
        for move in codec.moves_of(record):
            name = Path(move["places"][0]).name
            yield from (name, f"{name}-work", f"{name}.tar.gz", f"{name}{DEPENDENCIES_PACK}")


def _in_side_trash(path: Path) -> list[Path]:
    """Find the folder that belongs to a trashed worktree's entry, if it lies on another file system."""
    if not path.name.startswith("entry-"):
        return []
    name = path.name.removeprefix("entry-")
    inside = (name, f"{HIDDEN}/{name}", f"{name}-work")
    places = (folder / SIDE_TRASH / each for folder in worktrees.folder_of(path).parents for each in inside)
    return [place for place in places if fs.is_folder(place)]
