"""File system helpers that never follow a link in a path's last part."""

import contextlib
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from worktidy.system.files import folder_users
from worktidy.system.files.path_identity import canonical as canonical

Stamp = tuple[int, int, int] | None
CLOCK_TICK_NS = 20_000_000  # how far a file's time may lag behind the clock
_SHORT_PATH = 240
_SMALL_FILE = 64 * 1024
_JUNCTION = 0xA0000003


def as_name(text: str) -> str:
    """Convert text from a file to the form that file names have. Only an ASCII locale changes it."""
    if sys.getfilesystemencoding() == "ascii":
        with contextlib.suppress(UnicodeError):
            return os.fsdecode(text.encode("utf-8", "surrogateescape"))
    return text


def decode(raw: bytes) -> str:
    """Decode like `os.fsdecode`, but accept bytes that are not UTF-8 on Windows too."""
    return raw.decode(sys.getfilesystemencoding(), "surrogateescape")


def encode(text: str) -> bytes:
    try:
        return text.encode(sys.getfilesystemencoding(), "surrogateescape")
    except UnicodeEncodeError:  # a name on Windows may hold half of a surrogate pair
        return os.fsencode(text)


def path_of_url(url: str) -> str:
    """Return the path of a `file:` URL, and any other text unchanged."""
    if not url.startswith("file://"):
        return url
    path = unquote(url.removeprefix("file://").removeprefix("localhost"), errors="surrogateescape")
    return path[1:] if re.match("/[A-Za-z]:", path) else path


def long_path(path: Path | str) -> str:
    """Return the path in the form that lifts Windows's limit of 260 characters."""
    if sys.platform != "win32":
        return os.fspath(path)
    if os.fspath(path).startswith("\\\\?\\"):
        return os.fspath(path).replace("/", "\\")
    full = os.path.abspath(path)
    return f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}"


def long_path_if_needed(path: str) -> str:
    """Apply `long_path` only to a long path, so that a short one stays fit for git and for users."""
    return long_path(path) if len(path) > _SHORT_PATH else path


def is_inside(path: Path | str, folder: Path | str) -> bool:
    """Return whether a canonical path is the folder or lies under it."""
    inner, outer = os.path.normcase(path), os.path.normcase(folder)
    return inner == outer or inner.startswith(outer.rstrip(os.sep) + os.sep)


def stamp(path: Path | str) -> Stamp:
    """Return a value that changes when the file does, or when a folder gains or loses an entry."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def modified_at(path: Path | str) -> float | None:
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return None


def may_exist(path: Path) -> bool:
    """Return False only if the path is known to lead nowhere, and not if it merely cannot be read."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def is_folder(path: Path | str) -> bool:
    """Return whether the path is a real folder, and not a symlink or a Windows junction."""
    try:
        return is_folder_status(os.lstat(path))
    except OSError:
        return False


def is_owned_by_user(path: Path) -> bool:
    """Return whether the user owns the path. On Windows the answer is always yes."""
    try:
        return not hasattr(os, "geteuid") or os.lstat(path).st_uid == os.geteuid()
    except OSError:
        return False


def is_folder_status(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def is_link_status(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def links_among(entries: Iterable[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    """Return the entries that are symlinks or junctions, which npm and pnpm use on Windows."""
    if sys.platform == "win32":  # where a listing has each entry's status
        return [entry for entry in entries if is_link_status(entry.stat(follow_symlinks=False))]
    try:
        return [entry for entry in entries if entry.is_symlink()]
    except OSError:  # the listing gives no types, and the folder may not be entered
        return []


def children(folder: Path | str) -> list[os.DirEntry[str]]:
    """Return a folder's entries, or [] if it is missing or cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def walk(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """Yield every entry under a folder, parents first."""
    pending = [os.fspath(folder)]
    while pending:
        for entry in children(pending.pop()):
            yield entry
            if entry.is_dir(follow_symlinks=False) and is_folder(entry.path):
                pending.append(entry.path)


def files_under(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """Yield every entry under a folder that is no folder itself."""
    return (entry for entry in walk(folder) if not entry.is_dir(follow_symlinks=False))


def read_small_file(path: Path | str) -> str | None:
    """Return the text of a file such as git's pointers, or None if it is no readable file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb", buffering=0) as file:
            return decode(file.read(_SMALL_FILE).partition(b"\0")[0]).rstrip("\r\n")
    except (OSError, ValueError):
        return None


def allocated_bytes(status: os.stat_result) -> int:
    blocks: int | None = getattr(status, "st_blocks", None)
    return status.st_size if blocks is None else blocks * 512


def temporary_name_for(path: Path) -> Path:
    """Return a new temporary name beside `path`, for a file that will replace it."""
    return path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.worktidy")


def is_temporary_name(name: str) -> bool:
    return re.fullmatch(r"(?s)\..*\.[0-9a-f]{8}\.worktidy", name) is not None


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, keeping its mode. Its folder must exist."""
    temporary = temporary_name_for(path)
    try:
        with temporary.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        folder_users.retry_while_open(lambda: temporary.replace(path), path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
