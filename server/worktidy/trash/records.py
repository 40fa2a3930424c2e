"""Writes down, before anything moves, where each item will go and all that its return will need."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from worktidy.core.model import Kind, Verdict
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_config, objects, refs, worktrees
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.examiner import workers
from worktidy.system import fs
from worktidy.trash.journal import SIDE_TRASH, Move, Operation, Record, digest
from worktidy.trash.store import Store


def prepare(
    store: Store, operation: Operation, steps: Sequence[Step]
) -> tuple[dict[str, Record], dict[str, str]]:
    """The records by item id, and why the other items have none."""
    repository = store.repository
    tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}
    records = {}
    for number, step in enumerate(steps, 1):
        record = records[step.item.id] = _record(store, f"{operation.name}-{number}", step)
        record.tip = step.facts.tip if step.item.kind is Kind.BRANCH else tips.get(record.ref or "")
    note_branches(repository, [record for record in records.values() if record.item.kind is Kind.BRANCH])
    failures = {}
    with ThreadPoolExecutor(workers()) as pool:
        needs = {
            step.item.id: pool.submit(objects.needed_by, repository, step.facts.entry, step.facts.tip)
            for step in steps
            if step.facts.entry
        }
    for identity, future in needs.items():
        try:
            records[identity].objects = [*future.result(), *filter(None, [records[identity].tip])]
        except (GitError, OSError) as error:
            failures[identity] = f"its commits could not be saved: {error}"
            del records[identity]
    for step in (step for step in steps if step.item.id in records):
        records[step.item.id].objects += step.facts.merged_with  # the second look needs them
    found = objects.identify(repository.git, {name for record in records.values() for name in record.objects})
    for record in records.values():
        record.objects = sorted({found[name][0] for name in record.objects if name in found})
    return records, failures


def signature(entry: Path) -> list[tuple[str, fs.Stamp]]:
    """Changes when git writes in a worktree's entry, and not when the entry is moved."""
    files = [*objects.state_files(entry), *(os.path.join(entry, name) for name in ("index", "reftable"))]
    return sorted((os.path.relpath(file, entry), fs.stamp(file)) for file in files)


def note_late_writes(repository: Repository, record: Record, entry: Path) -> None:
    """Add what git wrote in a worktree between the last look at it and its move to the trash."""
    head = repository.git_for(entry).text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)) or None
    found = objects.identify(repository.git, objects.needed_by(repository, entry, head))
    new = {oid for oid, _ in found.values()} - {*record.objects}
    record.objects = sorted({*record.objects, *new})
    ref = repository.git_for(entry).text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
    record.item = replace(record.item, branch=ref.removeprefix(HEADS) or None)
    record.tip = head if ref else None
    if new:  # nobody has judged these, so it must not expire
        late = Reason(Why.CHANGED, "git wrote in it while it was being removed")
        record.item = replace(record.item, verdict=Verdict.HAS_WORK, work=(*record.item.work, late))


def _record(store: Store, name: str, step: Step) -> Record:
    facts = step.facts
    record = Record(step.item, entries=[claim.entry for claim in facts.claims if claim.entry])
    record.targets = list(facts.targets)
    if state := facts.state:
        record.entries = list(state.entries)
        record.relocated = state.destination is not None
        record.replacement = None if state.replacement is None else digest(state.replacement)
        record.moves = [
            Move(path, (state.destination,))
            if state.destination
            else _to_trash(store, path, f"{name}-{index}")
            for index, path in enumerate(state.paths)
        ]
    elif facts.path:
        record.moves = [] if facts.gone else [_to_trash(store, facts.path, name)]
        # Two levels below .git, its `commondir` still resolves, so git can read it there.
        record.entry = Move(facts.entry, (store.folder / f"entry-{name}",)) if facts.entry else None
        record.loose_tips = list(facts.loose_tips)
        record.litter = facts.litter
    return record


def _to_trash(store: Store, path: Path, name: str) -> Move:
    # A side trash inside another worktree would go wherever that one goes.
    entries = store.repository.git_dir / "worktrees"
    around = (
        p for p in reversed(path.parents) if (entry := worktrees.entry_of(p)) and entry.parent == entries
    )
    return Move(path, (store.folder / "files" / name, next(around, path).parent / SIDE_TRASH / name))


def note_branches(repository: Repository, records: Sequence[Record]) -> bool:
    """Note the reflogs and config that go with these branches. Returns whether any of it is news."""
    if not records:
        return False
    sections = branch_config.read_sections(repository)
    logs = refs.read_reflogs(repository, [record.ref or "" for record in records])
    is_news = False
    for record in records:
        name = record.ref or ""
        reflog = refs.raw_reflog(repository, name) or refs.format_reflog(logs[name])
        config = sections.get(record.item.branch or "", [])
        if not record.objects or (reflog, config) != (record.reflog, record.config):
            logged = (oid for entry in logs[name] for oid in (entry.old, entry.new) if oid.strip("0"))
            record.objects = sorted({*record.objects, *filter(None, [record.tip]), *logged})
            record.reflog, record.config, is_news = reflog, config, True
    return is_news
