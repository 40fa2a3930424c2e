"""Looking into the trash. It changes nothing."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.results import FileContent, PastOperation, TrashContents, TrashedItem, TrashListing
from worktidy.core.settings import Settings
from worktidy.system import space
from worktidy.trash import damage, garbage, lookup, packing, retention
from worktidy.trash.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.second_look import SecondLook


@dataclass(frozen=True)
class ListTrash(Request):
    sizes: bool = False

    def begin(self, project: Project) -> TrashListing:
        store, settings = project.store, _settings(project)
        operations, problems = store.operations()
        remains = garbage.by_record(store, operations)
        listed = []
        for each in (operation for operation in operations if operation.records):
            meter, items = space.Meter(), []
            for record in each.records:
                described = _described(each, record, settings, remains.get((each.id, record.id), ()))
                if self.sizes and (record.state is State.TRASHED or record.packs or described.remains):
                    size = meter.add_paths(
                        [*record.trash_places, *store.packs_of(record), *described.remains]
                    )
                    described = replace(described, item=replace(described.item, size=size))
                items.append(described)
            sizes = (member.item.size or 0 for member in items)
            held = sum(sizes) + meter.add_paths([store.copy_of(each)]) if self.sizes else None
            listed.append(PastOperation(each.id, each.title, each.time, each.automatic, held, tuple(items)))
        explained = {problem.path: problem for problem in (*problems, *damage.problems(store))}
        return TrashListing(tuple(listed), tuple(explained.values()))


@dataclass(frozen=True)
class ShowTrashed(Request):
    name: str
    cwd: Path
    operation: str | None = None
    may_name_strays = True

    def begin(self, project: Project) -> TrashContents:
        store, settings = project.store, _settings(project)
        operation, records = lookup.together(lookup.find(store, self.name, self.cwd, self.operation))
        record, look = records[0], SecondLook(project.repository, settings)
        files = (file for each in records for file in lookup.files_of(store, look, operation, each))
        return TrashContents(
            operation.id,
            _described(operation, record, settings),
            tuple(sorted(files, key=lambda file: file.name)),
            tuple(dropped for each in records for dropped in packing.dropped_of(each)),
            next(iter(store.packs_of(record)), None),
            record.tip if isinstance(record, BranchRecord | WorktreeRecord) else None,
        )


@dataclass(frozen=True)
class GetTrashed(Request):
    name: str
    file: str
    cwd: Path
    operation: str | None = None
    may_name_strays = True

    def begin(self, project: Project) -> FileContent:
        """Of several items by that name, the newest that has the file."""
        refusals = []
        for operation, record in lookup.find(project.store, self.name, self.cwd, self.operation):
            try:
                pieces = lookup.read(project.store, operation, record, self.file)
                return FileContent(self.file, itertools.chain([next(pieces, b"")], pieces))
            except DamagedFile:
                raise
            except BadInput as refusal:
                refusals.append(refusal)
        raise refusals[0]


def _described(
    operation: Operation, record: Record, settings: Settings, remains: Sequence[Path] = ()
) -> TrashedItem:
    has_incidentals = record.state is State.DELETED and record.packs
    return TrashedItem(
        record.item.shown(),
        record.state.value,
        packed=record.state is State.TRASHED and bool(record.packs),
        archived=record.archived,
        expires=None
        if settings.auto_cleanup is False
        else retention.expires(operation, record, settings.trash_days),
        kept_until=retention.incidentals_end(operation) if has_incidentals else None,
        remains=tuple(remains),
    )


def _settings(project: Project) -> Settings:
    """While they cannot be read, nothing expires, and the trash can still be looked into."""
    try:
        return project.settings()
    except BadInput:
        return Settings(auto_cleanup=False)
