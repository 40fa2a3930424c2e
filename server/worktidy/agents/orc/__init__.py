"""orc: tasks with a status, each of which may have a branch and worktrees."""

import contextlib
from dataclasses import replace
from pathlib import Path

from worktidy.agents.orc.matching import Matcher
from worktidy.agents.orc.project import OrcConfig, OrcProject, find_project, projects_file, read_config
from worktidy.agents.orc.tasks import Task, read_tasks, task_unit
from worktidy.agents.paths import real
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Claim, Layout, Litter, Owner, Problem, Records, Stage, Unit
from worktidy.system.textfile import read_bytes

NAME = "orc"
_TERMINAL = ("completed", "closed", "finished", "resolved")
_HOOKS = ".claude/hooks/orc-*"
_AGENT_SETTINGS = ".claude/settings.json"


def _read(layout: Layout) -> Records:
    found = RecordsBuilder(sources=[layout.root / ".orc", projects_file()])
    project = find_project(layout.root)
    if project is None:
        return found.records()
    config = read_config(found, project)
    tasks = _read_store(found, project, config)
    _claim(found, layout, project, config, tasks or {})
    worktrees: dict[Owner, list[Path]] = {}
    for claim in found.claims:
        worktrees.setdefault(claim.owner, []).extend(filter(None, [claim.worktree]))
    for owner, paths in worktrees.items():
        task = Task(owner.unit, None) if tasks is None else tasks.get(owner.unit)
        found.units[owner] = replace(_unit(owner, task, config), noun="task", litter=_litter(found, paths))
    return found.records()


def _read_store(found: RecordsBuilder, project: OrcProject, config: OrcConfig) -> dict[str, Task] | None:
    try:
        if config.remote_store:
            raise config.remote_store
        return read_tasks(found, project)
    except DamagedFile as error:
        found.problems.append(Problem.of(error))
        return None


def _claim(
    found: RecordsBuilder, layout: Layout, project: OrcProject, config: OrcConfig, tasks: dict[str, Task]
) -> None:
    configured = [real(config.folder)] if config.folder else []
    matcher = Matcher(tasks, layout.root, [*project.own_folders, *configured])
    for checkout in layout.checkouts:
        if checkout.entry is None and checkout.path.parent not in project.own_folders:
            continue
        for name in matcher.owners(checkout):
            task, branch = tasks.get(name, Task(name, None)), checkout.branch
            if branch not in task.branches and name not in matcher.ids_in(branch or ""):
                branch = None  # someone switched to a branch of their own
            found.claims.append(Claim(Owner(NAME, name), checkout.path, branch, task.anchor))
    claimed = {(claim.owner.unit, claim.branch) for claim in found.claims}
    found.claims += [
        Claim(Owner(NAME, task.id), None, branch, task.anchor)
        for task in tasks.values()
        for branch in task.branches
        if branch in layout.branches and (task.id, branch) not in claimed
    ]


def _unit(owner: Owner, task: Task | None, config: OrcConfig) -> Unit:
    label = f"task {owner.unit}"
    if task is None:
        return Unit(owner, label, Stage.SILENT, f"orc has no {label}")
    if task.status in _TERMINAL:
        stage, cleans_up = Stage.FINISHED, config.cleanup_on_complete
    elif task.status == "failed":
        stage, cleans_up = Stage.FINISHED if config.cleanup_on_fail else Stage.FAILED, config.cleanup_on_fail
    else:
        stage, cleans_up = Stage.UNFINISHED, False
    verb = "has" if task.status == "failed" else "is"
    target = task.target_branch or config.target_branch
    return Unit(
        owner,
        label,
        stage,
        f"{label} {verb} {task.status}" if task.status else f"the status of {label} cannot be read",
        task.anchor,
        executor_pid=task.pid if task.pid or task.status == "running" else None,
        target_branch=None if target in task.branches else target,
        cleans_up_when_finished=cleans_up,
    )


def _litter(found: RecordsBuilder, worktrees: list[Path]) -> Litter:
    """orc writes its hook into the agent's settings. A settings file without that hook is someone's work."""
    files = [worktree / _AGENT_SETTINGS for worktree in worktrees]
    found.sources += files
    with contextlib.suppress(DamagedFile):
        if all(b"orc-worktree-isolation" in (read_bytes(file) or b"") for file in files):
            return Litter((_HOOKS, _AGENT_SETTINGS), (_AGENT_SETTINGS,))
    return Litter((_HOOKS,))


def _worktree_folders(root: Path) -> list[Path]:
    project = find_project(root)
    return project.own_folders if project else []


TOOL = AgentTool(
    NAME,
    _read,
    noun="task",
    worktree_folders=_worktree_folders,
    watched=(".orc/*.yaml", ".orc/orc.db", ".orc/orc.db-wal", ".orc/tasks/**"),
    unit_name=task_unit,
)
