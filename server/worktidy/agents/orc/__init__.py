"""orc: tasks with a status, each of which may have a branch and worktrees.

A task comes from the project's database in the home folder, or else the one in the repository, or else from
YAML. Besides the repository's target, its work may be merged into the first that is set of: its own
target_branch, its workflow's, its initiative's branch_base, the enabled staging branch, and
completion.target_branch.
"""

import functools
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.orc import store
from worktidy.agents.orc.store import Config, Task
from worktidy.agents.structured import value_at
from worktidy.agents.tool import AgentTool, Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, Claim, Json, Litter, Owner, Problem, Unit, UnitStatus
from worktidy.core.wording import printable
from worktidy.system.files import fs, path_identity

log = logging.getLogger(__name__)

_NAME = "orc"
_FINISHED_STATUSES = ("completed", "closed", "finished", "resolved")
_USUAL_ID = r"TASK(-[A-Z][A-Z0-9]{0,15})?-[0-9]{3,}"
_MOST_WORDS_IN_AN_ID = 5

_HOOKS = ".claude/hooks/orc-*"
_EARLY_HOOK = ".claude/hooks/worktree-isolation.py"
_SETTINGS = ".claude/settings.json"
_SERVERS = ".mcp.json"


def _read(reading: Reading) -> None:
    reading.sources += [reading.root / ".orc", paths.home(store.PROJECTS_FILE)]
    if not (project := store.find_project(reading.root)):
        return
    config = store.read_config(reading, project)
    try:
        tasks = store.read_tasks(reading, project, config)
    except DamagedFile as error:
        reading.problems.append(Problem.from_error(error))
        tasks = None
    _claim_items(reading, project.own_folders, config, tasks or {})
    for owner in (claim.owner for claim in reading.claims):
        task = Task(owner.unit, None) if tasks is None else tasks.get(owner.unit)
        reading.units[owner] = _unit(task, config) if task else _forgotten_task(owner.unit)


def _claim_items(reading: Reading, own_folders: list[Path], config: Config, tasks: dict[str, Task]) -> None:
    chosen = paths.recorded_path(config["worktree.dir"], reading.root)
    folders = [*own_folders, path_identity.real(chosen)] if chosen else own_folders
    matcher = Matcher(tasks, reading.root, folders)
    for checkout in reading.layout.checkouts:
        path, names = checkout.path, checkout.branch_names
        if checkout.entry is None and path.parent not in own_folders:
            continue
        for task in (tasks.get(name, Task(name, None)) for name in matcher.owners(checkout)):
            is_own = any(name in task.branches or task.id in _ids_in(name, tasks) for name in names)
            branch = checkout.branch if is_own else None  # someone may have switched to their own
            claim = Claim(Owner(_NAME, task.id), path, branch, task.anchor, litter=_litter(reading, path))
            reading.claims.append(claim)
    claimed = {(claim.owner.unit, claim.branch) for claim in reading.claims}
    reading.claims += [
        Claim(Owner(_NAME, task.id), None, branch, task.anchor)
        for task in tasks.values()
        for branch in task.branches
        if branch in reading.layout.branches and (task.id, branch) not in claimed
    ]


class Matcher:
    """Finds a worktree's tasks: by stored path and by branch, or else by an id in its name."""

    def __init__(self, tasks: Mapping[str, Task], root: Path, folders: Collection[Path]) -> None:
        self._tasks = tasks
        self._folders = folders
        self._by_path: dict[Path, list[str]] = defaultdict(list)
        self._by_branch: dict[str, list[str]] = defaultdict(list)
        self._by_folder_name: dict[str, list[str]] = defaultdict(list)
        for task in tasks.values():
            if path := paths.recorded_worktree(task.stored_path, root):
                self._by_path[path_identity.real(path)].append(task.id)
            for branch in task.branches:
                self._by_branch[branch].append(task.id)
                self._by_folder_name[branch.replace("/", "-")].append(task.id)

    def owners(self, checkout: Checkout) -> list[str]:
        """Return the ids of a worktree's tasks, even of those that orc has forgotten."""
        path = checkout.path
        ids = self._by_path[path] + [task for name in checkout.branch_names for task in self._by_branch[name]]
        if any(fs.is_inside(path.parent, folder) for folder in self._folders):
            ids += self._by_folder_name[path.name]
            if not ids:
                ids += _ids_in(path.name, self._tasks)
                for task in filter(self._tasks.get, ids):
                    _warn_once(task, path)
        return list(dict.fromkeys(ids))


