"""orc: tasks with a status, each of which may have a branch and worktrees.

A task comes from the project's database in the home folder, or else the one in the repository, or else from
YAML. Besides the repository's target, its work may be merged into the first that is set of: its own
target_branch, its workflow's, its initiative's branch_base, the enabled staging branch, and
completion.target_branch.
"""

from pathlib import Path
from typing import Any

from worktidy.agents import app_files
from worktidy.agents.orc.project import OrcConfig, OrcProject, find_project, projects_file, read_config
from worktidy.agents.orc.tasks import Matcher, Task, read_tasks, task_unit
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import value_at
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Claim, Litter, Owner, Problem, RepositoryLayout, Unit, UnitStatus
from worktidy.system.files import path_identity

_NAME = "orc"
_FINISHED_STATUSES = ("completed", "closed", "finished", "resolved")

_HOOKS = ".claude/hooks/orc-*"
_EARLY_HOOK = ".claude/hooks/worktree-isolation.py"
_SETTINGS = ".claude/settings.json"
_SERVERS = ".mcp.json"


def _read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    found.sources += [layout.root / ".orc", projects_file()]
    project = find_project(layout.root)
    if project is None:
        return
    config = read_config(found, project)
    try:
        tasks = read_tasks(found, project, config)
    except DamagedFile as error:
        found.problems.append(Problem.from_error(error))
        tasks = None
    _claim_items(found, layout, project, config, tasks or {})
    for owner in (claim.owner for claim in found.claims):
        task = Task(owner.unit, None) if tasks is None else tasks.get(owner.unit)
        found.units[owner] = _unit(owner, task, config)


def _claim_items(
    found: RecordsBuilder,
    layout: RepositoryLayout,
    project: OrcProject,
    config: OrcConfig,
    tasks: dict[str, Task],
) -> None:
    configured = [path_identity.real(config.folder)] if config.folder else []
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
            litter = _litter(found, layout.root, checkout.path)
            found.claims.append(Claim(Owner(_NAME, name), checkout.path, branch, task.anchor, litter=litter))
    claimed = {(claim.owner.unit, claim.branch) for claim in found.claims}
    found.claims += [
        Claim(Owner(_NAME, task.id), None, branch, task.anchor)
        for task in tasks.values()
        for branch in task.branches
        if branch in layout.branches and (task.id, branch) not in claimed
    ]


def _forgotten_task(owner: Owner) -> Unit:
    return Unit(owner, f"task {owner.unit}", UnitStatus.SILENT, f"orc has no task {owner.unit}", noun="task")


def _unit(owner: Owner, task: Task | None, config: OrcConfig) -> Unit:
    label = f"task {owner.unit}"
    if task is None:
        return _forgotten_task(owner)
    if task.status in _FINISHED_STATUSES:
        stage, cleans_up = UnitStatus.FINISHED, config.cleanup_on_complete
    elif task.status == "failed" and config.cleanup_on_fail:
        stage, cleans_up = UnitStatus.FINISHED, True
    else:
        stage, cleans_up = UnitStatus.FAILED if task.status == "failed" else UnitStatus.UNFINISHED, False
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
        noun="task",
    )


def _litter(found: RecordsBuilder, root: Path, worktree: Path) -> Litter:
    """Return the files that orc wrote into a worktree. One with other content is someone's work."""
    found.sources += [worktree / _SETTINGS, worktree / _SERVERS, root / _SERVERS]
    settings = app_files.read_or_empty(worktree / _SETTINGS)
    hooks = [_HOOKS, _EARLY_HOOK] if b"/worktree-isolation.py" in settings else [_HOOKS]
    rewritten = [_SETTINGS] if b"worktree-isolation" in settings else []
    if _adds_only_playwright(worktree / _SERVERS, root / _SERVERS):
        rewritten.append(_SERVERS)
    return Litter((*hooks, *rewritten), tuple(rewritten))


def _adds_only_playwright(file: Path, original: Path) -> bool:
    """Say whether a `.mcp.json` is orc's: copies of the project's servers, and a browser for the task."""
    servers = _servers(file)
    if servers is None:
        return False
    known = _servers(original)
    return all(
        isinstance(fields, dict)
        and all(value == value_at(known, name, key) for key, value in fields.items() if value)
        for name, fields in servers.items()
        if name != "playwright"
    )


def _servers(file: Path) -> dict[str, Any] | None:
    servers = app_files.read_json_or_empty(file).get("mcpServers")
    return servers if isinstance(servers, dict) else None


def _unit_for_branch(task: str, branch: str) -> Unit | None:
    """Return a forgotten task's unit, if the branch is named after it. A known task names its branch."""
    is_own = task in Matcher({}, Path(), ()).ids_in(branch)
    return _forgotten_task(Owner(_NAME, task)) if is_own else None


def _worktree_folders(root: Path) -> list[Path]:
    project = find_project(root)
    return project.own_folders if project else []


TOOL = AgentTool(
    _NAME,
    _read,
    noun="task",
    worktree_folders=_worktree_folders,
    watched=(".orc/*.yaml", ".orc/orc.db", ".orc/orc.db-wal", ".orc/tasks/**"),
    unit_for_branch=_unit_for_branch,
    unit_name=task_unit,
)
