"""Looks into a pack without unpacking it."""

import contextlib
import json
import tarfile
from collections.abc import Container, Iterator
from dataclasses import field
from pathlib import Path

from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.facts import FileKind
from worktidy.core.results import KeptFile
from worktidy.core.value import Value
from worktidy.git.repository import Repository
from worktidy.system.files import fs, own_folders
from worktidy.trash.packs import archive
from worktidy.trash.packs.layout import ENTRY, PIECE, TREE, DroppedOutput, GitFile
from worktidy.trash.packs.unpacking import Builder, blobs, git_file


class PackListing(Value):
    files: list[KeptFile] = field(default_factory=list)  # all but folders
    outputs: list[DroppedOutput] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # outside any output


def listing(path: Path, staged: Container[str] = ()) -> PackListing:
    """List a pack, and check all of it. A file with a `staged` blob counts as work."""
    found = PackListing()
    sizes: dict[str, int] = {}
    with archive.read(path) as pack:
        for member in pack.members():
            if not member.isdir():
                size = sizes[member.linkname] if member.islnk() else member.size
                sizes[member.name] = size = size or len(fs.encode(member.linkname * member.issym()))
                is_entry = member.name.startswith(f"{ENTRY}/")
                kind = None if is_entry else FileKind(member.pax_headers["comment"])
                found.files.append(KeptFile(_shown(member), kind, size))
        for row in pack.manifest():
            if file := git_file(row):
                kind = FileKind.WORK if file.blob in staged else FileKind.RECREATABLE
                found.files.append(KeptFile(file.name, kind, file.size, from_git=True))
            elif "output" in (fields := json.loads(row)):
                found.outputs.append(fields["output"])
            else:
                found.dropped.append(fields["dropped"])
    return found


def stream(path: Path, name: str, repository: Repository, *copies: Path, prefix: str = "") -> Iterator[bytes]:
    """Yield the bytes of a file that `listing` names, or a link's target. Damage may show only at the end.

    `copies` are further folders of git objects. `prefix` is where a slimmed folder lay in its worktree.
    """
    with archive.read(path) as pack:
        member = next((each for each in pack.members() if _shown(each) == name), None)
        if member is None:
            file = _in_manifest(pack, name, f"{prefix}/{name}".strip("/"))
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


def _in_manifest(pack: archive.ArchiveReader, name: str, shown: str) -> GitFile:
    why = f"no file named {shown} was kept"
    for row in pack.manifest():
        if file := git_file(row):
            if file.name == name:
                pack.check_rest()
                return file
        elif "output" not in (fields := json.loads(row)):
            if fields["dropped"] == name:
                why = f"{shown} was deleted to free space: it counted as output of a tool"
        elif f"{shown}/".startswith(f"{fields['output']['folder']}/"):
            folder, remake = fields["output"]["folder"], fields["output"]["remake"]
            why = f"{shown} was not kept: {folder} was deleted to free space, and " + (
                f"`{remake}` makes it again" if remake else "it refills itself"
            )
    raise BadInput(why)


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
