"""Turns a packed item into a trashed one again, as the first step of its undo. The caller holds the lock.

It checks the pack's checksum, unpacks into the trash, saves the record, and only then deletes the pack.
Without room for that, the item stays packed.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from worktidy.core import wording
from worktidy.core.advice import Advice
from worktidy.core.errors import WorktidyError
from worktidy.core.results import DroppedFolder
from worktidy.system import shell
from worktidy.system.files import fs
from worktidy.trash import packs
from worktidy.trash.free import packing
from worktidy.trash.store import garbage, moves
from worktidy.trash.store.erase import erase
from worktidy.trash.store.journal import SIDE_TRASH, Operation, Record, SavedDependencies
from worktidy.trash.store.trash_folder import Store

_IN_A_PACKAGE = re.compile(r"(?:.*/)?(?:node_modules|site-packages)/[^./][^/]*/(?!.*\.bin/).*", re.DOTALL)


def unpack(
    store: Store, record: Record, save_journal: Callable[[], None], on_dropped: Callable[[str], None]
) -> list[str]:
    """Returns the files whose content git no longer has. If it fails, the item stays packed."""
    packing.require_sound_packs(store, record)
    packed, files, lost = record.packs, store.packs_of(record), []
    try:
        for part, pack, facts in zip(record.parts, files, packed, strict=True):
            for place in (place for move in part.moves for place in move.places if os.path.lexists(place)):
                erase(place)  # what a kill left
            tree = part.files.places[facts.place] if part.files else store.packs / "none"
            if tree.parent.name == SIDE_TRASH:
                moves.make_side_trash(tree.parent)
            entry = part.entry.places[0] if part.entry else None
            lost += packs.unpack(pack, tree, entry, store.repository, lambda: None, on_dropped=on_dropped)
        record.packs = []
        save_journal()
    except (WorktidyError, OSError):
        record.packs = packed
        for place in record.trash_places:
            garbage.discard(place)
            moves.tidy(place)
        raise
    for pack in files:
        garbage.discard(pack)
    return lost


def note_on_dependencies(operation: Operation, record: Record, saved: SavedDependencies) -> str:
    """Say which changed files of dependencies an undo leaves in the trash, and how to get them."""
    name, _, prefix = record.item.name.partition("/") if operation.is_slim else (record.item.name, "", "")
    files = [posixpath.join(prefix, file) for file in saved.work]
    return Advice(
        f"{wording.short_list(saved.folders)} of {name} must be installed again, so what you changed there "
        f"stays in the trash: {wording.short_list(files)}",
        f"; `{shell.command('worktidy', 'trash', 'get', name, files[0])}` prints it",
    )


def saved_in_packages(dropped: Iterable[DroppedFolder]) -> list[str]:
    """Return the files that an older release's pack brings back without the rest of their package."""
    names = (
        f"{each.folder}/{Path(member).relative_to(each.path).as_posix()}"
        for each in dropped
        for member in fs.walk(each.path)
        if member.is_file(follow_symlinks=False)
    )
    return sorted(filter(_IN_A_PACKAGE.fullmatch, names))
