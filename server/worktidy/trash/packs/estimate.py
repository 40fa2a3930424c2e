"""Estimates the size of a pack without writing it."""

import contextlib
import stat
import zlib
from collections.abc import Iterable
from pathlib import Path

from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.system.files import fs, storage

_BYTES_PER_MEMBER = 60  # its header, or its row in the manifest, once compressed
_SAMPLES, _SAMPLE_SIZE = 8, 32 * 1024
_BLOCK = 4096


def estimate_size(tree: Path, files: Iterable[ClassifiedFile], entry: Path | None) -> int:
    """Return about how much disk a pack of these files, and of git's entry, would take."""
    packed = [file for file in files if file.kind is not FileKind.RECREATABLE or file.blob]
    saved = [(tree / file.name, file.status) for file in packed if file.kind is not FileKind.RECREATABLE]
    saved += [(entry / name, status) for name, status in storage.statuses_under(entry)] if entry else []
    # A pack holds a file with several hard links once.
    by_inode = {
        status.st_ino or path: (path, status) for path, status in saved if stat.S_ISREG(status.st_mode)
    }
    size = _BYTES_PER_MEMBER * len(packed)
    for path, status in by_inode.values():
        size += min(
            int(status.st_size * _compression_ratio(path, status.st_size)), fs.allocated_bytes(status)
        )
    return size + -size % _BLOCK


def _compression_ratio(path: Path, size: int) -> float:
    """Return the share of its size that a file keeps, judging by samples from all over it."""
    sample = b""
    with contextlib.suppress(OSError), storage.open_plain(str(path)) as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_SIZE)):
            file.seek(start)
            sample += file.read(_SAMPLE_SIZE)
    return min(len(zlib.compress(sample, 1)) / len(sample), 1) if sample else 1
