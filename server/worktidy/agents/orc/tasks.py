"""orc's tasks, from its database or from the YAML files that came before it."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.agents.orc.project import OrcProject
from worktidy.agents.paths import branch_name, listing
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import Scalar, lookup, yaml_mapping
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Anchor
from worktidy.core.value import Value
from worktidy.system import spelling
from worktidy.system.textfile import Document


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
    """The one spelling of a task's id: task-007 and 7 are TASK-007."""
    name = text.strip().upper()
    if not name:
        raise BadInput("the task id is empty: give one such as TASK-007")
    return f"TASK-{name.zfill(3)}" if re.fullmatch("[0-9]+", name) else name


def read_tasks(found: RecordsBuilder, project: OrcProject) -> dict[str, Task]:
    """Raises DamagedFile if the store as a whole cannot be read."""
    found.sources += [
        file for path in project.databases for file in (path, Path(f"{spelling.real(path)}-wal"))
    ]
    tasks = {}
    if path := next((path for path in project.databases if os.path.lexists(path)), None):
        from worktidy.agents.orc.database import read_rows

        tasks = {task.id: task for task in (_task(row) for row in read_rows(path) if row["id"].strip())}

    folder = project.root / ".orc" / "tasks"
    found.sources.append(folder)
    for entry in listing(folder):
        # Files that the move to a database left behind are out of date.
        is_new = entry.name.strip() and task_unit(entry.name) not in tasks
        if is_new and (task := _read_task_folder(found, Path(entry.path))):
            tasks.setdefault(task.id, task)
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
    return _pid(lookup(yaml_mapping(document), "execution", "pid"))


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
