"""Adds to a plan the folders that tools keep elsewhere for its worktrees, and for those deleted earlier."""

import contextlib
import functools
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.errors import DamagedFile
from worktidy.core.facts import Facts, Scan, item_id
from worktidy.core.hints import Note
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts import index
from worktidy.git.runner import Git, GitError
from worktidy.scan.files.elsewhere import ROWS, Row, TrashToolFolder, use_of
from worktidy.scan.usage import dependents
from worktidy.system.files import fs, path_identity
from worktidy.trash.remove import recording
from worktidy.trash.store.journal import State, WorktreeRecord
from worktidy.trash.store.trash_folder import Store


class _Worktree(Value):
    name: str
    needs: frozenset[str] = frozenset()  # its id, if it has yet to go


def add_to(plan: Plan, scan: Scan, store: Store) -> Plan:
    """Return the plan with a step for each such folder. One that is in use or unreadable is only named."""
    going = dict(_deleted_worktrees(scan, store))
    removals = plan.worktree_steps
    going |= {step.path: _Worktree(step.item.name, frozenset([step.id])) for step in removals}
    # A worktree may lie inside another checkout, and a project belongs to the innermost.
    checkouts = {scan.root, *going, *(facts.path for facts in scan.checkouts if facts.path)}
    gits = [store.repository.git, *(Git.for_git_dir(step.entry, step.path) for step in removals)]

    @functools.cache
    def python_projects() -> list[Path]:
        folders = {"", *(folder for git in gits for folder in _with_pyproject(git))}
        return [worktree / folder for worktree in going for folder in folders]

    @functools.cache
    def needed_places() -> list[tuple[str, str]]:
        staying = (facts for facts in scan.facts if facts.path not in going)
        return dependents.places_needed_by(staying, scan.facts)

    def link_into(folder: Path) -> Reason | None:
        real = path_identity.canonical(folder)
        return next((Reason(Why.NEEDED, why) for to, why in needed_places() if fs.is_inside(to, real)), None)

    steps, kept, notes = list(plan.steps), list(plan.kept), list(plan.notes)
    found = [(row, folder) for row in ROWS.values() for folder in row.folders()] if going else []
    for row, folder in found:
        try:
            project = row.project_of(folder, python_projects)
            worktree = project and path_identity.innermost(project, checkouts)
            if worktree is None or worktree not in going or fs.is_inside(folder, worktree):
                continue
            step = _step(row, folder, worktree, going[worktree])
            if reason := use_of(step, {each.pid for each in plan.to_stop}) or link_into(folder):
                kept.append(step.stopped_by(reason))
            else:
                steps.append(step)
        except DamagedFile as error:
            said = f"a folder of {row.tool.name}'s stays, since its record is unreadable: {error}"
            notes.append(Note(said))
    return replace(plan, steps=tuple(steps), kept=tuple(kept), notes=tuple(notes))


def _deleted_worktrees(scan: Scan, store: Store) -> Iterator[tuple[Path, _Worktree]]:
    """Yield the worktrees that git or the trash still knows, and whose folders are gone."""
    names = {
        record.item.path: record.item.name
        for operation in store.operations()
        for record in operation.records
        if isinstance(record, WorktreeRecord) and record.state is not State.RESTORED
        if not store.belongs_to_original(operation, record)
    }
    for facts in scan.of_kind(Kind.WORKTREE):
        names[facts.path] = facts.name
        if facts.protections or facts.uses:
            del names[facts.path]
    homes = agents.home_worktree_folders()
    for path in filter(None, names):
        outermost = recording.wrapper_of(path, homes) or path
        # Where the folder above is missing too, a disk may only be unmounted.
        if not os.path.lexists(path) and os.path.isdir(outermost.parent):
            yield path, _Worktree(names[path])


def _with_pyproject(git: Git) -> list[str]:
    with contextlib.suppress(GitError):
        names = map(posixpath.split, index.tracked(git))
        return [folder for folder, file in names if file == "pyproject.toml"]
    return []


def _step(row: Row, folder: Path, path: Path, worktree: _Worktree) -> TrashToolFolder:
    facts = Facts(item_id(Kind.FOLDER, folder), Kind.FOLDER, f"{worktree.name}/{folder.name}", folder)
    whose = worktree.name if worktree.needs else f"{worktree.name}, which is gone"
    why = (Reason(Why.REBUILDABLE, f"{row.tool.name} keeps it for {whose}"),)
    item = Item(facts.id, facts.kind, facts.name, Verdict.SAFE, why, folder)
    return TrashToolFolder(facts, item, worktree.needs, (folder,), row.tool.name, path)
