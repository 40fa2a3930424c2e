"""Creates a branch and its worktree as one step of something that succeeds whole or not at all."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Owner
from worktidy.git import refs
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, GitError
from worktidy.system import fs


@dataclass(frozen=True)
class Started:
    path: Path
    branch: str
    base: str
    owner: Owner
    plan: Path | None = None
    notes: tuple[str, ...] = ()


class Rollback:
    """The steps that take back what has been done so far."""

    def __init__(self, discard_worktree: Callable[[Path], None]) -> None:
        self.discard_worktree = discard_worktree
        self._steps: list[Callable[[], object]] = []

    def add(self, step: Callable[[], object]) -> None:
        self._steps.append(step)

    def run(self) -> None:
        for step in reversed(self._steps):
            try:
                step()
            except (OSError, WorktidyError) as error:
                logging.getLogger(__name__).warning("a step was not taken back: %s", wording.cause(error))

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            folder.mkdir()
            self.add(folder.rmdir)

    def keep_content(self, file: Path) -> None:
        """Call this before a file is written."""
        target = Path(os.path.realpath(file))
        if target.exists():
            content = target.read_bytes()
            self.add(lambda: fs.write_atomically(target, content))
        else:
            self.add(lambda: target.unlink(missing_ok=True))


@contextlib.contextmanager
def all_or_nothing(discard_worktree: Callable[[Path], None]) -> Iterator[Rollback]:
    rollback = Rollback(discard_worktree)
    try:
        yield rollback
    except BaseException as error:
        rollback.run()
        if isinstance(error, OSError | GitError):
            raise WorktidyError(f"nothing was started: {wording.cause(error)}") from None
        raise


def beside(root: Path, suffix: str) -> Path:
    return root.parent / f"{root.name.removesuffix('.git')}-{suffix}"


def check(repository: Repository, new: Started) -> str:
    """Refuse what cannot be created, and return the commit to start from."""
    git = repository.git
    if "\0" in new.branch or not git.text("check-ref-format", "--normalize", HEADS + new.branch, ok=(0, 1)):
        raise BadInput(f"git does not allow the branch name {new.branch}")
    branches = refs.read_refs(git, HEADS)
    if HEADS + new.base not in branches:
        raise BadInput(f"there is no commit on a local branch {new.base} to start from")
    for name in (name.removeprefix(HEADS) for name in branches):
        if f"{name}/".startswith(f"{new.branch}/") or new.branch.startswith(f"{name}/"):
            clash = "" if name == new.branch else f", which rules out {new.branch}"
            raise BadInput(f"there is a branch {name} already{clash}")
    if os.path.lexists(new.path):
        raise BadInput(f"{new.path} exists already")
    return branches[HEADS + new.base].tip


def create(repository: Repository, new: Started, commit: str, rollback: Rollback) -> None:
    git = repository.git
    git.run("update-ref", "-m", f"branch: Created from {new.base}", HEADS + new.branch, commit, "")

    def take_back() -> None:
        # Git clears a checkout that failed, but not one whose hook did. The hook may have made files there.
        if os.path.lexists(new.path / ".git"):
            rollback.discard_worktree(new.path)
        if HEADS + new.branch in refs.read_refs(git, HEADS + new.branch):
            refs.delete(git, {HEADS + new.branch: commit})

    rollback.add(take_back)
    # Without --git-dir, which a post-checkout hook would inherit.
    repository.git_by_discovery.run(
        "worktree", "add", "--quiet", "--", str(new.path), new.branch, patience=LONG
    )
