"""Writes a pack of files that are still as they were classified, and proves that it can be read."""

import gzip
import hashlib
import itertools
import json
import os
import stat
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, BinaryIO

from worktidy.core.errors import WorktidyError
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.scan.files.tool_lookup import folders_of
from worktidy.system.files import folder_users, fs, storage
from worktidy.trash.packs import layout
from worktidy.trash.packs.archive import ArchiveWriter
from worktidy.trash.packs.layout import ENTRY, PIECE, TREE, DroppedOutput, Summary

_FILES_PER_REPORT = 64
_OUTPUTS_NAMED = 50
_LARGEST_SPARSE_DATA = 7 * 1024**3  # tarfile misreads a sparse member whose size needs a PAX field


class ChangedMeanwhile(WorktidyError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while it was being saved")


def require_same(path: str, then: os.stat_result) -> None:
    try:
        now = storage.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise ChangedMeanwhile(path) from None
    if not _is_same(then, now):
        raise ChangedMeanwhile(path)


def _is_same(then: os.stat_result, now: os.stat_result) -> bool:
    mode = then.st_mode
    if mode != now.st_mode or then.st_ino not in (now.st_ino, 0):  # a folder's listing on Windows gives none
        return False
    if then.st_size != now.st_size or then.st_mtime_ns != now.st_mtime_ns:
        return stat.S_ISDIR(mode)
    # This shows an edit whose time was put back. But it also moves when another hard link comes or goes.
    return then.st_ctime_ns == now.st_ctime_ns or not (
        stat.S_ISREG(mode) and then.st_nlink == now.st_nlink == 1
    )


def unchanged(tree: Path, files: Iterable[ClassifiedFile]) -> bool:
    """Return whether nothing in a tree is new, missing, changed or unreadable since it was classified."""
    unseen = {file.name: file.status for file in files}
    try:
        if not fs.is_folder(tree):
            is_same = (_is_same(then, storage.lstat(tree)) for then in unseen.values())
            return all(is_same) if unseen else not os.path.lexists(tree)
        unclassified = folders_of(unseen) | ({".git"} if _has_git_file(tree) else set())
        for name, now in storage.statuses_under(tree):
            then = unseen.pop(name, None)
            if not (_is_same(then, now) if then else name in unclassified):
                return False
    except OSError:
        return False
    return not unseen


def _has_git_file(tree: Path) -> bool:
    """Return whether a tree has a `.git` file, which is saved whether or not it was classified."""
    return os.path.lexists(tree / ".git") and not fs.is_folder(tree / ".git")


def write(
    path: Path,
    tree: Path,
    files: Iterable[ClassifiedFile],
    entry: Path | None,
    on_progress: Callable[[], None],
) -> Summary:
    """Write a pack, and read it back. `on_progress` is called often, and may raise to stop."""
    draft = fs.temporary_name_for(path)
    try:
        with (
            storage.create_private(draft) as file,
            tempfile.SpooledTemporaryFile(16 * PIECE, dir=os.fspath(path.parent)) as manifest,
        ):
            archive = ArchiveWriter(file)
            writer = _FileAdder(archive, manifest, on_progress)
            writer.add_all(tree, files, entry)
            file.flush()
            os.fsync(file.fileno())
            storage.forget_cached(file)
        if _read_back(draft, on_progress) != archive.digest.digest():
            raise WorktidyError(f"{path} did not read back as it was written; is the disk failing?")
        with draft.open("rb") as written:
            summary = writer.summary(hashlib.file_digest(written, "sha256").hexdigest())
        folder_users.retry_while_open(lambda: draft.replace(path), draft)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    storage.sync(path.parent)
    return summary


def _read_back(draft: Path, on_progress: Callable[[], None]) -> bytes | None:
    digest = hashlib.sha256()
    try:
        with gzip.open(draft) as file:
            while piece := file.read(PIECE):
                digest.update(piece)
                on_progress()
    except (gzip.BadGzipFile, zlib.error, EOFError):
        return None
    return digest.digest()


class _FileAdder:
    """Adds the saved files to an archive, and lists the others in its manifest."""

    def __init__(self, archive: ArchiveWriter, manifest: IO[bytes], on_progress: Callable[[], None]) -> None:
        self._archive = archive
        self._manifest = manifest
        self._on_progress = on_progress
        self._folders: set[str] = set()
        self._first_links: dict[tuple[str, int, int], str] = {}
        self._outputs: dict[str, DroppedOutput] = {}

    def add_all(self, tree: Path, files: Iterable[ClassifiedFile], entry: Path | None) -> None:
        version = b"%d\n" % layout.VERSION
        self._archive.add(_own_member(layout.VERSION_FILE, len(version)), [version])
        if entry:
            for name, status in (("", storage.lstat(entry)), *storage.statuses_under(entry)):
                self._save(ENTRY, entry, name, status, "entry")
        if fs.is_folder(tree):
            self._folder(tree, files)
        elif only := next(iter(files), None):
            kind = FileKind.WORK if only.kind is FileKind.WORK else FileKind.INCIDENTAL
            self._save(TREE, tree, "", only.status, kind.value)
        elif os.path.lexists(tree):
            self._save(TREE, tree, "", storage.lstat(tree), "work")
        for output in self._outputs.values():
            self._note("output", output)
        member = _own_member(layout.MANIFEST, self._manifest.tell())
        self._manifest.seek(0)
        self._archive.add(member, iter(lambda: self._manifest.read(PIECE), b""))
        self._archive.finish()

    def summary(self, sha256: str) -> Summary:
        outputs = sorted(self._outputs.values(), key=lambda each: (not each["remake"], -each["bytes"]))
        return Summary(sha256, outputs[:_OUTPUTS_NAMED])

    def _folder(self, tree: Path, files: Iterable[ClassifiedFile]) -> None:
        self._save(TREE, tree, "", storage.lstat(tree), "incidental")
        if has_git_file := _has_git_file(tree):
            self._save(TREE, tree, ".git", storage.lstat(tree / ".git"), "incidental")
        for number, file in enumerate(files):
            if number % _FILES_PER_REPORT == 0:
                self._on_progress()
            name, status = file.name, file.status
            if has_git_file and name == ".git":
                continue
            if file.kind is not FileKind.RECREATABLE:
                self._save(TREE, tree, name, status, file.kind.value)
            elif file.blob:
                self._save_parents(TREE, tree, name)
                row = layout.GitFile(
                    name, status.st_mode, status.st_mtime_ns, status.st_size, file.blob, file.module
                )
                self._note("git", row._asdict())
            elif not stat.S_ISDIR(status.st_mode):
                self._drop(file)
            elif not file.output:  # such as the empty folder of a submodule
                self._save(TREE, tree, name, status, "incidental")

    def _drop(self, file: ClassifiedFile) -> None:
        if not (output := file.output):
            self._note("dropped", file.name)
            return
        empty = DroppedOutput(folder=output.folder, remake=output.remake, count=0, bytes=0)
        total = self._outputs.setdefault(output.folder, empty)
        total["count"] += 1
        total["bytes"] += file.status.st_size

    def _note(self, key: str, value: object) -> None:
        self._manifest.write(json.dumps({key: value}, separators=(",", ":")).encode() + b"\n")

    def _save_parents(self, part: str, top: Path, name: str) -> None:
        if f"{part}/{name}".rpartition("/")[0] in self._folders:
            return
        for parent in itertools.accumulate(name.split("/")[:-1], "{}/{}".format):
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
            os.scandir(source).close()  # one that cannot be listed may hold anything
            member.type = tarfile.DIRTYPE
            self._folders.add(member.name)
            self._archive.add(member)
            return
        if stat.S_ISREG(mode):
            self._save_file(part, member, source, status)
        elif stat.S_ISLNK(mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
            if storage.is_link_for_a_folder(status):
                member.pax_headers = {**member.pax_headers, layout.LINK_KIND: "dir"}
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
                self._on_progress()
                yield piece


def _mark_sparse(member: tarfile.TarInfo, regions: list[storage.Region], size: int) -> bytes:
    """Mark a member as GNU sparse 1.0, which bsdtar reads too. Return the table that precedes its data."""
    fields = {"major": "1", "minor": "0", "name": member.name, "realsize": str(size)}
    member.pax_headers = {**member.pax_headers, **{f"GNU.sparse.{k}": v for k, v in fields.items()}}
    table = b"%d\n" % (len(regions) + 1) + b"".join(b"%d\n%d\n" % each for each in (*regions, (size, 0)))
    return table + bytes(-len(table) % tarfile.BLOCKSIZE)


def _own_member(name: str, size: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, int(time.time())
    return member


def _join(top: Path, name: str) -> str:
    return fs.long_path_if_needed(os.path.join(top, name) if name else os.fspath(top))
