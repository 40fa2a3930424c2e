"""File operations for saving and restoring that differ between systems: holes, times, pipes, syncing."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from worktidy.system import traits
from worktidy.system.files import fs, path_identity

if sys.platform == "win32":
    import ctypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t
else:
    import fcntl

Region = tuple[int, int]  # offset and length
FOLDER_ITSELF = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)  # for `os.open`
_NAMED_FIELDS = ("st_mtime", "st_atime_ns", "st_mtime_ns", "st_file_attributes", "st_reparse_tag")
_SHARED_MEMORY = "/dev/shm"
_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_AND_LINKS_TOO = 0x80, 7, 3, 0x02200000
_TICKS_BEFORE_1970 = 116444736 * 10**9
PLAIN_READING = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def lstat(path: Path | str, folder: int | None = None) -> os.stat_result:
    """Return `os.lstat`, with the last change in `st_ctime_ns` on Windows too, not the creation."""
    if sys.platform == "win32":
        status = os.lstat(path := fs.long_path_if_needed(os.fspath(path)))
        fields = {name: getattr(status, name) for name in _NAMED_FIELDS}
        fields["st_ctime_ns"] = _changed_at_ns(path) or status.st_mtime_ns
        return os.stat_result(tuple(status), fields)
    return os.lstat(path, dir_fd=folder)


if sys.platform == "win32":

    def _changed_at_ns(path: str) -> int | None:
        """Return the time of the last change, or None on a file system without one, such as FAT."""
        opened = _kernel.CreateFileW(
            path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_AND_LINKS_TOO, None
        )
        if opened == -1:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), path, code)
        handle, info = ctypes.c_void_p(opened), (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO
        _kernel.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        return (info[3] - _TICKS_BEFORE_1970) * 100 if info[3] else None


@contextlib.contextmanager
def opened(folder: str) -> Iterator[tuple[int | None, str]]:
    """Yield a folder's descriptor, and what to put before a member's name. That is quicker than a path."""
    if not traits.HAS_FOLDER_DESCRIPTORS:
        yield None, os.path.join(fs.long_path(folder), "")
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor, ""
    except OSError as error:
        error.filename = error.filename and os.path.join(folder, error.filename)
        raise
    finally:
        os.close(descriptor)


def statuses_at(top: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the status of `top` under the name "", if it exists, and of all in it, parents first.

    It raises at a folder that cannot be listed.
    """
    with contextlib.suppress(FileNotFoundError):
        yield "", lstat(top)
    pending = [""] if fs.is_folder(top) else []
    while pending:
        prefix = pending.pop()
        with opened(os.path.join(top, prefix)) as (folder, start):
            found = [(prefix + name, lstat(start + name, folder)) for name in os.listdir(start or folder)]
        pending += [f"{name}/" for name, s in found if stat.S_ISDIR(s.st_mode) and fs.is_folder_status(s)]
        yield from found


def open_plain(path: str) -> BinaryIO:
    """Open a file for reading, without following a link or waiting on a pipe in its place."""
    path = fs.long_path_if_needed(path)
    return open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | PLAIN_READING))


def create_private(path: Path | str) -> BinaryIO:
    """Create and open a new file that only its owner may read."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def data_regions(file: BinaryIO, status: os.stat_result) -> list[Region] | None:
    """Return where a sparse file has data, or None if it has no holes or the system cannot tell."""
    if fs.allocated_bytes(status) >= status.st_size or not hasattr(os, "SEEK_DATA"):
        return None
    regions = []
    end = 0
    try:
        while end < status.st_size:
            start = file.seek(end, os.SEEK_DATA)
            end = file.seek(start, os.SEEK_HOLE)
            regions.append((start, end - start))
    except OSError as error:
        if error.errno != errno.ENXIO:  # which says that the rest is a hole
            return None
    return None if regions == [(0, status.st_size)] else regions


def make_pipe(path: str) -> None:
    if sys.platform == "win32":
        raise OSError(errno.ENOTSUP, "Windows has no named pipes in folders", path)
    os.mkfifo(path, 0o600)


def is_link_for_a_folder(status: os.stat_result) -> bool:
    """Return whether this is Windows's kind of symlink for folders. The wrong kind leads nowhere."""
    return bool(getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_DIRECTORY)


def set_mode_and_time(path: str, mode: int, mtime_ns: int) -> None:
    """Set a path's permissions and times, never a link's target's. `mode` includes the file type."""
    if not stat.S_ISLNK(mode):
        os.utime(path, ns=(mtime_ns, mtime_ns))
        os.chmod(path, stat.S_IMODE(mode))
    elif os.utime in os.supports_follow_symlinks:
        os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)


def allow_deleting(path: str, status: os.stat_result) -> None:
    """Make a read-only regular file writable on Windows, which otherwise refuses to delete it."""
    if sys.platform == "win32" and stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWRITE:
        os.chmod(path, stat.S_IWRITE)


def is_plain_name(name: str) -> bool:
    """Return whether the name can only mean one entry of a folder on this system."""
    forbidden = "/\0\\:" if sys.platform == "win32" else "/\0"
    return name not in ("", ".", "..") and not any(each in name for each in forbidden)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk. On Windows, a folder is skipped."""
    if sys.platform == "win32":
        if not path.is_dir():
            with open(path, "r+b") as file:
                os.fsync(file.fileno())
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin" and path.is_dir():  # where fsync leaves it all in the drive's cache
            with contextlib.suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems
            raise
    finally:
        os.close(descriptor)


def mount_inside(top: Path) -> str | None:
    """Return a mount point at or under `top`, if there is one."""
    # Device numbers would not do: a bind mount has that of its surroundings.
    import psutil

    mounts = [partition.mountpoint for partition in psutil.disk_partitions(all=True)]
    if not mounts:
        mounts = [each.path for each in fs.walk(top) if os.path.ismount(each.path)]
    ways = [path_identity.fold_name(way) for way in path_identity.all_paths_to(top)]
    return next((m for m in mounts for way in ways if fs.is_inside(path_identity.fold_name(m), way)), None)


def folder_in_memory(room: int) -> str | None:
    """Return Linux's in-memory folder if it has `room` bytes free and TMPDIR is not set."""
    if sys.platform != "linux" or "TMPDIR" in os.environ or not os.access(_SHARED_MEMORY, os.W_OK):
        return None
    usage = os.statvfs(_SHARED_MEMORY)
    return _SHARED_MEMORY if usage.f_bavail * usage.f_frsize > room else None


def forget_cached(file: BinaryIO) -> None:
    """Drop a synced file from the system's cache if possible, so that it is next read from disk."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
