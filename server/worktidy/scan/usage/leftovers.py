"""Finds leftover processes: those that an agent which has ended left running in a finished worktree."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, Scan
from worktidy.core.judge import remove_hint
from worktidy.core.model import Kind, LeftoverProcess, Owner, Unit, UnitStatus
from worktidy.core.reasons import Reason, Why
from worktidy.scan.usage.in_use import uses_of_unlisted
from worktidy.system import processes
from worktidy.system.files import folder_users, fs

_USUAL_PARENTS = (".worktrees", "worktrees")  # in the main checkout


def add_to(facts: Facts, units: Mapping[Owner, Unit]) -> Facts:
    """Return an examined worktree's facts with its leftover processes, if nothing else holds it."""
    if facts.kind is not Kind.WORKTREE or facts.path is None or not all(use.pids for use in facts.uses):
        return facts
    pids = {pid for use in facts.uses for pid in use.pids}
    if facts.gone:
        pids.update(pid for pid, at in _displaced_processes().items() if fs.is_inside(at, facts.path))
    ending = pids and _how_it_ended(facts, units)
    if not (ending and (found := _find(pids, facts.path, facts.path))):
        return facts
    noun = "server" if any(each.is_server for each in found) else "process"
    names = wording.short_list([each.label for each in found])
    facts, held = replace(facts, leftovers=found), f"held by a leftover {noun}: {names}"
    if not facts.uses:  # a process that only stands in a deleted folder does not keep git's entry for it
        return replace(facts, remarks=(*facts.remarks, Reason(Why.LEFTOVER_PROCESS, held)))
    reason = Reason(Why.LEFTOVER_PROCESS, f"{ending}; {held}")
    return replace(facts, uses=(Obstacle(reason, remove_hint(facts, force=bool(facts.work))),))


def _how_it_ended(facts: Facts, units: Mapping[Owner, Unit]) -> str | None:
    """Return the word for how the work in a worktree ended, or None if it must stay anyway."""
    if facts.protections or facts.dependents or facts.only_when_named or facts.left_unsaved:
        return None
    if facts.gone:
        return "deleted"
    stages = {units[owner].stage for owner in facts.owners} - {UnitStatus.SILENT}
    if stages - {UnitStatus.FINISHED} or (facts.pull_request and facts.pull_request.is_open):
        return None
    return "merged" if facts.merged and facts.made_commits else "finished" if stages else None


def of_removed_worktrees(
    scan: Scan,
    busy: Mapping[Path, str],
    is_in_trash: Callable[[str], bool],
    former_places: Callable[[], Mapping[Path, Path]],
) -> Iterator[LeftoverProcess]:
    """Yield the leftover processes of the worktrees that git no longer lists.

    `former_places` maps each place of a removed worktree, in the trash or not, to the path that it had.
    """
    displaced = _displaced_processes(is_in_trash)
    if not displaced:
        return
    listed = {facts.path for facts in scan.facts if facts.entry}
    known = {facts.path: facts.path for facts in scan.facts if facts.gone and facts.path}
    known.update(former_places())
    by_folder: dict[Path, set[int]] = defaultdict(set)
    for pid, at in displaced.items():
        folder = next((each for each in (at, *at.parents) if each in known), None)
        folder = folder or _deleted_worktree(at, scan.root)
        if folder and folder not in listed and (is_in_trash(str(folder)) or not os.path.lexists(folder)):
            by_folder[folder].add(pid)
    others = folder_users.processes_in(by_folder)
    for folder, pids in by_folder.items():
        path = known.get(folder, folder)
        if not uses_of_unlisted(scan.root, path, None, busy):
            yield from _find({*pids, *others.get(folder, ())}, folder, path)


def _displaced_processes(is_in_trash: Callable[[str], bool] = lambda folder: False) -> dict[int, Path]:
    """Return, by pid, the working folders that have been deleted or lie in the trash."""
    return {
        pid: Path(folder.removesuffix(processes.DELETED))
        for pid, folder in processes.working_folders().items()
        if is_in_trash(folder) or processes.is_deleted(folder)
    }


def _deleted_worktree(inside: Path, root: Path) -> Path | None:
    """Return the folder around a path that lies where only this repository's worktrees are made."""
    parents = {*agents.worktree_folders(root), *(root / name for name in _USUAL_PARENTS)}
    homes = agents.home_worktree_folders()
    for folder in (inside, *inside.parents):
        is_named_after_it = root.name in (folder.name, folder.parent.name) and folder.parent.parent in homes
        if folder.parent in parents or is_named_after_it:
            return folder
    return None


def _find(pids: Collection[int], folder: Path, worktree: Path) -> tuple[LeftoverProcess, ...]:
    """Return the processes if they may all be stopped, and no file in the folder has changed lately."""
    from worktidy.system.processes import orphans  # it imports psutil

    found, since = orphans.find(pids, folder, worktree), time.time() - orphans.QUIET_SECONDS
    times = (fs.modified_at(file.path) or 0 for file in fs.files_under(folder) if file.name != ".git")
    return found if found and not any(each > since for each in times) else ()
