"""Finds an item in the trash, and reads its files at any stage. It changes nothing."""

import os
import stat
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import FileKind
from worktidy.core.hints import CommandHint
from worktidy.core.model import Kind
from worktidy.core.results import KeptFile
from worktidy.system.files import fs, path_identity, storage
from worktidy.trash.free.recheck import TrashRecheck
from worktidy.trash.packs import PIECE
from worktidy.trash.store import moves
from worktidy.trash.store.journal import BranchRecord, Operation, Part, Record, State
from worktidy.trash.store.trash_folder import Store

Found = tuple[Operation, Record]


def find(
    store: Store, name: str, cwd: Path, identity: str | None = None, *, restorable: bool = False
) -> list[Found]:
    """Find items by id, old path, name or branch: the newest first, and a worktree before its branch."""
    operations = store.operations() if identity is None else [store.find(identity)]
    everything = [
        (each, record)
        for each in operations
        for record in (each.trashed if restorable else each.records)
        if record.state is not State.RESTORED or record.dependencies
    ]
    paths = {fs.canonical(cwd / os.path.expanduser(name))} if name and "\0" not in name else set()
    is_exact = any(name in (record.item.name, record.item.branch) for _, record in everything)
    key = str if is_exact else path_identity.key_at(store.folder)

    def is_meant(operation: Operation, record: Record) -> bool:
        item = record.item
        if key(name) in map(key, (item.id, item.name, item.branch or item.id)):
            return True
        if any(path_identity.is_same(path, each) for path in paths for each in (item.path, *item.files)):
            return True
        # What was slimmed out of a worktree goes by that worktree's names too.
        inside = item.path and not paths.isdisjoint(item.path.parents) and store.repository.root not in paths
        return operation.is_slim and bool(inside or item.name.startswith(f"{name}/"))

    if found := [each for each in everything if is_meant(*each)]:
        return sorted(found, key=lambda each: (isinstance(each[1], BranchRecord), each[0].is_slim))
    past = ((each, record) for each in operations for record in each.records if is_meant(each, record))
    if last := next(past, None):
        was = "restored already" if last[1].state is State.RESTORED else "deleted"
        look = [CommandHint(("trash", "show", name), effect="lists what is left of it")]
        raise BadInput(f"{name} has been {was}, from operation {last[0].id}", *look * bool(last[1].packs))
    guess = wording.did_you_mean(os.path.basename(name), (record.item.name for _, record in everything))
    where = "the trash" if identity is None else f"operation {identity}"
    hints = [] if guess else [CommandHint(("trash", "list"), effect="shows what is")]
    raise BadInput(f"{name} is not in {where}{guess}", *hints)


def best_match(found: list[Found]) -> tuple[Operation, list[Record]]:
    """Return the first of what `find` gives. All that one `slim` took from a worktree counts as one."""
    operation, record = found[0]
    return operation, [r for each, r in found if each is operation] if operation.is_slim else [record]


def files_of(store: Store, recheck: TrashRecheck, operation: Operation, record: Record) -> Iterator[KeptFile]:
    from worktidy.trash.packs import reading

    # The blobs among its objects are those that its index held beyond HEAD.
    staged = set(record.objects) if record.item.work else set()
    for part in record.parts:
        found = []
        if record.packs:
            found += reading.listing(store.pack_of(part), staged)
        elif record.state is State.TRASHED:
            found += _unpacked_files(recheck, record, part, staged)
        if record.dependencies:
            saved = reading.listing(store.dependencies_pack_of(record))
            found += [file for file in saved if file.name != ".git"]
        prefix = _prefix(operation, record, part)
        yield from (replace(file, name=f"{prefix}/{file.name}".strip("/")) for file in found)


def read(store: Store, operation: Operation, record: Record, name: str) -> Iterator[bytes]:
    """Return the bytes of a file that `files_of` names. A link gives its target, and is never followed."""
    from worktidy.trash.packs import reading

    for part in record.parts:
        prefix = _prefix(operation, record, part)
        if (inner := _inner_name(record, part, prefix, name)) is None:
            continue
        if record.dependencies and inner != ".git":
            pack = store.dependencies_pack_of(record)
            if any(file.name == inner for file in reading.listing(pack)):
                return reading.stream(pack, inner, store.repository)
        if record.packs:
            copies = filter(Path.is_dir, [store.object_pack_of(operation)])
            return reading.stream(store.pack_of(part), inner, store.repository, *copies, prefix=prefix)
        if record.state is State.TRASHED:
            return _read_unpacked(part, inner, name)
    if record.state is State.DELETED and not record.packs:
        raise BadInput(f"{record.item.name} was deleted, and none of its files is left")
    raise BadInput(f"no file named {name} was kept of {record.item.name}")


def _prefix(operation: Operation, record: Record, part: Part) -> str:
    """Return what precedes a part's file names: a slimmed folder's path, or a state file's own name."""
    if operation.is_slim:
        return record.item.name.partition("/")[2]
    return part.files.origin.name if part.files and record.item.kind is Kind.STATE else ""


def _inner_name(record: Record, part: Part, prefix: str, name: str) -> str | None:
    """Return a file's name within a part. `name` may begin at a folder above, such as the main checkout."""
    words = Path(name).parts
    if ".." in words or not words:
        return None
    shortest = len(Path(prefix).parts)
    if part.files and (shortest or Path(name).is_absolute()):
        origin = part.files.origin.parts
        for length in range(min(len(words), len(origin)), max(shortest, 1) - 1, -1):
            if words[:length] == origin[-length:]:
                return "/".join(words[length:])
    return None if record.item.kind is Kind.STATE or Path(name).is_absolute() else "/".join(words)


def _unpacked_files(
    recheck: TrashRecheck, record: Record, part: Part, staged: set[str]
) -> Iterator[KeptFile]:
    for file in recheck.in_trash(record, part).files():
        if not stat.S_ISDIR(file.status.st_mode):
            kind = FileKind.WORK if file.blob in staged else file.kind
            yield KeptFile(file.name, kind, file.status.st_size, from_git=file.blob is not None)
    if entry := moves.place_of(part.entry):
        for member in (each for each in fs.walk(entry) if not each.is_dir(follow_symlinks=False)):
            name = Path(member).relative_to(entry).as_posix()
            yield KeptFile(f".git/{name}", None, os.lstat(member).st_size)


def _read_unpacked(part: Part, inner: str, shown: str) -> Iterator[bytes]:
    move = part.files
    if part.entry and inner.startswith(".git/"):
        move, inner = part.entry, inner.removeprefix(".git/")
    top = moves.place_of(move)
    if top is None or not os.path.lexists(path := top / inner) or fs.canonical(path) != path:
        raise BadInput(f"no file named {shown} was kept")
    if path.is_symlink():
        yield fs.encode(os.readlink(path))
    elif not path.is_file():
        raise BadInput(f"{shown} is not a file")
    else:
        with storage.open_plain(os.fspath(path)) as file:
            yield from iter(lambda: file.read(PIECE), b"")
