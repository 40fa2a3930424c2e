"""The agent apps that are recognised by where they put worktrees. Each has a row here, and most a module.

What each app's details rest on. "Run" was seen on Linux, "maker" is its source or documentation, and
"reports" are users' reports and programs.

Claude Code     run: folder, branch, lock, session file, a title set by the user. Maker: the other titles.
                Reports: agent-<hex> and its description
Claude Desktop  maker: that its folder and branch prefix are settings. Reports: its files.
                Guess: its folder on Linux
Codex           run: a moved folder, the thread, its title and lock file, the columns for pins.
                Maker: codex-thread.json, session_index.jsonl. Reports: codex/..., pinned-thread-ids
Gemini CLI      run: folder, branch, where its chats lie. Maker: the summary
OpenCode        run: folder, branch, title. Maker: OPENCODE_DB
Copilot         maker: folder, branch, session.db. Reports: the dated names, its folder in the home
claude-squad, vibe-kanban, Kilo   maker: folders, branches, records. Reports: Kilo's branchOwned
T3 Code         maker: the tables of threads, statev2.sqlite. Reports: folder, branch, pins, running sessions
Zed             maker: folder, setting, the table of threads. Reports: its database's place.
                Guess: <name>/<repo>
Conductor       maker: the folder. Reports: its database. Guess: pinned_at, the branch's name
Cursor          reports: folder and chats. Guess: the branch names
Windsurf        maker: the folder. Guess: the branch's name
treehouse       maker: the pool and its state file
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from worktidy.agents import sessions
from worktidy.agents.apps import (
    claude_squad,
    codex,
    conductor,
    cursor,
    gemini,
    kilo,
    opencode,
    t3_code,
    vibe_kanban,
    zed,
)
from worktidy.agents.paths import has_no_symlink, home
from worktidy.agents.records import RecordsBuilder, session_unit
from worktidy.agents.sessions import AppNaming, RepositoryIndex, SessionReader
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Checkout, Conversation, Litter, Owner, RepositoryLayout, Unit
from worktidy.system.files import fs, path_identity

_BY_REPOSITORY = "[^/]+/([^/]+)"  # <repository>/<name>


class App(NamedTuple):
    """An agent app whose worktrees are recognised by where they lie."""

    name: str
    product: str
    path_pattern: str  # for a worktree's path below one of its folders. The group is the unit's name
    makes_branch: Callable[[str, str], bool]  # given the unit's name and a branch
    home_folders: Callable[[], Sequence[Path]] = tuple  # its folders outside any repository
    inner_folders: tuple[str, ...] = ()  # its folders in the main checkout
    shared_folders: Callable[[Path], Sequence[Path]] = lambda root: ()  # people use these too
    # Given a worktree whose path fits, and the unit's name: whether the app really made it
    confirms: Callable[[Checkout, str, RepositoryLayout], bool] = lambda checkout, name, layout: True
    read_sessions: SessionReader | None = None
    conversation: Callable[[RepositoryIndex], Conversation | None] = lambda repository: None
    may_keep: bool = False  # whether its records can mark a session as live, pinned or paused
    noun: str = "session"
    litter: Litter = Litter()

    def tool(self) -> AgentTool:
        return AgentTool(
            self.name,
            self._read,
            worktree_folders=self._worktree_folders,
            home_folders=self.home_folders,
            conversation=self.conversation,
            unit_for_branch=AppNaming(self.product, self._unit, self.makes_branch).unit_for_branch,
        )

    def _unit(self, name: str) -> Unit:
        unit = session_unit(Owner(self.name, name), f"{self.product} {self.noun} {name}")
        return replace(unit, litter=self.litter)

    def _read(self, found: RecordsBuilder, layout: RepositoryLayout) -> None:
        if not layout.has_worktrees_or_branches:
            return
        inner = (layout.root / folder for folder in self.inner_folders)
        folders = list(
            map(path_identity.real, (*self.home_folders(), *inner, *self.shared_folders(layout.root)))
        )
        for checkout in layout.checkouts:
            name = self._name_at(checkout.path, folders)
            if name and self.confirms(checkout, name, layout):
                is_own = any(self.makes_branch(name, branch) for branch in checkout.branch_names)
                found.claim(self._unit(name), checkout.path, checkout.branch if is_own else None)
        if self.read_sessions and (found.claims or self.may_keep):
            naming = AppNaming(
                self.product, self._unit, self.makes_branch, lambda at: self._name_at(at, folders)
            )
            sessions.add_sessions(found, layout, naming, self.read_sessions, may_keep=self.may_keep)

    def _name_at(self, worktree: Path, folders: Sequence[Path]) -> str | None:
        parent = os.path.dirname(worktree)
        below = (worktree.relative_to(each).as_posix() for each in folders if fs.is_inside(parent, each))
        return next((match[1] for path in below if (match := re.fullmatch(self.path_pattern, path))), None)

    def _worktree_folders(self, root: Path) -> Iterator[Path]:
        inner = (root / folder for folder in self.inner_folders)
        yield from (folder for folder in inner if fs.is_folder(folder) and has_no_symlink(folder))
        for top in map(path_identity.real, filter(os.path.isdir, self.home_folders())):
            if self.path_pattern == _BY_REPOSITORY:
                yield top / root.name
                continue
            buckets = (Path(entry.path) for entry in fs.children(top) if fs.is_folder(entry.path))
            yield from (bucket for bucket in buckets if fs.is_folder(bucket / root.name))


def _ends_in_name(name: str, branch: str) -> bool:
    return name in (branch.rpartition("/")[2], branch.replace("/", "-"))


APPS = (
    App(
        "codex",
        "Codex",
        "([^/]+)/.+",
        lambda name, branch: branch.startswith("codex/"),
        home_folders=codex.folders,
        confirms=codex.confirms,
        read_sessions=codex.threads,
        conversation=codex.conversation,
        may_keep=True,
        noun="thread",
    ),
    App(
        "cursor",
        "Cursor",
        _BY_REPOSITORY,
        lambda name, branch: branch.startswith("cursor/") or branch.endswith(f"-{name}"),
        home_folders=lambda: [home() / ".cursor/worktrees"],
        read_sessions=cursor.chats,
        noun="agent",
    ),
    App(
        "gemini-cli",
        "Gemini CLI",
        "([^/]+)",
        gemini.makes_branch,
        inner_folders=(".gemini/worktrees",),
        confirms=gemini.confirms,
        read_sessions=gemini.chats,
    ),
    App(
        "opencode",
        "OpenCode",
        _BY_REPOSITORY,
        lambda name, branch: branch.startswith("opencode/"),
        home_folders=opencode.folders,
        read_sessions=opencode.sessions,
    ),
    App(
        "conductor",
        "Conductor",
        _BY_REPOSITORY,
        _ends_in_name,
        home_folders=conductor.folders,
        read_sessions=conductor.workspaces,
        may_keep=True,
        noun="workspace",
    ),
    App(
        "claude-squad",
        "claude-squad",
        "(.+_[0-9a-f]+)",
        lambda name, branch: False,  # it also names worktrees after the user's branches: its record says
        home_folders=claude_squad.folders,
        read_sessions=claude_squad.instances,
        may_keep=True,
    ),
    App(
        "vibe-kanban",
        "vibe-kanban",
        "((?:vk-)?[0-9a-f]{4}-[^/]*)(?:/[^/]+)?",
        _ends_in_name,
        home_folders=vibe_kanban.folders,
        read_sessions=vibe_kanban.workspaces,
        may_keep=True,
        noun="workspace",
        litter=Litter(untracked=(".vibe-attachments/*",)),
    ),
    App(
        "t3-code",
        "T3 Code",
        _BY_REPOSITORY,
        lambda name, branch: branch.startswith("t3code/"),
        home_folders=t3_code.folders,
        read_sessions=t3_code.threads,
        may_keep=True,
        noun="thread",
    ),
    App(
        "zed",
        "Zed",
        "([^/]+)(?:/[^/]+)?",
        lambda name, branch: False,
        shared_folders=zed.folders,
        confirms=zed.confirms,
        read_sessions=zed.threads,
        noun="thread",
    ),
    App(
        "windsurf",
        "Windsurf",
        _BY_REPOSITORY,
        _ends_in_name,
        home_folders=lambda: [home() / ".windsurf/worktrees"],
    ),
    App(
        "kilo",
        "Kilo",
        "([^/]+)",
        _ends_in_name,
        inner_folders=(".kilo/worktrees", ".kilocode/worktrees"),
        read_sessions=kilo.worktrees,
    ),
)
