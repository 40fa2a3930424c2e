"""One reading of a repository's config, refs, worktrees and reflogs."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.checkouts import worktrees
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS, REMOTES, LogEntry, Ref
from worktidy.git.repository import Config, Repository, read_config
from worktidy.system.files import fs
from worktidy.system.threads import PoolTasks

_SHARED_FILES = ("HEAD", "config", "packed-refs", "shallow", "worktrees", "reftable", "info/exclude")
_PAUSED_FILES = ("rebase-merge", "rebase-apply", "BISECT_START")


class TrashedObjects(Value):
    """The objects that the trash holds, of which a commit can prove that an earlier one was merged."""

    ids: frozenset[str] = frozenset()
    stores: tuple[Path, ...] = ()  # where they are once git has pruned them


@dataclass(frozen=True, eq=False)
class GitState:
    config: Config
    refs: Mapping[str, Ref]
    main: Worktree
    linked: list[Worktree]
    logs: Mapping[str, list[LogEntry]]  # of HEAD, each branch, and each linked worktree's HEAD
    trashed_objects: frozenset[str] = frozenset()  # their ids, which only a caller can know

    @property
    def branches(self) -> dict[str, Ref]:
        return {name.removeprefix(HEADS): ref for name, ref in self.refs.items() if name.startswith(HEADS)}

    def reference_checkout(self, target: str | None) -> Path | None:
        """Return the protected checkout in which a worktree's ignored files may have their originals."""
        if self.main.path != self.main.entry:
            return self.main.path
        return next((each.path for each in self.linked if target and each.branch == target), None)


def read(repository: Repository) -> GitState:
    with PoolTasks() as tasks:
        config = tasks.begin(read_config, repository.git)
        known = refs.read_refs(repository.git, HEADS, REMOTES)
        main, linked = worktrees.list_worktrees(repository, known)
        tasks.finish()
    branches = (name for name in known if name.startswith(HEADS))
    logs = refs.read_reflogs(repository, ["HEAD", *branches, *(each.head_ref for each in linked)])
    return GitState(config.result(), known, main, linked, logs)


def sources(repository: Repository) -> Iterator[Path | str]:
    """Yield the paths whose change outdates a GitState."""
    # Git replaces a file by a rename, so a folder's stamp covers all the refs in it.
    yield from (f"{repository.git_dir}/{name}" for name in (*_SHARED_FILES, *_PAUSED_FILES))
    for kind in ("heads", "remotes", "tags"):
        top = repository.git_dir / "refs" / kind
        yield top
        yield from (entry.path for entry in fs.walk(top) if entry.is_dir(follow_symlinks=False))
    for entry in fs.children(repository.git_dir / "worktrees"):
        yield entry.path
        yield from (os.path.join(entry.path, name) for name in ("gitdir", "reftable"))
