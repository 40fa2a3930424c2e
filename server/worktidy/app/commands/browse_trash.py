"""Lists the trash, and reads its files."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core import results
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import FileKind
from worktidy.core.model import Problem
from worktidy.core.results import FileContent, PastOperation, TrashContents, TrashedItem, TrashListing
from worktidy.core.settings import Settings
from worktidy.system.files import disk_space
from worktidy.trash import lookup
from worktidy.trash.free import packing, recheck, retention
from worktidy.trash.free.recheck import TrashRecheck
from worktidy.trash.store import damage, garbage
from worktidy.trash.store.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.store.trash_folder import Store


class ListTrash(Request):
    sizes: bool = False

    def begin(self, project: Project) -> TrashListing:
        store, settings = project.store, _settings(project)
        problems: list[Problem] = []
        operations = store.operations(problems.append)
        remains = garbage.by_record(store, operations)
        listed = tuple(self._listed(store, each, settings, remains) for each in operations if each.records)
        explained = {problem.path: problem for problem in (*problems, *damage.problems(store))}
        unreadable = []
        for damaged in damage.find(store) if explained else ():
            held = disk_space.taken_by(damaged.paths) if self.sizes else None
            unreadable.append(results.UnreadableOperation(damaged.id, damaged.problem, held))
        return TrashListing(listed, tuple(explained.values()), tuple(unreadable))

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
        operation, records = lookup.best_match(lookup.find(store, self.name, self.cwd, self.operation))
        record, look = records[0], TrashRecheck(project.repository, settings)
        files = [file for each in records for file in lookup.files_of(store, look, operation, each)]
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


class GetTrashed(Request):
    name: str
    file: str
    cwd: Path
    operation: str | None = None

    def begin(self, project: Project) -> FileContent:
        """Read the file from the newest item of that name that has it."""
        refusals = []
        for operation, record in lookup.find(project.store, self.name, self.cwd, self.operation):
            try:
                pieces = lookup.read(project.store, operation, record, self.file)
                return FileContent(self.file, _rejoined(next(pieces, b""), pieces))
            except DamagedFile:
                raise
            except BadInput as refusal:
                refusals.append(refusal)
        raise refusals[0]


def _rejoined(first: bytes, rest: Iterator[bytes]) -> Generator[bytes, None, None]:
    yield first
    yield from rest


def is_restorable(project: Project, name: str, cwd: Path) -> bool:
    try:
        return any(not each.is_slim for each, _ in lookup.find(project.store, name, cwd, restorable=True))
    except BadInput:
        return False


def _commit_of(record: Record) -> str | None:
    if isinstance(record, WorktreeRecord):
        return record.tip or next(iter(record.loose_tips), None)
    return record.tip if isinstance(record, BranchRecord) else None


def _expiry_times(operation: Operation, settings: Settings) -> Mapping[str, float]:
    return {} if settings.auto_cleanup is False else retention.expiry_times(operation, settings.trash_days)


def _described(store: Store, operation: Operation, record: Record, times: Mapping[str, float]) -> TrashedItem:
    has_leftovers = record.state is not State.TRASHED and record.has_saved_files
    has_commits = record.state is State.DELETED and store.has_commits_of(operation, record)
    end = retention.incidentals_end(operation)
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
