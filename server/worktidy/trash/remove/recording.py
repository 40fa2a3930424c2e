"""Writes down, before anything moves, where each item will go and all that its return will need."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.model import Verdict
from worktidy.core.plan import DeleteBranch, DropEntry, MoveFile, RewriteFile, Step, TrashFiles, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.git import config_files, refs
from worktidy.git.checkouts import worktrees
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.files.elsewhere import TrashToolFolder
from worktidy.system.files import fs, path_identity
from worktidy.system.threads import PoolTasks
from worktidy.trash.store import hiding
from worktidy.trash.store.journal import (
    HIDDEN,
    SIDE_TRASH,
    BranchRecord,
    EntryRecord,
    FilesRecord,
    Move,
    MoveRecord,
    Operation,
    Record,
    RecordedItem,
    RewriteRecord,
    ToolFolderRecord,
    WorktreeRecord,
    digest,
)
from worktidy.trash.store.trash_folder import Store


def prepare(
    store: Store, repository: Repository, operation: Operation, steps: Sequence[Step]
) -> tuple[dict[str, Record], dict[str, str]]:
    """Return each step's record by item id, and the reason for each step that could get none."""
    tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}
    records = {step.id: _record(store, f"{operation.name}-{n}", step) for n, step in enumerate(steps, 1)}
    for step in (step for step in steps if step.is_archive):
        records[step.id].archived = True
    doomed = {HEADS + step.branch for step in steps if isinstance(step, DeleteBranch)}
    for record in records.values():
        if isinstance(record, WorktreeRecord) and record.archived:
            _name_loose_commits(repository, record, tips, doomed)
    note_branches(repository, [record for record in records.values() if isinstance(record, BranchRecord)])
    failures = {}
    with PoolTasks() as tasks:
        needs = {
            step.id: tasks.begin(reachability.needed_by, repository, step.entry, step.facts.tip)
            for step in steps
            if isinstance(step, TrashWorktree)
        }
        tasks.finish()
    for identity, task in needs.items():
        record = records[identity]
        assert isinstance(record, WorktreeRecord)
        record.tip = tips.get(record.ref or "")
        try:
            record.objects = [*task.result(), *filter(None, [record.tip])]
        except (GitError, OSError) as error:
            failures[identity] = f"its commits could not be saved: {error}"
            del records[identity]
    for step in (step for step in steps if step.id in records):
        records[step.id].objects += step.facts.merged_with  # expiry judges it again
        records[step.id].merged_by += step.facts.merged_by
    found = reachability.resolve_objects(
        repository.git, {name for record in records.values() for name in record.objects}
    )
    for record in records.values():
        record.objects = sorted({found[name][0] for name in record.objects if name in found})
    return records, failures


def _name_loose_commits(
    repository: Repository, record: WorktreeRecord, taken: dict[str, str], doomed: set[str]
) -> None:
    """Plan a branch for each of an archive's commits that no ref will hold, and add it to `taken`."""
    folder = "archive-" if f"{HEADS}archive" in taken else "archive/"
    stem = HEADS + folder + (re.sub(r"[^\w-]+", "-", record.item.name).strip("-") or "worktree")
    # A private ref may be an annotated tag, and a branch can only be at a commit.
    commits = (refs.resolve(repository.git, f"{tip}^{{commit}}") for tip in record.loose_tips)
    for tip in dict.fromkeys(filter(None, commits)):
        if doomed.issuperset(refs.refs_containing(repository.git, tip)):
            names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
            name = next(n for n in names if not any(f"{other}/".startswith(f"{n}/") for other in taken))
            taken[name] = record.new_branches[name] = tip


def signature(entry: Path) -> list[tuple[str, fs.Stamp]]:
    """Return a value that changes when git writes in a worktree's entry, but not when the entry moves."""
    files = [*reachability.state_files(entry), *(os.path.join(entry, name) for name in ("index", "reftable"))]
    return sorted((os.path.relpath(file, entry), fs.stamp(file)) for file in files)


