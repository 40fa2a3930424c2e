"""Copilot: VS Code puts its worktrees beside the user's own, and its app in `~/.copilot/`."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, databases, paths, sessions
from worktidy.agents.records import RecordsBuilder, session_unit
from worktidy.agents.sessions import AppNaming, AppSession, RepositoryIndex
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Owner, RepositoryLayout, Unit
from worktidy.system.files import fs, moved_folders, path_identity

_NAME = "copilot"
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}-[0-9]{2}-[0-9]{2}"
_DATED_BRANCH = re.compile(rf"copilot[-/]worktree-{_STAMP}")
_DATED_FOLDER = re.compile(rf"(copilot-)?worktree-{_STAMP}")
_BRANCH = re.compile(r"\b(?:agents|copilot)/(?P<topic>[^/]+)$")  # the user's `git.branchPrefix` may lead
_KEYS = ("customTitle", *(f"copilot.worktree.{key}" for key in ("path", "branchName", "repositoryRoot")))
_METADATA = databases.Table("session_metadata", "key value", where=f"key IN {_KEYS}")
_MOST_SESSIONS = 500


def _folder(root: Path) -> Path:
    return root.parent / f"{root.name}.worktrees"


def _home_folders() -> list[Path]:
    return [paths.from_variable("COPILOT_HOME", paths.home() / ".copilot") / "copilot-worktrees"]


def _worktree_folders(root: Path) -> list[Path]:
    in_home = [path_identity.real(folder) / root.name for folder in paths.existing(*_home_folders())]
    return [_folder(root), *in_home] if paths.has_no_symlink(_folder(root)) else in_home


def _read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    folder = path_identity.real(_folder(layout.root))
    in_home = [path_identity.real(each) for each in _home_folders()]
    checkouts = [c for c in layout.checkouts if c.path.parent == folder or c.path.parent.parent in in_home]
    for checkout in checkouts:
        name, is_apps = checkout.path.name, checkout.path.parent != folder
        # The app names the folder after the branch. Beside the repository, people do so too.
        is_own = any(
            _makes_branch(name, branch) or (is_apps and branch.replace("/", "-") == name)
            for branch in checkout.branch_names
        )
        if is_own or is_apps or _DATED_FOLDER.fullmatch(name):
            found.claim(_session(name), checkout.path, checkout.branch if is_own else None)
    claimed = {claim.branch for claim in found.claims}
    for branch in sorted(filter(_DATED_BRANCH.fullmatch, layout.branches - claimed)):
        if layout.renamed.get(branch, branch) not in claimed:
            found.claim(_session(branch.replace("/", "-")), None, branch)
    if checkouts or any(map(_BRANCH.search, layout.branches)):
        sessions.add_sessions(found, layout, _NAMING, _read_sessions, may_keep=False)


def _read_sessions(repository: RepositoryIndex) -> Iterator[AppSession]:
    """Read each session's database. An archived session has no worktree, but still needs its branch."""
    for folder in (data / "agentSessionData" for data in _user_data()):
        repository.sources.append(folder)
        for each in app_files.newest_first(folder, most=_MOST_SESSIONS):
            with contextlib.suppress(DamagedFile):
                [rows] = databases.read_tables(each / "session.db", _METADATA)
                values = {row["key"]: row["value"] for row in rows}
                title, path, branch, root = (values.get(key, "") for key in _KEYS)
                yield AppSession(
                    fs.path_of_url(path),
                    title,
                    branch,
                    fs.path_of_url(root),
                    made_worktree=True,
                    made_branch=True,
                    needs_branch=True,
                )


def _user_data() -> list[Path]:
    names = ("Code", "Code - Insiders")
    return [
        *(folder / "user-data" for folder in moved_folders.places("VSCODE_PORTABLE")),
        *(folder / name for folder in moved_folders.places("VSCODE_APPDATA") for name in names),
        *(folder for name in names for folder in paths.electron_data(name)),
    ]


def _session(name: str) -> Unit:
    return session_unit(Owner(_NAME, name), f"Copilot session {name}")


def _makes_branch(name: str, branch: str) -> bool:
    generated = _BRANCH.search(branch)
    is_topic = generated and name in (generated["topic"], generated[0].replace("/", "-"))
    is_dated = _DATED_FOLDER.fullmatch(name) and branch.replace("/", "-").endswith(name)
    return bool(is_topic or is_dated)


_NAMING = AppNaming("VS Code", _session, _makes_branch)
TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=_worktree_folders,
    home_folders=_home_folders,
    unit_for_branch=_NAMING.unit_for_branch,
)
