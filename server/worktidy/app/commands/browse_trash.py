"""Lists the trash, finds an item in it, and reads that item's files at any stage. It changes nothing."""

import os
import stat
from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.app import discovery, strays
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, Request
from worktidy.app.project import Project
from worktidy.core import results, wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import FileKind
from worktidy.core.hints import CommandHint
from worktidy.core.model import Control, Kind, Problem
from worktidy.core.results import FileContent, KeptFile, PastOperation, TrashContents, TrashedItem
from worktidy.core.settings import Settings
from worktidy.system.files import disk_space, fs, path_identity, storage
from worktidy.trash.free import maintenance, packing, recheck
from worktidy.trash.free.file_work import Source
from worktidy.trash.free.recheck import TrashRecheck
from worktidy.trash.packs import PIECE
from worktidy.trash.store import damage, garbage, moves
from worktidy.trash.store.journal import BranchRecord, Operation, Part, Record, State, WorktreeRecord
from worktidy.trash.store.trash_folder import Store

Found = tuple[Operation, Record]


class ListTrash(Request):
    sizes: bool = False
    within: SearchScope | None = None  # list only the operations whose items all lay there

    def begin(self, project: Project) -> results.TrashListing:
        store, settings = project.store, _settings(project)
        problems: list[Problem] = []
        operations = store.operations(problems.append)
        remains = garbage.by_record(store, operations)
        if scope := self.within:
            operations = [each for each in operations if all(scope.covers(r.item.path) for r in each.records)]
        listed = tuple(self._listed(store, each, settings, remains) for each in operations if each.records)
        explained = {problem.path: problem for problem in (*problems, *damage.problems(store))}
        unreadable = []
        for damaged in damage.find(store) if explained else ():
            held = disk_space.taken_by(damaged.paths) if self.sizes else None
            unreadable.append(results.UnreadableOperation(damaged.id, damaged.problem, held))
        return results.TrashListing(listed, tuple(explained.values()), tuple(unreadable))

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        """All strays share one trash, wherever they lay, so `--under` may reach only a part of it."""
        return Batch.of_all(scope, control, self, replace(self, within=scope) if scope.under else self)

    def _listed(
        self, store: Store, each: Operation, settings: Settings, remains: Mapping[tuple[str, str], list[Path]]
    ) -> PastOperation:
        meter, items, times = disk_space.SpaceCounter(), [], _expiry_times(each, settings)
        for record in each.records:
            left = remains.get((each.id, record.id), [])
            described = replace(_described(store, each, record, times), remains=tuple(left))
            if self.sizes and (described.holds_space or left):
                size = meter.add_paths([*record.trash_places, *store.all_packs_of(record), *left])
                described = replace(described, item=replace(described.item, size=size))
            items.append(described)
        sizes = (member.item.size or 0 for member in items)
        held = sum(sizes) + meter.add_paths([store.object_pack_of(each)]) if self.sizes else None
        return PastOperation(each.id, each.title, each.time, each.automatic, held, tuple(items), each.agent)


class ShowTrashed(Request):
    name: str
    cwd: Path
    operation: str | None = None

    def begin(self, project: Project) -> TrashContents:
        store, settings = project.store, _settings(project)
        operation, records = best_match(find_trashed(store, self.name, self.cwd, self.operation))
        record, rules = records[0], TrashRecheck(project.repository, settings)
        files = [file for each in records for file in _files_of(store, rules, operation, each)]
        work = sorted(file.name for file in files if file.kind is FileKind.WORK)
        if work and record.state is State.TRASHED and not record.item.work:
            record.mark_as_work(recheck.work_in(work))  # as expiry will; nothing is saved here
        return TrashContents(
            operation.id,
            _described(store, operation, record, _expiry_times(operation, settings)),
            tuple(sorted(files, key=lambda file: file.name)),
            tuple(dropped for each in records for dropped in packing.dropped_of(each)),
            next(iter(store.all_packs_of(record)), None),
            _commit_of(record),
        )

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        return _batch_of_holders(self, scope, control)


class GetTrashed(Request):
    name: str
    file: str
    cwd: Path
    operation: str | None = None

    def begin(self, project: Project) -> FileContent:
        """Read the file from the newest item of that name that has it."""
        refusals = []
        for operation, record in find_trashed(project.store, self.name, self.cwd, self.operation):
            try:
                pieces = _read(project.store, operation, record, self.file)
                return FileContent(self.file, _rejoined(next(pieces, b""), pieces))
            except DamagedFile:
                raise
            except BadInput as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        holders = list(_batch_of_holders(self, scope, control).requests)
        discovery.require_one_repository(self.name, holders)
        return Batch.of_one(discovery.open_project(holders[0]), self)


