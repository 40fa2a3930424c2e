"""Reads what git knows of a checkout's files, to classify them. It needs the index, but no HEAD."""

import functools
import os
import re
from dataclasses import field
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git.checkouts import index, status, worktrees
from worktidy.git.objects import reachability
from worktidy.git.runner import Git, GitError
from worktidy.scan.files.origins import is_source
from worktidy.scan.files.tool_lookup import ancestors, folders_of
from worktidy.system.threads import PoolTasks


class GitView(Value):
    blobs: dict[str, str] = field(default_factory=dict)  # of each tracked file, or "" if git lacks the object
    submodules: frozenset[str] = frozenset()
    edited: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()  # files and folders that a rule names
    unignored_folders: set[str] = field(default_factory=set)

    @functools.cached_property
    def source_folders(self) -> set[str]:
        return folders_of(filter(is_source, self.blobs))

    def ignores(self, name: str) -> bool:
        return name in self.ignored or not self.ignored.isdisjoint(ancestors(name))


def read(git: Git, entry: Path, under: str, present: set[str]) -> GitView:
    """Read a checkout. `present` has the blobs that this git is known to hold, and gains those it finds."""
    with PoolTasks() as tasks:
        reading = tasks.begin(status.read_status, git, submodules=False, staged=False)
        special = index.read_special_entries(git, entry)
        files = index.files_of_index(git)
        wanted = {oid for name, oid in files.items() if not under or name.startswith(f"{under}/")}
        present.update(reachability.resolve_objects(git, wanted - present - {""}))
        tasks.finish()
    try:
        listed = reading.result()
    except GitError as error:
        if "could not open directory" in str(error):
            raise OSError(str(error)) from None
        raise
    edited = {*listed.modified, *index.hidden_edits(git, special.unwatched)}
    return GitView(
        {name: oid if oid in present else "" for name, oid in files.items()},
        frozenset(special.submodules),
        frozenset(edited),
        frozenset(name.removesuffix("/") for name in listed.ignored),
        folders_of(listed.untracked),
    )


def module_of(folder: str, entry: Path) -> str | None:
    """Return a submodule's git folder relative to the worktree's entry, even if the worktree has moved."""
    pointer = (worktrees.read_small_file(os.path.join(folder, ".git")) or "").replace("\\", "/")
    tails = (pointer[match.start() + 1 :] for match in re.finditer("/(?=modules/)", pointer))
    return next((t for t in tails if ".." not in t.split("/") and (entry / t / "HEAD").is_file()), None)
