"""Lists a pack, reads one file of it, or unpacks it. It trusts no name in the pack."""

import contextlib
import gzip
import json
import os
import re
import stat
import tarfile
import zlib
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping
from dataclasses import field
from decimal import Decimal
from pathlib import Path
from typing import IO, NamedTuple

from worktidy.core.errors import BadInput, DamagedFile, WorktidyError
from worktidy.core.facts import FileKind
from worktidy.core.results import KeptFile
from worktidy.core.value import Value
from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.system.files import fs, own_folders, path_identity, storage
from worktidy.trash.packs import ENTRY, LINK_KIND, MANIFEST, PIECE, TREE, VERSION, VERSION_FILE

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MALFORMED = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_BAD_VALUES = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)
_ZEROS = bytes(PIECE)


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
    output: list[tuple[str, str | None]] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)


class _Pack(Value):
    """An open pack, which is read from its start to its end."""

    file: gzip.GzipFile
    tar: tarfile.TarFile
    version: int
    manifest: Manifest = field(default_factory=Manifest)  # it is empty until `members` has ended

    def members(self) -> Iterator[tarfile.TarInfo]:
        """Yield the saved members. Then read the manifest, and check the whole archive's checksums."""
        while (member := self.tar.next()) and member.name != MANIFEST:
            self.tar.members.clear()  # type: ignore[attr-defined]  # or it would keep them all in memory
            yield member
        for line in _opened(self.tar, member, MANIFEST):
            [(key, rows)] = json.loads(line).items()
            if self.version == 1:
                names = {"git": GitFile._fields, "output": ("folder", "remake")}.get(key)
                rows = [[rows[name] for name in names] if names else rows]
            vars(self.manifest)[key] += [GitFile(*row) for row in rows] if key == "git" else rows
        self.check_rest()
        if odd := [file.blob for file in self.manifest.git if not _ID.fullmatch(file.blob)]:
            raise ValueError(f"{odd[0]!r} is not an object id")

    def check_rest(self) -> None:
        while self.file.read(PIECE):
            pass

    def pieces(self, member: tarfile.TarInfo) -> Iterator[tuple[int, bytes]]:
        """Yield a file's data, each piece with its offset. The gaps are holes."""
        self.file.seek(member.offset_data)
        regions: list[tuple[int, int]] | None = member.sparse  # type: ignore[assignment]
        for start, length in [(0, member.size)] if regions is None else regions:
            for offset in range(start, start + length, PIECE):
                wanted = min(PIECE, start + length - offset)
                if len(piece := self.file.read(wanted)) < wanted:
                    raise EOFError(f"it ends inside {member.name!r}")
                yield offset, piece


def _opened(tar: tarfile.TarFile, member: tarfile.TarInfo | None, name: str) -> IO[bytes]:
    if not (member and member.name == name and member.isreg() and (file := tar.extractfile(member))):
        raise ValueError(f"it has no file {name!r}")
    return file


@contextlib.contextmanager
def read(path: Path) -> Iterator[_Pack]:
    """Open a pack. Whatever is wrong with it, or with a value in it, comes out as a DamagedFile."""
    if not path.is_file():
        raise DamagedFile(path, "this saved copy is missing")
    try:
        with gzip.GzipFile(path) as file, tarfile.TarFile(fileobj=file) as tar:
            if (version := int(_opened(tar, tar.next(), VERSION_FILE).read(PIECE))) > VERSION:
                raise DamagedFile(path, f"this saved copy has version {version}, and needs a newer worktidy")
            yield _Pack(file, tar, version)
    except (*_MALFORMED, *_BAD_VALUES) as error:
        raise DamagedFile(path, f"this saved copy is damaged: {error}") from None


def listing(path: Path, staged: Container[str] = ()) -> list[KeptFile]:
    """List all in a pack but its folders, and check all of it. A file with a `staged` blob counts as work."""
    files = []
    sizes: dict[str, int] = {}
    with read(path) as pack:
        for member in pack.members():
            if not member.isdir():
                size = sizes[member.linkname] if member.islnk() else member.size
                sizes[member.name] = size = size or len(fs.encode(member.linkname * member.issym()))
                is_entry = member.name.startswith(f"{ENTRY}/")
                kind = None if is_entry else FileKind(member.pax_headers["comment"])
                files.append(KeptFile(_shown(member), kind, size))
        for file in pack.manifest.git:
            kind = FileKind.WORK if file.blob in staged else FileKind.RECREATABLE
            files.append(KeptFile(file.name, kind, file.size, from_git=True))
    return files