def note_late_writes(repository: Repository, record: WorktreeRecord, entry: Path) -> None:
    """Add what git wrote in a worktree between the last look at it and its move to the trash."""
    head = refs.resolve(Git.for_git_dir(entry), "HEAD")
    found = reachability.resolve_objects(repository.git, reachability.needed_by(repository, entry, head))
    new = {oid for oid, _ in found.values()} - {*record.objects}
    record.objects = sorted({*record.objects, *new})
    ref = refs.head_ref(Git.for_git_dir(entry))
    record.item = replace(record.item, branch=ref.removeprefix(HEADS) or None)
    record.tip = head if ref else None
    if new:  # nobody has judged these, so it must not expire
        late = Reason(Why.CHANGED, "git wrote in it while it was being removed")
        record.item = replace(record.item, verdict=Verdict.HAS_WORK, work=(*record.item.work, late))


def _record(store: Store, name: str, step: Step) -> Record:
    facts, item = step.facts, RecordedItem.of(step.item)
    entries = [claim.entry for claim in facts.claims if claim.entry]
    match step:
        case TrashWorktree():
            return WorktreeRecord(
                item=item,
                entries=entries,
                moves=[] if facts.gone else [to_trash(store, step.path, name)],
                # Two levels below .git, its `commondir` still resolves, so git can read it there.
                entry=Move(step.entry, (store.folder / f"entry-{name}",)),
                loose_tips=list(facts.loose_tips),
                targets=list(facts.targets),
                litter=facts.litter,
                sharers=list(step.sharers),
            )
        case DeleteBranch():
            return BranchRecord(item=item, entries=entries, tip=step.tip, targets=list(facts.targets))
        case TrashToolFolder():
            moves = [to_trash(store, step.paths[0], name, may_hide=False)]
            return ToolFolderRecord(item=item, moves=moves, tool=step.tool, worktree=step.worktree)
        case TrashFiles():
            moves = [to_trash(store, path, f"{name}-{index}") for index, path in enumerate(step.paths)]
            return FilesRecord(item=item, entries=entries, moves=moves)
        case MoveFile():
            return MoveRecord(item=item, moves=[Move(step.source, (step.destination,))])
        case RewriteFile():
            moves = [to_trash(store, step.path, f"{name}-0")]
            return RewriteRecord(item=item, moves=moves, replacement=digest(step.content))
        case DropEntry():
            return EntryRecord(item=item, entries=[step.entry])
    raise TypeError(step)


def to_trash(store: Store, path: Path, name: str, *, may_hide: bool = True) -> Move:
    """Plan a move to the repository's own trash or, from another file system, to a side trash."""
    # A side trash inside another worktree would go wherever that one goes.
    entries = store.repository.git_dir / "worktrees"
    around = (
        p
        for p in reversed(path.parents)
        if (entry := worktrees.entry_of(p)) and path_identity.is_same(entry.parent, entries)
    )
    own, side = store.folder / "files", next(around, wrapper_of(path) or path).parent / SIDE_TRASH
    if may_hide and hiding.has_tests(path):
        own, side = store.folder / HIDDEN, side / HIDDEN
        store.make_private(own)
    return Move(path, (own / name, side / name))


def wrapper_of(worktree: Path) -> Path | None:
    """Return the folder that an agent app made round a worktree, such as ~/.codex/worktrees/b2c3."""
    homes = agents.home_worktree_folders()
    is_wrapper = worktree.parent.parent in homes and worktree.parent not in homes
    return worktree.parent if is_wrapper and not os.path.ismount(worktree.parent) else None


def note_branches(repository: Repository, records: Sequence[BranchRecord]) -> bool:
    """Note the reflogs and config that go with these branches. Return whether any of it has changed."""
    if not records:
        return False
    sections = config_files.read_sections(repository)
    logs = refs.read_reflogs(repository, [record.ref for record in records])
    has_changed = False
    for record in records:
        name = record.ref
        reflog = refs.raw_reflog(repository, name) or refs.format_reflog(logs[name])
        config = sections.get(record.item.branch or "", [])
        if not record.objects or (reflog, config) != (record.reflog, record.config):
            logged = (oid for entry in logs[name] for oid in (entry.old, entry.new) if oid.strip("0"))
            record.objects = sorted({*record.objects, record.tip, *logged})
            record.reflog, record.config, has_changed = reflog, config, True
    return has_changed
