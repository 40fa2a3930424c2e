"""Creates a branch and its worktree."""

import os
from pathlib import Path

from worktidy.core.changes import CreateWorktree
from worktidy.core.errors import BadInput
from worktidy.core.results import Started
from worktidy.git import branch_names, refs
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, Git


def check_new_worktree(repository: Repository, new: Started) -> CreateWorktree:
    """Return the step that creates this branch and worktree, or raise BadInput if it cannot be done."""
    git = repository.git
    if "\0" in new.branch or not git.text("check-ref-format", "--normalize", HEADS + new.branch, ok=(0, 1)):
        raise BadInput(f"git does not allow the branch name {new.branch}")
    branches = refs.read_refs(git, HEADS)
    if HEADS + new.base not in branches:
        raise BadInput(f"there is no commit on a local branch {new.base} to start from")
    key = branch_names.branch_key(repository)
    for name in (name.removeprefix(HEADS) for name in branches):
        if key(f"{name}/").startswith(key(f"{new.branch}/")) or key(new.branch).startswith(key(f"{name}/")):
            clash = "" if name == new.branch else f", which rules out {new.branch}"
            raise BadInput(f"there is a branch {name} already{clash}")
    if os.path.lexists(new.path):
        raise BadInput(f"{new.path} exists already")
    return CreateWorktree(new.path, new.branch, new.base, branches[HEADS + new.base].tip)


def create_worktree(repository: Repository, new: CreateWorktree) -> None:
    repository.git.run(
        "update-ref", "-m", f"branch: Created from {new.base}", HEADS + new.branch, new.commit, ""
    )
    # A post-checkout hook is the user's, and may fetch submodules.
    repository.git_by_discovery.as_the_user().run(
        "worktree", "add", "--quiet", "--", str(new.path), new.branch, timeout_factor=LONG
    )


def create_bare_repository(git_dir: Path) -> None:
    """Create an empty repository that only its owner may read, unless it exists."""
    git_dir.mkdir(0o700, parents=True, exist_ok=True)
    Git(git_dir).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1", "-b", "main")