def stream(path: Path, name: str, repository: Repository, *copies: Path, prefix: str = "") -> Iterator[bytes]:
    """Yield the bytes of a file that `listing` names, or a link's target. Damage may show only at the end.

    `copies` are further folders of git objects. `prefix` is where a slimmed folder lay in its worktree.
    """
    with read(path) as pack:
        member = next((each for each in pack.members() if _shown(each) == name), None)
        if member is None:
            file = _in_manifest(pack.manifest, name, f"{prefix}/{name}".strip("/"))
            yield from _from_git(path, file, repository, *copies)
        elif member.issym():
            yield fs.encode(member.linkname)
        elif member.islnk():
            with read(path) as again:  # its bytes came earlier
                first = next((each for each in again.members() if each.name == member.linkname), None)
                yield from _saved_bytes(again, first, member.linkname)
        elif member.isreg():
            yield from _saved_bytes(pack, member, member.name)
        else:
            raise BadInput(f"{name or 'it'} is a {'folder' if member.isdir() else 'pipe'}, not a file")


def _shown(member: tarfile.TarInfo) -> str:
    part, _, name = member.name.partition("/")
    return f".git/{name}" if part == ENTRY else name


def _saved_bytes(pack: _Pack, member: tarfile.TarInfo | None, name: str) -> Iterator[bytes]:
    file = _opened(pack.tar, member, name)
    yield from iter(lambda: file.read(PIECE), b"")
    pack.check_rest()


def _in_manifest(manifest: Manifest, name: str, shown: str) -> GitFile:
    if file := next((file for file in manifest.git if file.name == name), None):
        return file
    for folder, remake in manifest.output:
        if f"{shown}/".startswith(f"{folder}/"):
            again = f"`{remake}` makes it again" if remake else "it refills itself"
            raise BadInput(f"{shown} was not kept: {folder} was deleted to free space, and {again}")
    if name in manifest.dropped:
        raise BadInput(f"{shown} was deleted to free space: it counted as output of a tool")
    raise BadInput(f"no file named {shown} was kept")


def _from_git(path: Path, file: GitFile, repository: Repository, *copies: Path) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:
        builder = _Builder({})
        if file.module:  # a submodule's objects are inside the pack
            folder = stack.enter_context(own_folders.temporary())
            builder = _Builder({TREE: None, ENTRY: folder / ENTRY})
            with read(path) as pack:
                for member in pack.members():
                    builder.add(member, pack)
        found = _blobs(repository, builder, file.module, [file.blob], *copies)
        for pieces in stack.enter_context(contextlib.closing(found)):
            if pieces is None:
                raise WorktidyError(f"git no longer has the content of {file.name} (blob {file.blob})")
            yield from pieces


def unpack(
    path: Path, tree: Path, entry: Path | None, repository: Repository, on_progress: Callable[[int], None]
) -> tuple[list[str], list[str]]:
    """Make `tree` and `entry`, which must not exist yet. `on_progress` is told the size of each file.

    Return the files whose blobs git no longer has, and those that were dropped outside the tools' folders.
    """
    builder = _Builder({TREE: tree, ENTRY: entry})
    lost: list[str] = []
    with read(path) as pack:
        for member in pack.members():
            builder.add(member, pack)
            on_progress(member.size)
        for name, mode, mtime_ns in pack.manifest.folder:
            if not builder.folder(f"{TREE}/{name}"):  # the tar has those that hold a saved file
                builder.add_folder(f"{TREE}/{name}", mode, mtime_ns)
        for module in dict.fromkeys(file.module for file in pack.manifest.git):
            files = [file for file in pack.manifest.git if file.module == module]
            with contextlib.closing(_blobs(repository, builder, module, (f.blob for f in files))) as found:
                for file, pieces in zip(files, found, strict=True):
                    if pieces is None:
                        lost.append(file.name)
                    else:
                        builder.add_from_git(file, pieces)
                        on_progress(file.size)
        builder.finish()
    return lost, pack.manifest.dropped


def _blobs(
    repository: Repository, builder: "_Builder", module: str, ids: Iterable[str], *copies: Path
) -> Generator[Iterator[bytes] | None, None, None]:
    """Yield each blob's bytes, or None if git lacks it."""
    # Only a submodule's objects are used: its config names a checkout that is not there yet.
    store = builder.folder(f"{ENTRY}/{module}/objects") if module else repository.objects
    if store is None:
        yield from (None for _ in ids)
    else:
        yield from stores.contents(stores.git_for_store(repository, store, *copies), ids)


class _Builder:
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

    def add(self, member: tarfile.TarInfo, pack: _Pack) -> None:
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
