"""Reads orc's tasks from its database or its older YAML files, and matches them to worktrees."""

import functools
import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.agents import databases
from worktidy.agents.databases import Row, Table
from worktidy.agents.orc.project import OrcConfig, OrcProject
from worktidy.agents.paths import branch_name, list_folder, recorded_worktree
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import Scalar, value_at, yaml_mapping
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Anchor, Checkout
from worktidy.core.value import Value
from worktidy.core.wording import printable
from worktidy.system.files import fs, path_identity
from worktidy.system.files.textfile import Document

if TYPE_CHECKING:
    from sqlite3 import Connection

log = logging.getLogger(__name__)

# A task with no target branch of its own inherits one, in this order.
_INHERITED_TARGETS = (
    ("workflow_id", "workflows", "target_branch"),
    ("initiative_id", "initiatives", "branch_base"),
)
_TASKS = Table(
    "tasks",
    "id status",
    "title branch branch_name target_branch worktree_path executor_pid workflow_id initiative_id",
)
_USUAL_ID = re.compile(r"TASK(-[A-Z][A-Z0-9]{0,15})?-[0-9]{3,}")
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS_IN_AN_ID = 5


class Task(Value):
    id: str
    status: str | None  # None if its record cannot be read
    branches: tuple[str, ...] = ()
    stored_path: str = ""
    target_branch: str | None = None
    pid: int = 0
    anchor: Anchor | None = None
    title: str | None = None


def task_unit(text: str) -> str:
    """Normalise a task's id: task-007 and 7 become TASK-007."""
    name = text.strip().upper()
    if not name:
        raise BadInput("the task id is empty: give one such as TASK-007")
    return f"TASK-{name.zfill(3)}" if re.fullmatch("[0-9]+", name) else name


def read_tasks(found: RecordsBuilder, project: OrcProject, config: OrcConfig) -> dict[str, Task]:
    """Return the tasks by id. Raises DamagedFile if the database or the folder cannot be read."""
    if config.unsupported_store:
        raise config.unsupported_store
    found.sources += [file for path in project.databases for file in databases.with_wal(path)]
    tasks = {}
    if path := next((path for path in project.databases if os.path.lexists(path)), None):
        rows = databases.read(path, _task_rows, "orc's database", may_lock=True)
        tasks = {task.id: task for task in (_task(row) for row in rows if row["id"].strip())}

    folder = project.root / ".orc" / "tasks"
    found.sources.append(folder)
    for entry in list_folder(folder):
        # Files that the move to a database left behind are out of date.
        is_new = entry.name.strip() and task_unit(entry.name) not in tasks
        if is_new and (task := _read_task_folder(found, Path(entry.path))):
            tasks.setdefault(task.id, task)
    return tasks


def _task_rows(connection: "Connection") -> list[Row]:
    tasks = databases.rows(connection, _TASKS)
    if tasks is None:
        raise OSError("it has no table of tasks")
    for link, table, column in _INHERITED_TARGETS:
        rows = databases.rows(connection, Table(table, f"id {column}")) or ()
        targets = {row["id"]: row[column] for row in rows if row["id"]}
        for task in tasks:
            inherited = targets.get(task.get(link, ""), "")
            task["target_branch"] = task.get("target_branch", "").strip() or inherited
    return tasks


def _read_task_folder(found: RecordsBuilder, folder: Path) -> Task | None:
    problems_before = len(found.problems)
    task = found.read(folder / "task.yaml", _parse_task)
    pid = found.read(folder / "state.yaml", _parse_pid) if task else None
    if len(found.problems) > problems_before:
        return replace(task, status=None) if task else Task(task_unit(folder.name), None)
    return replace(task, pid=pid or 0) if task else None


def _parse_task(document: Document) -> Task:
    fields = {key: value for key, value in yaml_mapping(document).items() if isinstance(value, Scalar)}
    status = fields.get("status")
    if status is None or not status.strip():
        raise DamagedFile(document.path, "it has no status", 1)
    name = fields.get("id", "").strip() or document.path.parent.name
    return replace(_task({**fields, "id": name}), anchor=Anchor(document.path, status.line))


def _parse_pid(document: Document) -> int:
    return _pid(value_at(yaml_mapping(document), "execution", "pid"))


def _task(fields: Mapping[str, str]) -> Task:
    branches = (branch_name(fields.get(key, "")) for key in ("branch", "branch_name"))
    return Task(
        id=task_unit(fields["id"]),
        status=fields["status"].strip().lower(),
        branches=tuple(dict.fromkeys(filter(None, branches))),
        stored_path=str(fields.get("worktree_path", "")),
        target_branch=branch_name(fields.get("target_branch", "")),
        pid=_pid(fields.get("executor_pid")),
        title=str(fields.get("title", "")) or None,
    )


def _pid(value: object) -> int:
    match = re.fullmatch(r"\s*([0-9]{1,9})(\.0)?\s*", value) if isinstance(value, str) else None
    return int(match[1]) if match else 0


class Matcher:
    """Finds a worktree's tasks: by stored path and by branch, or else by an id in its name."""

    def __init__(self, tasks: Mapping[str, Task], root: Path, folders: Collection[Path]) -> None:
        self._tasks = tasks
        self._folders = folders
        self._by_path: dict[Path, list[str]] = defaultdict(list)
        self._by_branch: dict[str, list[str]] = defaultdict(list)
        self._by_folder_name: dict[str, list[str]] = defaultdict(list)
        for task in tasks.values():
            if path := recorded_worktree(task.stored_path, root):
                self._by_path[path_identity.real(path)].append(task.id)
            for branch in task.branches:
                self._by_branch[branch].append(task.id)
                self._by_folder_name[branch.replace("/", "-")].append(task.id)

    def owners(self, checkout: Checkout) -> list[str]:
        """Return the ids of a worktree's tasks, even of those that orc has forgotten."""
        is_in_orcs_folder = any(fs.is_inside(checkout.path.parent, folder) for folder in self._folders)
        recorded = list(self._by_path.get(checkout.path, ()))
        recorded += (task for name in checkout.branch_names for task in self._by_branch.get(name, ()))
        if is_in_orcs_folder:
            recorded += self._by_folder_name.get(checkout.path.name, ())
        if recorded or not is_in_orcs_folder:
            return list(dict.fromkeys(recorded))
        named = list(dict.fromkeys(self.ids_in(checkout.path.name)))
        for task in named:
            if task in self._tasks:
                _warn_once(task, checkout.path)
        return named

    def ids_in(self, name: str) -> Iterator[str]:
        """Yield the ids that a name holds as whole words, so that TASK-002 is not found in TASK-0021."""
        name = name.upper()
        words = list(_WORD.finditer(name))
        for index, first in enumerate(words):
            runs = [name[first.start() : last.end()] for last in words[index : index + _MOST_WORDS_IN_AN_ID]]
            fitting = [run for run in runs if run in self._tasks] or list(filter(_USUAL_ID.fullmatch, runs))
            yield from fitting[-1:]


@functools.cache
def _warn_once(task: str, path: Path) -> None:
    message = f"no stored path or branch of {task} leads to {path}; it was matched by the id in its name"
    log.warning("%s", printable(message))
