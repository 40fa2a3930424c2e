"""Looks into a pack without unpacking it."""

import contextlib
import tarfile
from collections.abc import Container, Iterator
from pathlib import Path

from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.facts import FileKind
from worktidy.core.results import KeptFile
from worktidy.git.repository import Repository
from worktidy.system.files import fs, own_folders
from worktidy.trash.packs import ENTRY, PIECE, TREE, archive
from worktidy.trash.packs.archive import GitFile
from worktidy.trash.packs.unpacking import Builder, blobs


def listing(path: Path, staged: Container[str] = ()) -> list[KeptFile]:
    """List all in a pack but its folders, and check all of it. A file with a `staged` blob counts as work."""
    files = []
    sizes: dict[str, int] = {}
    with archive.read(path) as pack:
        for member in pack.members():
            if not member.isdir():
                size = sizes[member.linkname] if member.islnk() else member.size
                sizes[member.name] = size = size or len(fs.encode(member.linkname * member.issym()))
                is_entry = member.name.startswith(f"{ENTRY}/")
                kind = None if is_entry else FileKind(member.pax_headers["comment"])
                files.append(KeptFile(_shown(member), kind, size))
        for file in pack.manifest().git:
            kind = FileKind.WORK if file.blob in staged else FileKind.RECREATABLE
            files.append(KeptFile(file.name, kind, file.size, from_git=True))
    return files


def stream(path: Path, name: str, repository: Repository, *copies: Path, prefix: str = "") -> Iterator[bytes]:
    """Yield the bytes of a file that `listing` names, or a link's target. Damage may show only at the end.

    `copies` are further folders of git objects. `prefix` is where a slimmed folder lay in its worktree.
    """
    with archive.read(path) as pack:
        member = next((each for each in pack.members() if _shown(each) == name), None)
        if member is None:
            file = _in_manifest(pack.manifest(), name, f"{prefix}/{name}".strip("/"))
        elif not member.islnk():
            yield from _saved_bytes(pack, member)
            return
    if member is None:
        yield from _from_git(path, file, repository, *copies)
        return
    with archive.read(path) as pack:  # a hard link's bytes came earlier
        first = next((each for each in pack.members() if each.name == member.linkname), None)
        if first is None or not first.isreg():
            raise ValueError(f"{name!r} is a hard link to no saved file")
        yield from _saved_bytes(pack, first)


def _shown(member: tarfile.TarInfo) -> str:
    part, _, name = member.name.partition("/")
    return f".git/{name}" if part == ENTRY else name


def _saved_bytes(pack: archive.ArchiveReader, member: tarfile.TarInfo) -> Iterator[bytes]:
    if member.issym():
        yield fs.encode(member.linkname)
    elif not member.isreg():
        raise BadInput(f"{_shown(member) or 'it'} is a {'folder' if member.isdir() else 'pipe'}, not a file")
    else:
        end = 0
        for offset, piece in pack.pieces(member):
            yield from _zeros(offset - end)
            yield piece
            end = offset + len(piece)
        yield from _zeros(member.size - end)
    pack.check_rest()


def _zeros(count: int) -> Iterator[bytes]:
    return (bytes(min(PIECE, count - done)) for done in range(0, count, PIECE))


def _in_manifest(manifest: archive.Manifest, name: str, shown: str) -> GitFile:
    if file := next((file for file in manifest.git if file.name == name), None):
        return file
    for output in manifest.output:
        if f"{shown}/".startswith(f"{output['folder']}/"):
            again = f"`{output['remake']}` makes it again" if output["remake"] else "it refills itself"
            raise BadInput(f"{shown} was not kept: {output['folder']} was deleted to free space, and {again}")
    if name in manifest.dropped:
        raise BadInput(f"{shown} was deleted to free space: it counted as output of a tool")
    raise BadInput(f"no file named {shown} was kept")


def _from_git(path: Path, file: GitFile, repository: Repository, *copies: Path) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:
        builder = Builder({})
        if file.module:  # a submodule's objects are inside the pack
            folder = stack.enter_context(own_folders.temporary())
            builder = Builder({TREE: None, ENTRY: folder / ENTRY})
            with archive.read(path) as pack:
                for member in pack.members():
                    builder.add(member, pack)
        found = blobs(repository, builder, file.module, [file.blob], *copies)
        for pieces in stack.enter_context(contextlib.closing(found)):
            if pieces is None:
                raise WorktidyError(f"git no longer has the content of {file.name} (blob {file.blob})")
            yield from pieces
