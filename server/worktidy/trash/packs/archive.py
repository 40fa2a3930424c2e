"""Reads a pack one member at a time. Left to itself, `tarfile` keeps them all in memory."""

import contextlib
import gzip
import json
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.trash.packs import MANIFEST, PIECE, VERSION, VERSION_FILE, DroppedOutput

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MALFORMED = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_BAD_VALUES = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


class GitFile(NamedTuple):
    """A file or link whose bytes git holds."""

    name: str
    mode: int
    mtime_ns: int
    size: int
    blob: str
    module: str


class Manifest(Value):
    """What a pack leaves out. Its fields are the keys of the manifest's lines."""

    git: list[GitFile] = field(default_factory=list)
    folder: list[tuple[str, int, int]] = field(default_factory=list)
    output: list[DroppedOutput] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)


class ArchiveReader:
    def __init__(self, path: Path, file: gzip.GzipFile, tar: tarfile.TarFile) -> None:
        self._path = path
        self._file = file
        self._tar = tar

    def members(self) -> Iterator[tarfile.TarInfo]:
        """Yield the members between the version and the manifest. Call `manifest` after them."""
        first = self._tar.next()
        if not first or first.name != VERSION_FILE:
            raise ValueError("it does not begin with its version")
        self._version = int(next(self.pieces(first), (0, b""))[1])
        if self._version > VERSION:
            cause = f"this saved copy has version {self._version}, and needs a newer worktidy"
            raise DamagedFile(self._path, cause)
        while member := self._tar.next():
            self._tar.members.clear()  # type: ignore[attr-defined]
            if member.name == MANIFEST and member.isreg():
                self._manifest = member
                return
            yield member
        raise ValueError("it has no manifest")

    def manifest(self) -> Manifest:
        """Read the manifest, and check the whole archive's checksum."""
        manifest = Manifest()
        self._file.seek(self._manifest.offset_data)
        for line in self._file.read(self._manifest.size).splitlines():
            [(key, rows)] = json.loads(line).items()
            if self._version == 1:
                rows = [GitFile(**rows) if key == "git" else rows]
            vars(manifest)[key] += [GitFile(*row) for row in rows] if key == "git" else rows
        self.check_rest()
        if odd := [file.blob for file in manifest.git if not _ID.fullmatch(file.blob)]:
            raise ValueError(f"{odd[0]!r} is not an object id")
        return manifest

    def check_rest(self) -> None:
        while self._file.read(PIECE):
            pass

    def pieces(self, member: tarfile.TarInfo) -> Iterator[tuple[int, bytes]]:
        """Yield a file's data, each piece with its offset. The gaps are holes."""
        self._file.seek(member.offset_data)
        regions: list[tuple[int, int]] | None = member.sparse  # type: ignore[assignment]
        for start, length in [(0, member.size)] if regions is None else regions:
            for offset in range(start, start + length, PIECE):
                wanted = min(PIECE, start + length - offset)
                if len(piece := self._file.read(wanted)) < wanted:
                    raise EOFError(f"it ends inside {member.name!r}")
                yield offset, piece


@contextlib.contextmanager
def read(path: Path) -> Iterator[ArchiveReader]:
    """Open a pack. Whatever is wrong with it, or with a value in it, comes out as a DamagedFile."""
    if not path.is_file():
        raise DamagedFile(path, "this saved copy is missing")
    try:
        with gzip.GzipFile(path) as file, tarfile.TarFile(fileobj=file) as tar:
            yield ArchiveReader(path, file, tar)
    except (*_MALFORMED, *_BAD_VALUES) as error:
        raise DamagedFile(path, f"this saved copy is damaged: {error}") from None
