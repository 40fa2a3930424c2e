"""orc: tasks with a status, each of which may have a branch and worktrees.

A task comes from the project's database in the home folder, or else the one in the repository, or else from
YAML. Besides the repository's target, its work may be merged into the first that is set of: its own
target_branch, its workflow's, its initiative's branch_base, the enabled staging branch, and
completion.target_branch.
"""

from dataclasses import replace
from pathlib import Path

from worktidy.agents.orc import litter
from worktidy.agents.orc.matching import Matcher
from worktidy.agents.orc.project import OrcConfig, OrcProject, find_project, projects_file, read_config
from worktidy.agents.orc.tasks import Task, read_tasks, task_unit
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Claim, Layout, Owner, Problem, Records, Stage, Unit
from worktidy.system import spelling

NAME = "orc"
_TERMINAL = ("completed", "closed", "finished", "resolved")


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
        own_files = litter.of(found, layout.root, paths)
        found.units[owner] = replace(_unit(owner, task, config), noun="task", litter=own_files)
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
    configured = [spelling.real(config.folder)] if config.folder else []
    matcher = Matcher(tasks, layout.root, [*project.own_folders, *configured])
    for checkout in layout.checkouts:
        if checkout.entry is None and checkout.path.parent not in project.own_folders:
            continue
        for name in matcher.owners(checkout):
            task, branch = tasks.get(name, Task(name, None)), checkout.branch
            if not any(
                each in task.branches or name in matcher.ids_in(each) for each in checkout.branch_names
            ):
                branch = None  # someone switched to a branch of their own
            found.claims.append(Claim(Owner(NAME, name), checkout.path, branch, task.anchor))
    claimed = {(claim.owner.unit, claim.branch) for claim in found.claims}
    found.claims += [
        Claim(Owner(NAME, task.id), None, branch, task.anchor)
        for task in tasks.values()
        for branch in task.branches
        if branch in layout.branches and (task.id, branch) not in claimed
    ]


def _unknown(owner: Owner) -> Unit:
    return Unit(owner, f"task {owner.unit}", Stage.SILENT, f"orc has no task {owner.unit}")


def _unit(owner: Owner, task: Task | None, config: OrcConfig) -> Unit:
    label = f"task {owner.unit}"
    if task is None:
        return _unknown(owner)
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
        title=task.title,
    )


def _left_branch(task: str, branch: str) -> Unit | None:
    """For a task that orc has forgotten. Any other names its branch itself."""
    is_own = task in Matcher({}, Path(), ()).ids_in(branch)
    return replace(_unknown(Owner(NAME, task)), noun="task") if is_own else None


def _worktree_folders(root: Path) -> list[Path]:
    project = find_project(root)
    return project.own_folders if project else []


TOOL = AgentTool(
    NAME,
    _read,
    noun="task",
    worktree_folders=_worktree_folders,
    watched=(".orc/*.yaml", ".orc/orc.db", ".orc/orc.db-wal", ".orc/tasks/**"),
    left_branch=_left_branch,
    unit_name=task_unit,
)
