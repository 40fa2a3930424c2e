"""Names what a cleanup never touches: stashes, and branches on a remote."""

import re
from collections.abc import Iterator

from worktidy.core.hints import Note, ShellHint
from worktidy.core.model import Kind
from worktidy.core.results import Outcome
from worktidy.git import refs
from worktidy.git.commits import history
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError

_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")


def notes(repository: Repository, outcome: Outcome, tips: dict[str, str]) -> tuple[Note, ...]:
    """Return a note for each that belongs to something removed. `tips` are those of the removed branches."""
    if not any(item.branch for item in outcome.removed):
        return ()
    try:
        return (*_stashes(repository, outcome), *_remote_branches(repository, outcome, tips))
    except GitError:  # the cleanup itself went well
        return ()


def _stashes(repository: Repository, outcome: Outcome) -> Iterator[Note]:
    """The oldest comes first, so that dropping one does not renumber the next."""
    branches = {item.branch for item in outcome.removed}
    for stash in reversed(history.stashes(repository.git)):
        if (found := _STASHED_ON.match(stash.message)) and found[1] in branches:
            drop = ShellHint(("git", "stash", "drop", stash.name), effect="deletes it")
            yield Note(f"the stash that was made on {found[1]} stays", (drop,))


def _remote_branches(repository: Repository, outcome: Outcome, tips: dict[str, str]) -> Iterator[Note]:
    """A remote's branch of the same name counts only at the very commit that was proved merged."""
    merged = {item.name for item in outcome.removed if item.kind is Kind.BRANCH and item.merged}
    for name, ref in refs.read_refs(repository.git, refs.REMOTES).items() if merged else ():
        remote, _, branch = refs.short_name(name).partition("/")
        if branch in merged and ref.tip == tips.get(branch):
            delete = ShellHint(("git", "push", remote, "--delete", branch), effect="deletes it")
            yield Note(f"the merged branch {remote}/{branch} stays", (delete,))
