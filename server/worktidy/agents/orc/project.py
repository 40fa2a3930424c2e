"""Where orc keeps a project's tasks and worktrees, and how it is configured."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from worktidy.agents.paths import branch_name, has_no_symlink, home, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import Scalar, value_at, yaml_mapping
from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.files import fs, path_identity
from worktidy.system.files.textfile import Document, read_parsed

_SWITCHES = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_KEYS = {
    "dir": ("worktree", "dir"),
    "cleanup_on_complete": ("worktree", "cleanup_on_complete"),
    "cleanup_on_fail": ("worktree", "cleanup_on_fail"),
    "target_branch": ("completion", "target_branch"),
    "staging_branch": ("developer", "staging_branch"),
    "staging_enabled": ("developer", "staging_enabled"),
    "driver": ("database", "driver"),
}


class OrcProject(Value):
    root: Path
    id: str | None  # None unless it is registered in the user's home

    @property
    def databases(self) -> list[Path]:
        """Return the places where its database may be. orc uses the first that exists."""
        in_home = [home() / ".orc" / "projects" / self.id / "orc.db"] if self.id else []
        return [*in_home, self.root / ".orc" / "orc.db"]

    @property
    def own_folders(self) -> list[Path]:
        """Return orc's default folders of worktrees. A repository's config cannot add to these."""
        in_repository = self.root / ".orc" / "worktrees"
        in_home = [path_identity.real(home() / ".orc" / "worktrees") / self.id] if self.id else []
        return [folder for folder in (in_repository, *in_home) if has_no_symlink(folder)]


class OrcConfig(Value):
    folder: Path | None
    cleanup_on_complete: bool
    cleanup_on_fail: bool
    target_branch: str | None
    unsupported_store: DamagedFile | None  # says why the tasks are out of reach


def projects_file() -> Path:
    return home() / ".orc" / "projects.yaml"


def find_project(root: Path) -> OrcProject | None:
    """Return the project, or None if orc was never used here. Raises DamagedFile."""
    has_folder = fs.stamp(root / ".orc") is not None and root != path_identity.real(home())
    try:
        registered = read_parsed(projects_file(), lambda document: _registered_id(document, root))
    except DamagedFile:
        # The list serves all of the user's repositories, and most have nothing to do with orc.
        usual_id = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
        if has_folder or fs.stamp(home() / ".orc" / "projects" / usual_id):
            raise
        return None
    return OrcProject(root, registered) if registered or has_folder else None


def _registered_id(document: Document, root: Path) -> str | None:
    projects = yaml_mapping(document).get("projects") or []
    if not isinstance(projects, list):
        raise DamagedFile(document.path, "its projects should be a list", 1)
    for project in projects:
        path, name = value_at(project, "path"), value_at(project, "id")
        place = recorded_path(path, home()) if isinstance(path, Scalar) else None
        if place and path_identity.real(place) == root:
            if not isinstance(name, Scalar) or not re.fullmatch(r"\w[\w.-]{0,99}", name):
                raise DamagedFile(document.path, "this project's id is not a plain name", path.line)
            return str(name)
    return None


def read_config(found: RecordsBuilder, project: OrcProject) -> OrcConfig:
    """Merge orc's config files, of which later ones win. If one is damaged, automatic cleanup is off."""
    files = [project.root / ".orc" / "config.yaml", home() / ".orc" / "config.yaml"]
    files += [home() / ".orc" / "projects" / project.id / "config.yaml"] if project.id else []
    problems_before = len(found.problems)
    values: dict[str, Any] = {}
    for file in files:
        values |= found.read(file, _settings) or {}
    all_readable = len(found.problems) == problems_before
    staging = values.get("staging_branch", "") if values.get("staging_enabled") else ""
    return OrcConfig(
        folder=recorded_path(values.get("dir", ""), project.root),
        cleanup_on_complete=all_readable and values.get("cleanup_on_complete", True),
        cleanup_on_fail=all_readable and values.get("cleanup_on_fail", False),
        target_branch=branch_name(staging) or branch_name(values.get("target_branch", "")),
        unsupported_store=values.get("driver"),
    )


def _settings(document: Document) -> dict[str, Any]:
    config = yaml_mapping(document)
    values: dict[str, Any] = {}
    for name, keys in _KEYS.items():
        value = value_at(config, *keys)
        if value is None:
            continue
        if not isinstance(value, Scalar):
            raise DamagedFile(document.path, f"{'.'.join(keys)} should be a single value")
        word = value.strip().lower()
        if name in ("cleanup_on_complete", "cleanup_on_fail", "staging_enabled"):
            if word not in _SWITCHES:
                raise DamagedFile(document.path, f"{'.'.join(keys)} should be true or false", value.line)
            values[name] = _SWITCHES[word]
        elif name == "driver":
            cause = f"orc keeps its tasks in {value}, and worktidy reads only SQLite"
            values[name] = None if word in ("", "sqlite") else DamagedFile(document.path, cause, value.line)
        else:
            values[name] = str(value)
    return values
