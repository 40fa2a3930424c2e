"""Writes a pack of files that are still as they were classified, and proves that it can be read."""

import gzip
import hashlib
import itertools
import os
import stat
import tarfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

from worktidy.core.errors import WorktidyError
from worktidy.system.files import fs, storage
from worktidy.trash.packs import ENTRY, LINK_KIND, MANIFEST, PIECE, TREE, VERSION, VERSION_FILE
from worktidy.trash.packs.contents import Contents
from worktidy.trash.packs.stamps import ChangedMeanwhile, require_same

_LARGEST_SPARSE_DATA = 7 * 1024**3  # tarfile misreads a sparse member whose size needs a PAX field
_SAMPLE = 4096


def write(draft: Path, contents: Contents, on_progress: Callable[[int], None]) -> str:
    """Write a pack, read it back, and return its SHA-256. If that fails, the caller deletes the draft.

    `on_progress` is told how many more bytes are saved, and may raise to stop.
    """
    with storage.create_private(draft) as file:
        archive = _Archive(file)
        archive.add_own(VERSION_FILE, [b"%d\n" % VERSION])
        _FileAdder(archive, on_progress).add_all(contents)
        archive.add_own(MANIFEST, contents.manifest())
        archive.finish()
        file.flush()
        os.fsync(file.fileno())
        storage.forget_cached(file)
    if _read_back(draft, on_progress) != archive.digest.digest():
        raise WorktidyError(f"{draft} did not read back as it was written; is the disk failing?")
    with draft.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest()


def _read_back(draft: Path, on_progress: Callable[[int], None]) -> bytes | None:
    digest = hashlib.sha256()
    try:
        with gzip.open(draft) as file:
            while piece := file.read(PIECE):
                digest.update(piece)
                on_progress(0)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        return None
    return digest.digest()


class _Archive:
    """Writes a tar.gz. `tarfile` would keep each header in memory, and work on what cannot shrink."""

    def __init__(self, file: BinaryIO) -> None:
        self.digest = hashlib.sha256()  # of the tar inside the gzip
        self._file = file
        self._waiting = bytearray()

    def add(self, member: tarfile.TarInfo, pieces: Iterable[bytes] = ()) -> None:
        self._write(member.tobuf(tarfile.PAX_FORMAT))
        for piece in pieces:
            self._write(piece)
        self._write(bytes(-member.size % tarfile.BLOCKSIZE))

    def add_own(self, name: str, lines: list[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = sum(map(len, lines)), 0o600, int(time.time())
        self.add(member, lines)

    def finish(self) -> None:
        self._write(bytes(2 * tarfile.BLOCKSIZE), is_last=True)

    def _write(self, data: bytes, *, is_last: bool = False) -> None:
        self._waiting += data
        if is_last or len(self._waiting) >= PIECE:
            sample = self._waiting[len(self._waiting) // 2 :][:_SAMPLE]
            shrinks = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
            self._file.write(gzip.compress(self._waiting, 1 if shrinks else 0, mtime=0))
            self.digest.update(self._waiting)
            self._waiting.clear()


class _FileAdder:
    """Adds the saved files to an archive, each after the folders above it."""

    def __init__(self, archive: _Archive, on_progress: Callable[[int], None]) -> None:
        self._archive = archive
        self._on_progress = on_progress
        self._folders: set[str] = set()
        self._first_links: dict[tuple[str, int, int], str] = {}

    def add_all(self, contents: Contents) -> None:
        if entry := contents.entry:
            self._save(ENTRY, entry, "", storage.lstat(entry), "entry")  # which raises if it is gone
            for name, status in storage.statuses_at(entry):
                self._save(ENTRY, entry, name, status, "entry")
        if fs.is_folder(tree := contents.tree):
            self._save(TREE, tree, "", storage.lstat(tree), "incidental")
        for file in contents.saved:
            self._on_progress(0)
            self._save(TREE, tree, file.name, file.status, file.kind.value)

    def _save_parents(self, part: str, top: Path, name: str) -> None:
        if not name or f"{part}/{name}".rpartition("/")[0] in self._folders:
            return
        for parent in ("", *itertools.accumulate(name.split("/")[:-1], "{}/{}".format)):
            if not fs.is_folder_status(status := storage.lstat(_join(top, parent))):
                raise ChangedMeanwhile(_join(top, parent))
            self._save(part, top, parent, status, "incidental")

    def _save(self, part: str, top: Path, name: str, status: os.stat_result, label: str) -> None:
        source, mode = _join(top, name), status.st_mode
        member = tarfile.TarInfo(f"{part}/{name}" if name else part)
        if stat.S_ISSOCK(mode) or member.name in self._folders:
            return
        require_same(source, status)
        self._save_parents(part, top, name)
        member.mode, member.uid, member.gid = stat.S_IMODE(mode), status.st_uid, status.st_gid
        member.mtime = status.st_mtime_ns // 10**9
        member.pax_headers = {"mtime": f"{Decimal(status.st_mtime_ns).scaleb(-9):f}", "comment": label}
        if fs.is_folder_status(status):
            member.type = tarfile.DIRTYPE
            self._folders.add(member.name)
            self._archive.add(member)
            return
        if stat.S_ISREG(mode):
            self._save_file(part, member, source, status)
        elif stat.S_ISLNK(mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
            if storage.is_link_for_a_folder(status):
                member.pax_headers = {**member.pax_headers, LINK_KIND: "dir"}
            self._archive.add(member)
        elif stat.S_ISFIFO(mode):
            member.type = tarfile.FIFOTYPE
            self._archive.add(member)
        else:
            raise WorktidyError(f"{source} is a device or a junction, which cannot be saved")
        require_same(source, status)

    def _save_file(self, part: str, member: tarfile.TarInfo, source: str, status: os.stat_result) -> None:
        if status.st_nlink > 1:
            first = self._first_links.setdefault((part, status.st_dev, status.st_ino), member.name)
            if first != member.name:
                member.type, member.linkname = tarfile.LNKTYPE, first
                self._archive.add(member)
                return
        with storage.open_plain(source) as file:
            regions = storage.data_regions(file, status)
            if regions is None or sum(length for _, length in regions) > _LARGEST_SPARSE_DATA:
                regions, table = [(0, status.st_size)], b""
            else:
                table = _mark_sparse(member, regions, status.st_size)
            member.size = len(table) + sum(length for _, length in regions)
            self._archive.add(member, itertools.chain([table], self._read(file, source, regions)))

    def _read(self, file: BinaryIO, source: str, regions: list[storage.Region]) -> Iterator[bytes]:
        for start, left in regions:
            file.seek(start)
            while left:
                if not (piece := file.read(min(left, PIECE))):
                    raise ChangedMeanwhile(source)
                left -= len(piece)
                self._on_progress(len(piece))
                yield piece


def _mark_sparse(member: tarfile.TarInfo, regions: list[storage.Region], size: int) -> bytes:
    """Mark a member as GNU sparse 1.0, which bsdtar reads too. Return the table that precedes its data."""
    fields = {"major": "1", "minor": "0", "name": member.name, "realsize": str(size)}
    member.pax_headers = {**member.pax_headers, **{f"GNU.sparse.{k}": v for k, v in fields.items()}}
    table = b"%d\n" % (len(regions) + 1) + b"".join(b"%d\n%d\n" % each for each in (*regions, (size, 0)))
    return table + bytes(-len(table) % tarfile.BLOCKSIZE)


def _join(top: Path, name: str) -> str:
    return fs.long_path_if_needed(os.path.join(top, name) if name else os.fspath(top))
