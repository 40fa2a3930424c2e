"""Copilot in VS Code: worktrees in `../<repository>.worktrees/`, where VS Code also puts the user's own."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import homes, private, sessions
from worktidy.agents.paths import is_direct
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.sessions import AppSession, Lookup, Naming
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Layout, Owner, Records, Unit
from worktidy.system import spelling

_NAME = "copilot"
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}-[0-9]{2}-[0-9]{2}"
_DATED_BRANCH = re.compile(rf"copilot[-/]worktree-{_STAMP}")
_DATED_FOLDER = re.compile(rf"(copilot-)?worktree-{_STAMP}")
_BRANCH = re.compile(r"\b(?:agents|copilot)/(?P<topic>[^/]+)$")  # the user's `git.branchPrefix` may lead
_KEYS = ("customTitle", *(f"copilot.worktree.{key}" for key in ("path", "branchName", "repositoryRoot")))
_METADATA = private.Table("session_metadata", "key value", where=f"key IN {_KEYS}")
_MOST_SESSIONS = 500


def _folder(root: Path) -> Path:
    return root.parent / f"{root.name}.worktrees"


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = spelling.real(_folder(layout.root))
    for checkout in layout.checkouts:
        if checkout.path.parent != folder:
            continue
        name = checkout.path.name
        is_own = any(_left_branch(name, branch) for branch in checkout.branch_names)
        if is_own or _DATED_FOLDER.fullmatch(name):
            found.claim(_session(name), checkout.path, checkout.branch if is_own else None)
    claimed = {claim.branch for claim in found.claims}
    for branch in sorted(filter(_DATED_BRANCH.fullmatch, layout.branches - claimed)):
        if layout.renamed.get(branch, branch) not in claimed:
            found.claim(_session(branch.replace("/", "-")), None, branch)
    if any(each.path.parent == folder for each in layout.checkouts) or any(
        map(_BRANCH.search, layout.branches)
    ):
        naming = Naming("VS Code", _session, lambda name, branch: bool(_left_branch(name, branch)))
        sessions.add(found, layout, naming, _hosted_sessions, may_keep=False)
    return found.records()


def _hosted_sessions(repository: Lookup) -> Iterator[AppSession]:
    """Each has a database. Archiving one removes its worktree, which is later rebuilt from its branch."""
    for folder in (data / "agentSessionData" for data in _user_data()):
        repository.sources.append(folder)
        for each in private.newest_first(folder, most=_MOST_SESSIONS):
            with contextlib.suppress(DamagedFile):
                values = {
                    row["key"]: row["value"] for row in private.tables(each / "session.db", _METADATA)[0]
                }
                title, path, branch, root = (values.get(key, "") for key in _KEYS)
                yield AppSession(
                    _path(path),
                    title,
                    branch,
                    _path(root),
                    made_worktree=True,
                    made_branch=True,
                    needs_branch=True,
                )


def _user_data() -> list[Path]:
    if portable := homes.chosen(os.environ.get("VSCODE_PORTABLE")):
        return [portable / "user-data"]
    moved = homes.chosen(os.environ.get("VSCODE_APPDATA"))
    names = ("Code", "Code - Insiders")
    return [folder for name in names for folder in ([moved / name] if moved else homes.electron_data(name))]


def _path(uri: str) -> str:
    from urllib.parse import unquote

    path = unquote(uri.removeprefix("file://"), errors="surrogateescape")
    return path[1:] if re.match("/[A-Za-z]:", path) else path


def _session(name: str) -> Unit:
    return session(Owner(_NAME, name), f"Copilot session {name}")


def _left_branch(name: str, branch: str) -> Unit | None:
    generated = _BRANCH.search(branch)
    is_topic = generated and name in (generated["topic"], generated[0].replace("/", "-"))
    is_dated = _DATED_FOLDER.fullmatch(name) and branch.replace("/", "-").endswith(name)
    return _session(name) if is_topic or is_dated else None


TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=lambda root: [_folder(root)] if is_direct(_folder(root)) else [],
    left_branch=_left_branch,
)
