"""The squash merge that `close` makes: worked out for a preview, and then made."""

from dataclasses import dataclass

from worktidy import wording
from worktidy.errors import BadInput, WorktidyError
from worktidy.git import refs, squash, worktrees
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.squash import Trial
from worktidy.git.worktrees import Worktree
from worktidy.lifecycle import message
from worktidy.lifecycle.subject import Subject, require_recorded_branch


@dataclass(frozen=True)
class Merge:
    base: str
    base_tip: str
    checkout: Worktree | None  # where the base branch is checked out
    tip: str
    trial: Trial
    commits: int
    message: str

    def make(self, repository: Repository) -> str:
        try:
            return squash.land(repository, self.base, self.base_tip, self.tip, self.checkout, self.message)
        except WorktidyError as error:
            raise WorktidyError(f"nothing was merged or removed: {error}") from None


def prepare(repository: Repository, subject: Subject, base: str | None, wanted: str | None) -> Merge | None:
    """None if there is nothing to merge. `wanted` is the user's own message."""
    if subject.tip is None:
        return None
    main, linked = worktrees.list_worktrees(repository)
    for each in (main, *linked):
        is_involved = base in each.branches or (subject.worktree and each.path == subject.worktree.path)
        if each.paused and is_involved:
            raise BadInput(f"a {each.paused} is paused in {each.path}; finish or abort it, and close again")
    require_recorded_branch(subject)
    ref = refs.read_refs(repository.git, f"{HEADS}{base}").get(f"{HEADS}{base}")
    if base is None or ref is None:
        missing = f"there is no local branch {base}" if base else "no target_branch is set"
        raise BadInput(f"{subject.name} cannot be merged: {missing}")

    checkouts = [*([] if repository.bare else [main]), *linked]
    checkout = next((each for each in checkouts if each.branch == base and each.path.is_dir()), None)
    trial = squash.try_out(repository, ref.tip, subject.tip, checkout)
    if checkout and trial.in_the_way:
        raise WorktidyError(
            f"the merge would overwrite uncommitted files in {checkout.path}: "
            f"{wording.listing(trial.in_the_way)}; commit or move them, and close again"
        )
    if not trial.changed and not trial.conflicts:
        return None
    commits = squash.commits_between(repository.git, ref.tip, subject.tip)
    text = wanted or message.compose(subject, commits, squash.own_identity(repository.git))
    return Merge(base, ref.tip, checkout, subject.tip, trial, len(commits), text)


def begin_resolving(repository: Repository, subject: Subject, base: str) -> None:
    """Merge the base branch into the worktree, so that the conflicts show in its files."""
    _, linked = worktrees.list_worktrees(repository)
    worktree = next(
        (each for each in linked if subject.worktree and each.path == subject.worktree.path), None
    )
    if worktree is None or not worktree.path.is_dir():
        raise BadInput(f"{subject.name} has no worktree; check its branch out, and merge {base} into it")
    squash.merge_into(repository, worktree, base)
    if worktrees.paused_operation(worktree.entry) is None:
        merge = wording.command("git", "-C", worktree.path, "merge", base)
        raise WorktidyError(f"no merge is waiting in {worktree.path}; see what `{merge}` says")
