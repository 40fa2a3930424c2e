"""Compares two files, and remembers the answer for large ones in the user's cache folder."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from worktidy.system import own_folders
from worktidy.system.files import fs

_VERSION = 1
_MIN_CACHED_SIZE = 4 * 1024 * 1024
_SETTLED_NS = 2 * 10**9  # within one tick of a coarse clock, a second write would not show
_CHUNK = 256 * 1024


def are_equal(first: str, second: str, *, from_memory: bool = False) -> bool:
    """Return whether two files have the same bytes.

    With `from_memory`, the answer for large files is cached until either gets a new inode, size or time.
    """
    statuses = os.stat(first), os.stat(second)
    if statuses[0].st_size != statuses[1].st_size:
        return False
    is_settled = all(time.time_ns() - max(s.st_mtime_ns, s.st_ctime_ns) > _SETTLED_NS for s in statuses)
    if not (from_memory and is_settled and statuses[0].st_size >= _MIN_CACHED_SIZE):
        return _compare_bytes(first, second)
    stamps = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
    cache_file, key = _cache_file(first, second), repr((_VERSION, stamps)).encode()
    with contextlib.suppress(OSError):
        if (known := cache_file.read_bytes()) in (key + b" True", key + b" False"):
            return known.endswith(b"True")
    answer = _compare_bytes(first, second)
    with contextlib.suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        fs.write_atomically(cache_file, b"%s %r" % (key, answer), durable=False)
    return answer


def _cache_file(first: str, second: str) -> Path:
    name = hashlib.sha256(fs.encode(f"{first}\0{second}")).hexdigest()[:32]
    return own_folders.in_home("cache") / "copies" / name


def _compare_bytes(first: str, second: str) -> bool:
    with open(first, "rb") as ours, open(second, "rb") as theirs:
        while chunk := ours.read(_CHUNK):
            if chunk != theirs.read(_CHUNK):
                return False
        return not theirs.read(1)
