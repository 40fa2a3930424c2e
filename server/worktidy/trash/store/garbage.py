"""What is left of a packed or deleted item. It is renamed under the lock, and erased without it."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from worktidy.system.files import fs
from worktidy.trash.store import moves
from worktidy.trash.store.erase import erase
from worktidy.trash.store.journal import Operation, Record, State
from worktidy.trash.store.trash_folder import Store

_GARBAGE = re.compile(r"(.+)\.gone-[0-9a-f]{8}")


def original_name(path: Path) -> str:
    """Return the name that a file or folder had before it was renamed for deletion, if it was."""
    match = _GARBAGE.fullmatch(path.name)
    return match[1] if match else path.name


def rename_for_deletion(places: Iterable[Path]) -> list[Path]:
    """Rename each folder, so that an undo can unpack to its old place. The caller holds the lock."""
    aside = []
    for place in places:
        try:
            aside.append(moves.rename(place, place.with_name(f"{place.name}.gone-{os.urandom(4).hex()}")))
        except OSError:  # a full disk has no room for the longer name
            discard(place)
            aside.append(place)
    return aside


def is_left_over(record: Record) -> bool:
    """Return whether what lies at a record's places is garbage."""
    return record.state is State.DELETED or (record.state is State.TRASHED and bool(record.packs))


def by_record(store: Store, operations: Iterable[Operation]) -> dict[tuple[str, str], list[Path]]:
    """Return the garbage that is still on the disk, by operation and item."""
    owners = {
        place: (operation.id, record.id)
        for operation in operations
        for record in operation.records
        for place in record.trash_places
    }
    found = defaultdict(list)
    for folder in {place.parent for place in owners}:
        for child in fs.children(folder):
            if (match := _GARBAGE.fullmatch(child.name)) and folder / match[1] in owners:
                found[owners[folder / match[1]]].append(Path(child.path))
    return found


def collect(places: Iterable[Path], on_progress: Callable[[int], None] = lambda count: None) -> None:
    """Erase these places. If some of it is still there at the end, raise the last error."""
    failure = None
    for place in places:
        try:
            erase(place, on_progress)
        except OSError as error:
            failure = OSError(error.errno, f"{error.strerror}, so a part of it remains", os.fspath(place))
        moves.tidy(place)
    if failure:
        raise failure


def discard(path: Path) -> None:
    """Erase what nobody needs, and leave a failure to `maintenance`."""
    with contextlib.suppress(OSError):
        erase(path)
