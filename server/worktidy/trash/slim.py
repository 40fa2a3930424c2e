"""Deletes rebuildable folders for good, from finished worktrees and from the trash."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import item_id
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.git import index
from worktidy.git.runner import Git, GitError
from worktidy.system import fs
from worktidy.trash import erase, moves
from worktidy.trash.journal import WorktreeRecord
from worktidy.trash.second_look import SecondLook
from worktidy.trash.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Slimmable:
    """A worktree, in place or in the trash."""

    item: Item
    git: Git
    rebuildable: Iterable[str]
    is_trashed: bool


def trashed_checkouts(store: Store, look: SecondLook) -> Iterator[Slimmable]:
    for operation in store.operations()[0]:
        for record in operation.trashed:
            if (
                isinstance(record, WorktreeRecord)
                and record.moves
                and not store.is_anothers(operation, record)
            ):
                tree, entry = moves.place_of(record.moves[0]), moves.place_of(record.entry)
                if tree and entry:
                    try:
                        names = look.read(record, entry, tree).rebuildable
                    except (GitError, OSError) as error:
                        log.warning("%s cannot be read in the trash, so it stays whole: %s", tree, error)
                    else:
                        git = store.repository.git_for(entry, tree)
                        yield Slimmable(record.item.shown(), git, names, is_trashed=True)


def folders_in(checkout: Slimmable) -> Iterator[Item]:
    """Each rebuildable folder, as `safe`, or as `has-work` with the reason why it stays."""
    for name in checkout.rebuildable:
        path = checkout.git.folder / name
        if not is_reached_directly(path):
            continue
        where = "in the trash" if checkout.is_trashed else "in a finished worktree"
        item = Item(
            item_id(Kind.FOLDER, path),
            Kind.FOLDER,
            f"{checkout.item.name}/{name}",
            Verdict.SAFE,
            (Reason(Why.REBUILDABLE, f"ignored and rebuildable, {where}"),),
            path,
            owner=checkout.item.owner,
        )
        if work := _work_in(checkout.git, name):
            yield replace(item, verdict=Verdict.HAS_WORK, reasons=(work,), work=(work,))
        else:
            yield replace(item, size=fs.disk_size([path]))


def is_reached_directly(path: Path) -> bool:
    return fs.is_folder(path) and Path(os.path.realpath(path)) == path


def set_aside(store: Store, path: Path) -> Path:
    """Move a folder out of sight, so that an interrupted delete leaves no half of it in use."""
    try:
        return moves.rename(path, store.slimmed / os.urandom(8).hex())
    except OSError:
        return path  # on another file system, or on a full disk


def _work_in(git: Git, name: str) -> Reason | None:
    try:
        if tracked := index.tracked(git, name):
            return Reason(Why.TRACKED_BY_GIT, f"git tracks {wording.listing(tracked)}")
    except GitError as error:
        return Reason(Why.UNREADABLE, f"it could not be read: {error}")
    nested = [str(path.relative_to(git.folder)) for path in erase.repositories_in(git.folder / name)]
    return (
        Reason(Why.NESTED_REPOSITORY, f"it holds a repository: {wording.listing(nested)}") if nested else None
    )
