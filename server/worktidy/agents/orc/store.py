"""Reads what orc has stored for a project: its place, its config, and its tasks in SQLite or older YAML."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from worktidy.agents.databases import Table, read_tables, with_wal
from worktidy.agents.paths import branch_name, has_no_symlink, home, list_folder, recorded_path
from worktidy.agents.structured import Scalar, first_text, list_at, value_at, yaml_mapping
from worktidy.agents.tool import Reading
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Anchor
from worktidy.core.value import Value
from worktidy.system.files import fs, path_identity
from worktidy.system.files.textfile import Document, read_parsed

PROJECTS_FILE = ".orc/projects.yaml"  # in the home folder

Config = dict[str, Any]
_DEFAULTS: Config = {
    "worktree.dir": "",
    "worktree.cleanup_on_complete": True,
    "worktree.cleanup_on_fail": False,
    "completion.target_branch": "",
    "developer.staging_branch": "",
    "developer.staging_enabled": False,
    "database.driver": "",  # a DamagedFile, if it puts the tasks out of reach
}
_SWITCHES = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_COLUMNS = "title branch branch_name target_branch worktree_path executor_pid workflow_id initiative_id"


class Project(Value):
    home_stores: list[Path]  # its folder in the user's home, if it is registered there
    own_folders: list[Path]  # orc's default folders of worktrees. A repository's config cannot add to these


class Task(Value):
    id: str
    status: str | None  # None if its record cannot be read
    branches: tuple[str, ...] = ()
    stored_path: str = ""
    target_branch: str | None = None
    pid: int = 0
    anchor: Anchor | None = None
    title: str | None = None


def find_project(root: Path) -> Project | None:
    """Return the project, or None if orc was never used here. Raises DamagedFile."""
    has_folder = fs.stamp(root / ".orc") is not None and root != path_identity.real(home())
    try:
        name = read_parsed(home(PROJECTS_FILE), lambda document: _registered_id(document, root))
    except DamagedFile:
        # The list serves all of the user's repositories, and most have nothing to do with orc.
        usual_id = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
        if has_folder or fs.stamp(home(".orc/projects") / usual_id):
            raise
        return None
    if not (name or has_folder):
        return None
    in_home = [path_identity.real(home(".orc/worktrees")) / name] if name else []
    own_folders = list(filter(has_no_symlink, (root / ".orc/worktrees", *in_home)))
    return Project([home(".orc/projects") / name] if name else [], own_folders)


def _registered_id(document: Document, root: Path) -> str | None:
    for project in list_at(yaml_mapping(document), "projects", document.path):
        path, name = value_at(project, "path"), value_at(project, "id")
        place = recorded_path(path, home()) if isinstance(path, Scalar) else None
        if place and path_identity.real(place) == root:
            if not isinstance(name, Scalar) or not re.fullmatch(r"\w[\w.-]{0,99}", name):
                raise DamagedFile(document.path, "this project's id is not a plain name", path.line)
            return str(name)
    return None


def read_config(reading: Reading, project: Project) -> Config:
    """Merge orc's config files, of which later ones win. If one is damaged, automatic cleanup is off."""
    files = [folder / "config.yaml" for folder in (reading.root / ".orc", home(".orc"), *project.home_stores)]
    config = _DEFAULTS.copy()
    for file in files:
        config |= reading.parse(file, _parse_config) or {}
    if reading.is_damaged(*files):
        config["worktree.cleanup_on_complete"] = config["worktree.cleanup_on_fail"] = False
    return config


def _parse_config(document: Document) -> Config:
    written = yaml_mapping(document)
    config: Config = {}
    for key, default in _DEFAULTS.items():
        if (value := value_at(written, *key.split("."))) is None:
            continue
        if not isinstance(value, Scalar):
            raise DamagedFile(document.path, f"{key} should be a single value")
        config[key], word = str(value), value.strip().lower()
        if isinstance(default, bool):
            if word not in _SWITCHES:
                raise DamagedFile(document.path, f"{key} should be true or false", value.line)
            config[key] = _SWITCHES[word]
        elif key == "database.driver":
            cause = f"orc keeps its tasks in {value}, and worktidy reads only SQLite"
            config[key] = "" if word in ("", "sqlite") else DamagedFile(document.path, cause, value.line)
    return config


def task_unit(text: str) -> str:
    """Normalise a task's id: task-007 and 7 become TASK-007."""
    name = text.strip().upper()
    if not name:
        raise BadInput("the task id is empty: give one such as TASK-007")
    return f"TASK-{name.zfill(3)}" if re.fullmatch("[0-9]+", name) else name


def read_tasks(reading: Reading, project: Project, config: Config) -> dict[str, Task]:
    """Return the tasks by id. Raises DamagedFile if the database or the folder cannot be read."""
    if unsupported := config["database.driver"]:
        raise unsupported
    places = [folder / "orc.db" for folder in (*project.home_stores, reading.root / ".orc")]
    reading.sources += [file for path in places for file in with_wal(path)]
    database = next(filter(os.path.lexists, places), None)  # orc uses the first that exists
    tasks = _tasks_in_database(database) if database else {}
    for entry in list_folder(reading.root / ".orc/tasks", reading.sources):
        # Files that the move to a database left behind are out of date.
        is_new = entry.name.strip() and task_unit(entry.name) not in tasks
        if is_new and (task := _task_in_folder(reading, Path(entry.path))):
            tasks.setdefault(task.id, task)
    return tasks


def _tasks_in_database(database: Path) -> dict[str, Task]:
    tables = (
        Table("tasks", "id status", _COLUMNS, must_exist=True),
        Table("workflows", "id target_branch", where="id != ''"),
        Table("initiatives", "id branch_base", where="id != ''"),
    )
    rows, workflows, initiatives = read_tables(database, *tables, label="orc's database", may_lock=True)
    of_workflow = {row["id"]: row["target_branch"] for row in workflows}
    of_initiative = {row["id"]: row["branch_base"] for row in initiatives}
    for row in rows:
        inherited = of_workflow.get(row["workflow_id"]), of_initiative.get(row["initiative_id"])
        row["target_branch"] = first_text(row["target_branch"], *inherited)
    return {task.id: task for task in (_task(row) for row in rows if row["id"].strip())}


def _task_in_folder(reading: Reading, folder: Path) -> Task | None:
    record, state = folder / "task.yaml", folder / "state.yaml"
    if not (task := reading.parse(record, _parse_task)):
        return Task(task_unit(folder.name), None) if reading.is_damaged(record) else None
    pid = _pid(value_at(reading.parse(state, yaml_mapping), "execution", "pid"))
    return replace(task, status=None) if reading.is_damaged(state) else replace(task, pid=pid)


def _parse_task(document: Document) -> Task:
    fields = {key: value for key, value in yaml_mapping(document).items() if isinstance(value, Scalar)}
    if not first_text(fields.get("status")):
        raise DamagedFile(document.path, "it has no status", 1)
    name = first_text(fields.get("id")) or document.path.parent.name
    return replace(_task({**fields, "id": name}), anchor=Anchor(document.path, fields["status"].line))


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
    match = re.fullmatch(r"\s*([0-9]{1,9})(\.0)?\s*", first_text(value))
    return int(match[1]) if match else 0
