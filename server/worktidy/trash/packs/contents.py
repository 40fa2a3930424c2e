"""What goes into the pack of a tree, what stays out, and whether the tree still is as it was classified."""

import contextlib
import json
import marshal
import operator
import os
import stat
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.scan.files.tool_lookup import folders_of
from worktidy.system.files import disk_space, fs, storage

_ROWS_PER_LINE = 1000
_BYTES_PER_MEMBER = 60  # its header, once compressed
_SAMPLES, _SAMPLE_SIZE = 8, 32 * 1024
_BLOCK = 4096

# Any change to a file changes its stamp.
_stamp_of = operator.attrgetter("st_mode", "st_mtime_ns", "st_size", "st_ino", "st_ctime_ns", "st_nlink")


class ChangedMeanwhile(WorktidyError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while it was being saved")


def require_same(path: str, then: os.stat_result) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if _is_same(_stamp_of(then), _stamp_of(storage.lstat(path))):
            return
    raise ChangedMeanwhile(path)


def _is_same(then: tuple[int, ...], now: tuple[int, ...]) -> bool:
    if then == now:
        return True
    mode, mtime, size, inode, _, links = then
    mode_now, mtime_now, size_now, inode_now, _, links_now = now
    if mode != mode_now or inode not in (inode_now, 0):  # a folder's listing on Windows gives none
        return False
    if (mtime, size) != (mtime_now, size_now):
        return stat.S_ISDIR(mode)
    # The ctime shows an edit whose time was put back. But it also moves when another hard link comes or goes.
    return not (stat.S_ISREG(mode) and links == links_now == 1)


class Contents:
    """The classified files of a tree, which may be a single file, and git's entry for it."""

    def __init__(self, tree: Path, entry: Path | None, files: Iterable[ClassifiedFile]) -> None:
        self.tree, self.entry = tree, entry
        self.saved: list[ClassifiedFile] = []
        self.outputs = Counter[tuple[str, str | None]]()  # the bytes dropped, by folder and its remake
        self.dropped: list[str] = []  # outside any tool's folder
        self._incomplete: set[str] = set()  # the folders of dependencies that lose files
        self._git_lines: list[bytes] = []
        self._git_folders: set[str] = set()
        # Of every file, its stamp and its use of the disk. As bytes they take a fifth of the memory.
        self._facts = {"": _facts_of(storage.lstat(tree))} if os.path.lexists(tree) else {}
        rows = []
        for file in files:
            name, status, blob = file.name, file.status, file.blob
            self._facts[name] = _facts_of(status)
            if blob:
                rows.append((name, status.st_mode, status.st_mtime_ns, status.st_size, blob, file.module))
                if len(rows) == _ROWS_PER_LINE:
                    self._add_git_rows(rows)
            elif file.kind is not FileKind.RECREATABLE:
                self.saved.append(file)
            elif not stat.S_ISDIR(status.st_mode):
                self._incomplete.add(file.dependencies)
                if file.output:
                    self.outputs[file.output.folder, file.output.remake] += status.st_size
                else:
                    self.dropped.append(name)
        self._add_git_rows(rows)
        if not self._git_folders <= self._facts.keys():  # the folder of a file that was dropped early is gone
            raise ChangedMeanwhile(os.fspath(tree))
        self.saved = [file for file in self.saved if file.name not in self._git_folders]

    def _add_git_rows(self, rows: list[tuple[str, int, int, int, str, str]]) -> None:
        self._git_lines.append(_line("git", rows))
        self._git_folders |= folders_of([row[0] for row in rows])
        rows.clear()

    def manifest(self) -> list[bytes]:
        stamps = ((name, marshal.loads(self._facts[name])[0]) for name in sorted(self._git_folders) if name)
        return [
            _line("folder", [(name, mode, mtime_ns) for name, (mode, mtime_ns, *_) in stamps]),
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

    def usage(self) -> Iterator[disk_space.Usage]:
        return (marshal.loads(facts)[1] for facts in self._facts.values())

    def is_unchanged(self, dropped_early: Iterable[str] = ()) -> bool:
        """Return whether nothing in the tree is new, missing, changed or unreadable, but for those named."""
        for name in dropped_early:
            self._facts.pop(name, None)
        unseen = self._facts.copy()
        try:
            for name, status in storage.statuses_at(self.tree):
                if name not in unseen or not _is_same(marshal.loads(unseen.pop(name))[0], _stamp_of(status)):
                    return False
        except OSError:
            return False
        return not unseen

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


def _facts_of(status: os.stat_result) -> bytes:
    return marshal.dumps((_stamp_of(status), disk_space.usage_of(status)), 2)


def _line(key: str, rows: object) -> bytes:
    return json.dumps({key: rows}, separators=(",", ":")).encode() + b"\n"


def _compression(path: Path, size: int) -> float:
    """Return the share of its size that a file keeps, judging by samples from all over it."""
    sample = b""
    with contextlib.suppress(OSError), storage.open_plain(str(path)) as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_SIZE)):
            file.seek(start)
            sample += file.read(_SAMPLE_SIZE)
    return min(len(zlib.compress(sample, 1)) / len(sample), 1) if sample else 1
