"""A command's first git calls, which run while Python still imports the code that needs their answers."""

import functools
import time
from pathlib import Path

from worktidy.core.errors import BadInput
from worktidy.git import status, worktrees
from worktidy.git.repository import Repository, discover
from worktidy.git.runner import Git
from worktidy.git.worktrees import Worktree
from worktidy.scan import git_state, settings_files
from worktidy.scan.git_state import GitState
from worktidy.scan.protection import Protection
from worktidy.scan.watch import Memo
from worktidy.system.threads import Chore

_GOOD_FOR_NS = 10**9


class HeadStart:
    def __init__(self, folder: Path, *, of_worktrees: bool) -> None:
        """`of_worktrees` is for a command that is going to examine them all."""
        self.since_ns = time.time_ns()
        self._state: Memo[GitState] = Memo()
        self.answers: dict[tuple[Path, Path | None], Chore[status.Listed]] = {}  # by worktree and entry
        self._discovery = Chore(lambda: discover(folder))
        self._reading = Chore(lambda: self._read(of_worktrees))

    def repository(self) -> Repository:
        return self._discovery.result()

    @property
    def is_fresh(self) -> bool:
        """Not after a fetch, or a wait for a lock."""
        return time.time_ns() - self.since_ns < _GOOD_FOR_NS

    def state(self) -> Memo[GitState]:
        self._reading.result()
        return self._state

    def _read(self, of_worktrees: bool) -> None:
        state, _ = git_state.recall(self._state, self.repository(), reuse=False)
        if of_worktrees:
            for worktree in self._unprotected(state):
                git = Git.of(worktree.entry, worktree.path)
                ask = functools.partial(status.read_listed, git, worktree.entry)
                self.answers[worktree.path, worktree.entry] = Chore(ask)

    def _unprotected(self, state: GitState) -> list[Worktree]:
        try:
            settings = settings_files.load(self.repository().root, {})
        except BadInput:  # the scan reports it
            return []
        protection = Protection(self.repository(), state, settings.target_branch, (), settings.protect)
        in_place = (each for each in state.linked if worktrees.is_in_place(each.path, each.entry))
        return [each for each in in_place if not protection.of(each.branch, each.path)]
