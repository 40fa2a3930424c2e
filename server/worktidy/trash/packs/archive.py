"""Writes and reads a tar.gz one member at a time. Left to itself, `tarfile` keeps them all in memory."""

import contextlib
import gzip
import hashlib
import struct
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from worktidy.core.errors import DamagedFile
from worktidy.trash.packs.layout import MANIFEST, PIECE, VERSION, VERSION_FILE

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\x04\xff"
_LAST_BLOCK = b"\x03\0"
_SAMPLE = 4096
_MALFORMED = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_BAD_VALUES = (ValueError, TypeError, LookupError, ArithmeticError)


class ArchiveWriter:
    """Writes a tar.gz. Unlike `gzip`, it spends no time on the pieces that would not shrink."""

    def __init__(self, file: BinaryIO) -> None:
        self.digest = hashlib.sha256()  # of the tar inside the gzip
        self._file = file
        self._waiting = bytearray()
        self._crc = self._length = 0
        file.write(_GZIP_HEADER)

    def add(self, member: tarfile.TarInfo, pieces: Iterable[bytes] = ()) -> None:
        self._write(member.tobuf(tarfile.PAX_FORMAT))
        for piece in pieces:
            self._write(piece)
        self._write(bytes(-member.size % tarfile.BLOCKSIZE))

    def finish(self) -> None:
        self._write(bytes(2 * tarfile.BLOCKSIZE))
        self._deflate()
        self._file.write(_LAST_BLOCK + struct.pack("<II", self._crc, self._length % 2**32))

    def _write(self, data: bytes) -> None:
        self._waiting += data
        if len(self._waiting) >= PIECE:
            self._deflate()

    def _deflate(self) -> None:
        data, self._waiting = self._waiting, bytearray()
        self.digest.update(data)
        self._crc, self._length = zlib.crc32(data, self._crc), self._length + len(data)
        sample = data[len(data) // 2 :][:_SAMPLE]
        shrinks = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
        deflater = zlib.compressobj(1 if shrinks else 0, wbits=-zlib.MAX_WBITS)
        self._file.write(deflater.compress(data) + deflater.flush(zlib.Z_SYNC_FLUSH))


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
        if (version := int(next(self.pieces(first), (0, b""))[1])) != VERSION:
            raise DamagedFile(
                self._path, f"this saved copy has version {version}, and needs a newer worktidy"
            )
        while member := self._tar.next():
            self._tar.members.clear()  # type: ignore[attr-defined]
            if member.name == MANIFEST and member.isreg():
                self._manifest = member
                return
            yield member
        raise ValueError("it has no manifest")

    def manifest(self) -> Iterator[bytes]:
        """Yield the manifest's rows. Reading past the last one checks the whole archive's checksum."""
        self._file.seek(self._manifest.offset_data)
        left = self._manifest.size
        while left > 0 and (row := self._file.readline(left)):
            left -= len(row)
            yield row
        self.check_rest()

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
