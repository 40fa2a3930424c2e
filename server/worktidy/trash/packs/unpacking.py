"""Makes a worktree and its entry again. It trusts no name in the pack."""

import contextlib
import os
import stat
import tarfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path

from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.system.files import fs, path_identity, storage
from worktidy.trash.packs import ENTRY, LINK_KIND, PIECE, TREE, archive
from worktidy.trash.packs.archive import GitFile

_ZEROS = bytes(PIECE)


def unpack(
    path: Path,
    tree: Path,
    entry: Path | None,
    repository: Repository,
    on_dropped: Callable[[str], None],
) -> list[str]:
    """Make `tree` and `entry`, which must not exist yet. Return the files whose blobs git no longer has.

    `on_dropped` is told each file that was dropped outside the tools' folders.
    """
    builder = Builder({TREE: tree, ENTRY: entry})
    lost: list[str] = []
    with archive.read(path) as pack:
        for member in pack.members():
            builder.add(member, pack)
        manifest = pack.manifest()
        for name in manifest.dropped:
            on_dropped(name)
        for name, mode, mtime_ns in manifest.folder:
            if not builder.folder(f"{TREE}/{name}"):  # the tar has those that hold a saved file
                builder.add_folder(f"{TREE}/{name}", mode, mtime_ns)
        for module in dict.fromkeys(file.module for file in manifest.git):
            files = [file for file in manifest.git if file.module == module]
            with contextlib.closing(blobs(repository, builder, module, (f.blob for f in files))) as found:
                for file, pieces in zip(files, found, strict=True):
                    if pieces is None:
                        lost.append(file.name)
                    else:
                        builder.add_from_git(file, pieces)
        builder.finish()
    return lost


def blobs(
    repository: Repository, builder: "Builder", module: str, ids: Iterable[str], *copies: Path
) -> Generator[Iterator[bytes] | None, None, None]:
    """Yield each blob's bytes, or None if git lacks it."""
    # Only a submodule's objects are used: its config names a checkout that is not there yet.
    store = builder.folder(f"{ENTRY}/{module}/objects") if module else repository.objects
    if store is None:
        yield from (None for _ in ids)
    else:
        yield from stores.contents(stores.git_for_store(repository, store, *copies), ids)


class Builder:
    """Creates a pack's members, only in folders that it made itself, so that no link is ever followed."""

    def __init__(self, tops: Mapping[str, Path | None]) -> None:
        """The members of a part whose top is None are passed over."""
        for top in filter(None, tops.values()):
            if os.path.lexists(top):
                raise FileExistsError(f"{top} exists already")
        self._tops = tops
        self._folders: dict[str, tuple[str, int, int]] = {}

    def folder(self, name: str) -> Path | None:
        return Path(path_identity.without_prefix(self._folders[name][0])) if name in self._folders else None

    def add(self, member: tarfile.TarInfo, pack: archive.ArchiveReader) -> None:
        part = member.name.partition("/")[0]
        if part in self._tops and not self._tops[part]:
            return
        mtime_ns = int(Decimal(member.pax_headers.get("mtime", member.mtime)).scaleb(9))
        mode = stat.S_IMODE(member.mode)
        if member.isdir():
            self.add_folder(member.name, mode, mtime_ns)
            return
        path = self._new(member.name)
        if member.isreg():
            self._write(path, pack.pieces(member), member.size)
            if member.pax_headers.get("comment") in ("work", "entry"):  # the pack is about to go
                storage.sync(Path(path))
        elif member.issym():
            os.symlink(member.linkname, path, member.pax_headers.get(LINK_KIND) == "dir")
            mode |= stat.S_IFLNK
        elif member.isfifo():
            storage.make_pipe(path)
        elif member.islnk():
            first = self._place(member.linkname)
            if os.path.islink(first) or not os.path.isfile(first):
                raise ValueError(f"{member.name!r} is a hard link to no saved file")
            os.link(first, path)
        else:
            raise ValueError(f"{member.name!r} is a device, or of an unknown type")
        storage.set_mode_and_time(path, mode, mtime_ns)

    def add_folder(self, name: str, mode: int, mtime_ns: int) -> None:
        os.mkdir(path := self._new(name), 0o700)
        self._folders[name] = path, mode, mtime_ns

    def add_from_git(self, file: GitFile, pieces: Iterator[bytes]) -> None:
        path = self._new(f"{TREE}/{file.name}")
        if stat.S_ISLNK(file.mode):
            os.symlink(fs.decode(b"".join(pieces)), path)
        elif self._write(path, _with_offsets(pieces), file.size) != file.size:
            raise ValueError(f"git's copy of {file.name!r} has another size")
        storage.set_mode_and_time(path, file.mode, file.mtime_ns)

    def finish(self) -> None:
        """Give the folders their modes and times. This comes last, since a folder may be read-only."""
        for facts in reversed(self._folders.values()):
            storage.set_mode_and_time(*facts)

    def _place(self, name: str) -> str:
        if top := self._tops.get(name):
            return fs.long_path(top)
        parent, _, last = name.rpartition("/")
        if parent not in self._folders or not storage.is_plain_name(last):
            raise ValueError(f"{name!r} lies outside the saved folders")
        return os.path.join(self._folders[parent][0], last)

    def _new(self, name: str) -> str:
        if os.path.lexists(path := self._place(name)):
            raise ValueError(f"it holds {name!r} twice")
        return path

    def _write(self, path: str, pieces: Iterable[tuple[int, bytes]], size: int) -> int:
        """Write a file, with holes for whole pieces of zeros. Return where the data ended."""
        end = 0
        with storage.create_private(path) as file:
            for offset, piece in pieces:
                if piece != _ZEROS:
                    file.seek(offset)
                    file.write(piece)
                end = offset + len(piece)
            file.truncate(size)
        return end


def _with_offsets(pieces: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for piece in pieces:
        yield offset, piece
        offset += len(piece)
