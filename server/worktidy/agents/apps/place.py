"""An agent app that is known by where it puts its worktrees."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from worktidy.agents import sessions
from worktidy.agents.paths import is_direct
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.sessions import Naming, Reader
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Checkout, Layout, Litter, Owner, Records, Unit
from worktidy.system import fs, spelling

BY_REPOSITORY = "[^/]+/([^/]+)"  # <repository>/<name>


class App(NamedTuple):
    name: str
    product: str
    shape: str  # a pattern for a worktree's path below one of the folders. Its group is the unit's name
    makes_branch: Callable[[str, str], bool]  # given the unit's name and a branch
    homes: Callable[[], Sequence[Path]] = tuple  # its folders outside any repository
    inside: tuple[str, ...] = ()  # its folders in the main checkout
    shared: Callable[[Path], Sequence[Path]] = lambda root: ()  # folders that people use too
    confirms: Callable[[Checkout, str, Layout], bool] = lambda checkout, name, layout: True
    read_sessions: Reader | None = None
    may_keep: bool = False  # its records can say that a session is live, pinned or paused
    noun: str = "session"
    litter: Litter = Litter()

    def tool(self) -> AgentTool:
        return AgentTool(
            self.name,
            self._read,
            worktree_folders=self._worktree_folders,
            home_folders=self.homes,
            left_branch=lambda name, branch: self._unit(name) if self.makes_branch(name, branch) else None,
        )

    def _unit(self, name: str) -> Unit:
        unit = session(Owner(self.name, name), f"{self.product} {self.noun} {name}")
        return replace(unit, litter=self.litter)

    def _read(self, layout: Layout) -> Records:
        found = RecordsBuilder()
        if not layout.has_side_work:
            return found.records()
        inside = (layout.root / folder for folder in self.inside)
        folders = [spelling.real(folder) for folder in (*self.homes(), *inside, *self.shared(layout.root))]
        for checkout in layout.checkouts:
            name = self._name_at(checkout.path, folders)
            if name and self.confirms(checkout, name, layout):
                is_own = any(self.makes_branch(name, branch) for branch in checkout.branch_names)
                found.claim(self._unit(name), checkout.path, checkout.branch if is_own else None)
        if self.read_sessions and (found.claims or self.may_keep):
            naming = Naming(
                self.product, self._unit, self.makes_branch, lambda at: self._name_at(at, folders)
            )
            sessions.add(found, layout, naming, self.read_sessions, may_keep=self.may_keep)
        return found.records()

    def _name_at(self, worktree: Path, folders: Sequence[Path]) -> str | None:
        parent = os.path.dirname(worktree)
        below = (worktree.relative_to(each).as_posix() for each in folders if fs.inside(parent, each))
        return next((match[1] for path in below if (match := re.fullmatch(self.shape, path))), None)

    def _worktree_folders(self, root: Path) -> Iterator[Path]:
        yield from filter(is_direct, filter(fs.is_folder, (root / folder for folder in self.inside)))
        for home in map(spelling.real, filter(os.path.isdir, self.homes())):
            if self.shape == BY_REPOSITORY:
                yield home / root.name
                continue
            buckets = (Path(entry.path) for entry in fs.children(home) if fs.is_folder(entry.path))
            yield from (bucket for bucket in buckets if fs.is_folder(bucket / root.name))