def _ids_in(name: str, known_ids: Container[str]) -> Iterator[str]:
    """Yield the ids that a name holds as whole words, so that TASK-002 is not found in TASK-0021."""
    name = name.upper()
    words = list(re.finditer(r"[^\W_]+", name))
    for index, first in enumerate(words):
        runs = [name[first.start() : last.end()] for last in words[index : index + _MOST_WORDS_IN_AN_ID]]
        known = [run for run in runs if run in known_ids]
        fitting = known or [run for run in runs if re.fullmatch(_USUAL_ID, run)]
        yield from fitting[-1:]


@functools.cache
def _warn_once(task: str, path: Path) -> None:
    message = f"no stored path or branch of {task} leads to {path}; it was matched by the id in its name"
    log.warning("%s", printable(message))


def _forgotten_task(name: str) -> Unit:
    return Unit(Owner(_NAME, name), f"task {name}", UnitStatus.SILENT, f"orc has no task {name}", noun="task")


def _unit(task: Task, config: Config) -> Unit:
    label, verb = f"task {task.id}", "has" if task.status == "failed" else "is"
    stage, cleans_up = UnitStatus.UNFINISHED, False
    if task.status in _FINISHED_STATUSES:
        stage, cleans_up = UnitStatus.FINISHED, config["worktree.cleanup_on_complete"]
    elif task.status == "failed":
        cleans_up = config["worktree.cleanup_on_fail"]
        stage = UnitStatus.FINISHED if cleans_up else UnitStatus.FAILED
    staging = config["developer.staging_enabled"] and paths.branch_name(config["developer.staging_branch"])
    target = task.target_branch or staging or paths.branch_name(config["completion.target_branch"])
    return Unit(
        Owner(_NAME, task.id),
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


def _litter(reading: Reading, worktree: Path) -> Litter:
    """Return the files that orc wrote into a worktree. One with other content is someone's work."""
    reading.sources.append(worktree / _SETTINGS)
    settings = app_files.read_or_empty(worktree / _SETTINGS).source
    hooks = [_HOOKS, _EARLY_HOOK] if "/worktree-isolation.py" in settings else [_HOOKS]
    rewritten = [_SETTINGS] if "worktree-isolation" in settings else []
    if _adds_only_playwright(reading.json(worktree / _SERVERS), reading.json(reading.root / _SERVERS)):
        rewritten.append(_SERVERS)
    return Litter((*hooks, *rewritten), tuple(rewritten))


def _adds_only_playwright(copy: Json, original: Json) -> bool:
    """Say whether a `.mcp.json` is orc's: copies of the project's servers, and a browser for the task."""
    servers, known = copy.get("mcpServers"), original.get("mcpServers")
    return isinstance(servers, dict) and all(
        isinstance(fields, dict)
        and all(value == value_at(known, name, key) for key, value in fields.items() if value)
        for name, fields in servers.items()
        if name != "playwright"
    )


TOOL = AgentTool(
    _NAME,
    _read,
    noun="task",
    worktree_folders=lambda root: project.own_folders if (project := store.find_project(root)) else (),
    watched=(".orc/*.yaml", ".orc/orc.db", ".orc/orc.db-wal", ".orc/tasks/**"),
    # A task that orc still knows names its branch itself.
    unit_for_branch=lambda task, branch: _forgotten_task(task) if task in _ids_in(branch, ()) else None,
    unit_name=store.task_unit,
)
