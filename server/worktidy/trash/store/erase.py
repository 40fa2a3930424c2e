"""Deletes for good. It never follows a link, and never enters another file system."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path

from worktidy.system import traits
from worktidy.system.files import folder_users, fs, path_identity, storage


def erase(path: Path, on_progress: Callable[[int], None] = lambda count: None) -> None:
    """Delete a file or folder, if it exists. `on_progress` is told how many more names are gone."""
    if fs.is_folder(path) and (mount := storage.mount_inside(path_identity.real(path))):
        raise OSError(errno.EBUSY, "Another file system is mounted inside it", mount)
    try:
        _delete(fs.long_path(path), None, on_progress)
    except RecursionError:
        raise OSError(errno.ELOOP, "It is nested too deeply to delete", os.fspath(path)) from None


def _delete(name: str, parent: int | None, on_progress: Callable[[int], None]) -> None:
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
        folder = (
            os.open(name, storage.FOLDER_ITSELF, dir_fd=parent) if traits.HAS_FOLDER_DESCRIPTORS else None
        )
        try:
            with os.scandir(name if folder is None else folder) as listing:
                members = [(member.path, member.is_dir(follow_symlinks=False)) for member in listing]
            for member, is_folder in members:
                if is_folder or not _is_unlinked_at_once(member, folder):
                    _delete(member, folder, on_progress)
        finally:
            if folder is not None:
                os.close(folder)
        folder_users.retry_while_open(partial(os.rmdir, name, dir_fd=parent), name)
        on_progress(len(members))


def _is_unlinked_at_once(name: str, folder: int | None) -> bool:
    """Try to delete a file without a look at it, which would take half as long again."""
    try:
        os.unlink(name, dir_fd=folder)
    except OSError as error:
        if isinstance(error, FileNotFoundError) or hasattr(error, "winerror"):  # read-only, or in use
            return False
        raise
    return True
