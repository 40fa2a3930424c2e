"""What goes into the pack of a tree, and what stays out."""

import contextlib
import itertools
import json
import os
import stat
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.scan.files.tool_lookup import folders_of
from worktidy.system.files import fs, storage
from worktidy.trash.packs.stamps import ChangedMeanwhile, Stamps

_FILES_PER_BATCH = 1000  # a batch is one line of the manifest
_BYTES_PER_MEMBER = 60  # its header, once compressed
_SAMPLES, _SAMPLE_SIZE = 8, 32 * 1024
_BLOCK = 4096


class Contents:
    """The classified files of a tree, which may be a single file, and git's entry for it."""

    def __init__(self, tree: Path, entry: Path | None, files: Iterable[ClassifiedFile]) -> None:
        self.tree, self.entry = tree, entry
        self.saved: list[ClassifiedFile] = []
        self.stamps = Stamps(tree)
        self.outputs = Counter[tuple[str, str | None]]()  # the bytes dropped, by folder and its remake
        self.dropped: list[str] = []  # outside any tool's folder
        self._incomplete: set[str] = set()  # the folders of dependencies that lose files
        self._git_lines: list[bytes] = []
        self._git_folders: set[str] = set()
        remaining = iter(files)
        while batch := list(itertools.islice(remaining, _FILES_PER_BATCH)):
            self.stamps.add(batch)
            self._add_git_files([file for file in batch if file.blob])
            self._add_others(file for file in batch if not file.blob)
        if self._git_folders - self.stamps.folders.keys():  # that of a file that was dropped early is gone
            raise ChangedMeanwhile(os.fspath(tree))
        self.saved = [file for file in self.saved if file.name not in self._git_folders]

    def _add_git_files(self, files: list[ClassifiedFile]) -> None:
        rows = [
            (f.name, f.status.st_mode, f.status.st_mtime_ns, f.status.st_size, f.blob, f.module)
            for f in files
        ]
        self._git_lines.append(_line("git", rows))
        self._git_folders |= folders_of([file.name for file in files])

    def _add_others(self, files: Iterable[ClassifiedFile]) -> None:
        for file in files:
            if file.kind is not FileKind.RECREATABLE:
                self.saved.append(file)
            elif not stat.S_ISDIR(file.status.st_mode):
                self._incomplete.add(file.dependencies)
                if file.output:
                    self.outputs[file.output.folder, file.output.remake] += file.status.st_size
                else:
                    self.dropped.append(file.name)

    def manifest(self) -> list[bytes]:
        folders = ((name, self.stamps.folders[name]) for name in sorted(self._git_folders) if name)
        return [
            _line("folder", [(name, mode, mtime_ns) for name, (mode, mtime_ns, *_) in folders]),
            *self._git_lines,
            _line("output", list(self.outputs)),
            _line("dropped", self.dropped),
        ]

    def split_off_dependencies(self) -> "Contents":
        """Take out and return what is saved from folders of dependencies that lose other files."""
        incomplete = self._incomplete - {""}
        apart = Contents(self.tree, None, (file for file in self.saved if file.dependencies in incomplete))
        self.saved = [file for file in self.saved if file.dependencies not in incomplete]
        return apart

    def _all_saved(self) -> Iterator[tuple[Path, os.stat_result]]:
        yield from ((self.tree / file.name, file.status) for file in self.saved)
        if entry := self.entry:
            yield from ((entry / name, status) for name, status in storage.statuses_at(entry))

    def largest_size(self) -> int:
        """Return the most room that the pack can take."""
        saved = sum(fs.allocated_bytes(status) + 100 for _, status in self._all_saved())
        return saved + sum(map(len, self._git_lines))

    def likely_size(self) -> int:
        """Return about how much room the pack would take."""
        # A pack holds a file with several hard links once.
        by_inode = {s.st_ino or path: (path, s) for path, s in self._all_saved() if stat.S_ISREG(s.st_mode)}
        size = _BYTES_PER_MEMBER * len(self.saved) + sum(len(zlib.compress(e, 1)) for e in self._git_lines)
        for path, status in by_inode.values():
            size += min(int(status.st_size * _compression(path, status.st_size)), fs.allocated_bytes(status))
        return size + -size % _BLOCK


def _line(key: str, rows: object) -> bytes:
    return json.dumps({key: rows}, separators=(",", ":"), check_circular=False).encode() + b"\n"


def _compression(path: Path, size: int) -> float:
    """Return the share of its size that a file keeps, judging by samples from all over it."""
    sample = b""
    with contextlib.suppress(OSError), storage.open_plain(str(path)) as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_SIZE)):
            file.seek(start)
            sample += file.read(_SAMPLE_SIZE)
    return min(len(zlib.compress(sample, 1)) / len(sample), 1) if sample else 1