def _batch_of_holders(request: ShowTrashed | GetTrashed, scope: SearchScope, control: Control) -> Batch:
    """Return the batch for just those repositories whose trash has the named item."""
    scope.refuse_operation(request.operation)

    def holds_it(root: Path) -> bool:
        records = trashed_as(discovery.open_project(root), request.name, request.cwd)
        is_shared = root == strays.root() and scope.under
        return bool(records) and (not is_shared or all(scope.covers(each.item.path) for each in records))

    batch = Batch.of_all(scope, control, request)
    answers = dict(discovery.in_each(batch.requests, holds_it, control))
    discovery.raise_if_cancelled(control)
    problems = tuple(answer for answer in answers.values() if isinstance(answer, Problem))
    if not (holders := [root for root, answer in answers.items() if answer is True]):
        causes = (f"{problem.path}: {problem.message}" for problem in problems)
        raise BadInput("; ".join([f"{request.name} is in no trash within reach", *causes]))
    return replace(batch, requests=dict.fromkeys(holders, request), problems=problems)


def _rejoined(first: bytes, rest: Iterator[bytes]) -> Generator[bytes, None, None]:
    yield first
    yield from rest


def find_trashed(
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
        return sorted(found, key=lambda f: (isinstance(f[1], BranchRecord), restorable and f[0].is_slim))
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
    """Return the first item found. All that one `slim` took from a worktree counts as one."""
    operation, record = found[0]
    return operation, [r for each, r in found if each is operation] if operation.is_slim else [record]


def trashed_as(
    project: Project, name: str, cwd: Path, operation: str | None = None, *, restorable: bool = False
) -> list[Record]:
    """Return the records in the trash that a name fits, or [] if it fits none."""
    try:
        return [each for _, each in find_trashed(project.store, name, cwd, operation, restorable=restorable)]
    except BadInput:
        return []


def is_restorable(project: Project, name: str, cwd: Path) -> bool:
    try:
        return any(not each.is_slim for each, _ in find_trashed(project.store, name, cwd, restorable=True))
    except BadInput:
        return False


def _commit_of(record: Record) -> str | None:
    if isinstance(record, WorktreeRecord):
        return record.tip or next(iter(record.loose_tips), None)
    return record.tip if isinstance(record, BranchRecord) else None


def _expiry_times(operation: Operation, settings: Settings) -> Mapping[str, float]:
    return {} if settings.auto_cleanup is False else maintenance.expiry_times(operation, settings.trash_days)


def _described(store: Store, operation: Operation, record: Record, times: Mapping[str, float]) -> TrashedItem:
    has_leftovers = record.state is not State.TRASHED and record.has_saved_files
    has_commits = record.state is State.DELETED and store.has_commits_of(operation, record)
    end = maintenance.incidentals_end(operation)
    return TrashedItem(
        record.item.shown(),
        record.state.value,
        packed=record.state is State.TRASHED and bool(record.packs),
        archived=record.archived,
        expires=times.get(record.id),
        kept_until=end if has_leftovers and not record.has_edited_dependencies else None,
        has_saved_files=has_leftovers,
        commits_until=end if has_commits else None,
    )


def _settings(project: Project) -> Settings:
    """Return the settings or, while they cannot be read, those under which nothing expires."""
    try:
        return project.settings()
    except BadInput:
        return Settings(auto_cleanup=False)


def _files_of(store: Store, rules: TrashRecheck, operation: Operation, record: Record) -> Iterator[KeptFile]:
    from worktidy.trash.packs import reading

    # The blobs among its objects are those that its index held beyond HEAD.
    staged = set(record.objects) if record.item.work else set()
    for part in record.parts:
        found = []
        if record.packs:
            found += reading.listing(store.pack_of(part), staged)
        elif record.state is State.TRASHED:
            found += _unpacked_files(rules.in_trash(record, part, store.object_pack_of(operation)), staged)
        if record.dependencies:
            saved = reading.listing(store.dependencies_pack_of(record))
            found += [file for file in saved if file.name != ".git"]
        prefix = _prefix(operation, record, part)
        yield from (replace(file, name=f"{prefix}/{file.name}".strip("/")) for file in found)


def _read(store: Store, operation: Operation, record: Record, name: str) -> Iterator[bytes]:
    """Return the bytes of a file that `_files_of` names. A link gives its target, and is never followed."""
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


def _unpacked_files(source: Source, staged: set[str]) -> Iterator[KeptFile]:
    for file in source.files():
        if not stat.S_ISDIR(file.status.st_mode):
            kind = FileKind.WORK if file.blob in staged else file.kind
            yield KeptFile(file.name, kind, file.status.st_size, from_git=file.blob is not None)
    for name, status in storage.statuses_at(source.entry) if source.entry else ():
        if not stat.S_ISDIR(status.st_mode):
            yield KeptFile(f".git/{name}", None, status.st_size)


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
