"""Deletes for good. What is left of an item is renamed under the lock, and erased without it.

Erasing never follows a link, and never enters another file system.
"""

import contextlib
import errno
import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from worktidy.system import traits
from worktidy.system.files import folder_users, fs, path_identity, storage
from worktidy.system.threads import PoolTasks
from worktidy.trash.store import moves
from worktidy.trash.store.journal import Operation
from worktidy.trash.store.trash_folder import Store

_GARBAGE = re.compile(r"(.+)\.gone-[0-9a-f]{8}")
_NAMES_ALONE = 1000  # fewer are gone before threads would help
_SLOW_SECONDS = 50e-6  # for each name; where deleting is quicker, threads only wait for the interpreter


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
            if os.path.lexists(place):  # once it is gone, its name may be an undo's to use
                aside.append(place)
    return aside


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


def discard(*places: Path) -> None:
    """Erase what nobody needs, and leave a failure to `maintenance`."""
    with contextlib.suppress(OSError):
        collect(places)


def erase(path: Path, on_progress: Callable[[int], None] = lambda count: None) -> None:
    """Delete a file or folder, if it exists. `on_progress` is told how many more names are gone."""
    if fs.is_folder(path) and (mount := storage.mount_inside(path_identity.real(path))):
        raise OSError(errno.EBUSY, "Another file system is mounted inside it", mount)
    try:
        _Eraser(on_progress).delete(fs.long_path(path), None)
    except RecursionError:
        raise OSError(errno.ELOOP, "It is nested too deeply to delete", os.fspath(path)) from None


class _Eraser:
    """Deletes one tree. On a slow disk, it deletes several of its folders at once."""

    def __init__(self, on_progress: Callable[[int], None]) -> None:
        self._on_progress = on_progress
        self._began, self._names = time.monotonic(), 0
        self._is_interrupted = False

    def delete(self, name: str, parent: int | None) -> None:
        with contextlib.suppress(FileNotFoundError):  # another process may be deleting it too
            status = os.lstat(name, dir_fd=parent)
            if not fs.is_folder_status(status):
                storage.allow_deleting(name, status)
                folder_users.retry_while_open(partial(os.unlink, name, dir_fd=parent), name)
                return
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:  # some caches are read-only
                with contextlib.suppress(PermissionError):  # another user's may be writable all the same
                    os.chmod(name, status.st_mode | stat.S_IRWXU, dir_fd=parent)
            # Once it is open, a link that takes its place cannot lead the deletion anywhere else.
            by_descriptor = traits.HAS_FOLDER_DESCRIPTORS
            folder = os.open(name, storage.FOLDER_ITSELF, dir_fd=parent) if by_descriptor else None
            try:
                with os.scandir(name if folder is None else folder) as listing:
                    members = [(member.path, member.is_dir(follow_symlinks=False)) for member in listing]
                self._delete_members(members, folder)
            finally:
                if folder is not None:
                    os.close(folder)
            folder_users.retry_while_open(partial(os.rmdir, name, dir_fd=parent), name)
            self._names += len(members)
            self._on_progress(len(members))

    def _delete_members(self, members: list[tuple[str, bool]], folder: int | None) -> None:
        begun = []
        with PoolTasks() as tasks:  # which waits for the threads, since they use the folder's descriptor
            try:
                for name, is_folder in members:
                    if self._is_interrupted:
                        raise InterruptedError(errno.EINTR, "Deleting was stopped")
                    if is_folder and len(members) > 1 and self._is_slow():
                        begun.append(tasks.begin(self.delete, name, folder))
                    elif is_folder or not _is_unlinked_at_once(name, folder):
                        self.delete(name, folder)
                for task in reversed(begun):  # the pool takes them from the front
                    task.result()
            except KeyboardInterrupt:
                self._is_interrupted = True
                raise

    def _is_slow(self) -> bool:
        return self._names > _NAMES_ALONE and time.monotonic() - self._began > self._names * _SLOW_SECONDS


def _is_unlinked_at_once(name: str, folder: int | None) -> bool:
    """Try to delete a file without a look at it, which would take half as long again."""
    try:
        os.unlink(name, dir_fd=folder)
    except OSError as error:
        if isinstance(error, FileNotFoundError) or hasattr(error, "winerror"):  # read-only, or in use
            return False
        raise
    return True
