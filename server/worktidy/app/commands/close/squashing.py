"""Prepares the squash merge that `close` previews and then commits."""

import re
from collections.abc import Sequence

from worktidy.app.commands.close.subject import Subject, require_recorded_branch
from worktidy.core import wording
from worktidy.core.changes import AdvanceBranch
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.hints import CloseUnmergedHint
from worktidy.core.value import Value
from worktidy.git import branch_roles, refs
from worktidy.git.checkouts import squash, worktrees
from worktidy.git.checkouts.squash import SquashPreview
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, REMOTES
from worktidy.git.repository import Repository, read_config
from worktidy.scan import git_state
from worktidy.scan.commits.merges import MergeFinder, MergeQuery
from worktidy.system import shell

_EARLIER_TIPS_TRIED = 100
_CO_AUTHOR = re.compile(r"^co-authored-by:[ \t]*(.+>)[ \t]*$", re.IGNORECASE | re.MULTILINE)


class Squash(Value):
    base: str
    base_tip: str
    checkout: Worktree | None  # where the base branch is checked out
    tip: str
    trial: SquashPreview
    commits: int
    message: str
    since: str | None  # the part of the branch that an earlier squash took

    def commit(self, repository: Repository) -> AdvanceBranch:
        return squash.commit(
            repository, self.base, self.base_tip, self.tip, self.checkout, self.message, self.since
        )


def prepare(repository: Repository, subject: Subject, base: str | None, wanted: str | None) -> Squash | None:
    """Return the squash, or None if there is nothing to merge. `wanted` is the user's own message."""
    if subject.tip is None:
        return None
    main, linked = worktrees.list_worktrees(repository)
    for each in (main, *linked):
        is_involved = base in each.branches or (subject.worktree and each.path == subject.worktree.path)
        if each.paused and is_involved:
            raise BadInput(f"a {each.paused} is paused in {each.path}; finish or abort it, and close again")
    require_recorded_branch(subject)
    ref = refs.read_refs(repository.git, f"{HEADS}{base}").get(f"{HEADS}{base}")
    if base is None:
        raise BadInput(f"{subject.name} cannot be merged: no target_branch is set")
    if ref is None:
        change = f", change the base branch in {subject.assignment.file}," if subject.assignment else ""
        raise BadInput(
            f"{subject.name} cannot be merged: there is no local branch {base}; "
            f"create it{change} or close without merging",
            CloseUnmergedHint(subject.argument),
        )

    checkouts = [*([] if repository.bare else [main]), *linked]
    checkout = next((each for each in checkouts if each.branch == base and each.path.is_dir()), None)
    since = _squashed_part(repository, base, ref.tip, subject.tip)
    trial = squash.preview(repository, ref.tip, subject.tip, checkout, since)
    if not trial.changed and not trial.conflicts:
        return None
    _require_pulled(repository, subject.name, subject.tip, base)
    if checkout and trial.in_the_way:
        raise WorktidyError(
            f"the merge would overwrite uncommitted files in {checkout.path}: "
            f"{wording.short_list(trial.in_the_way)}; commit or move them, and close again"
        )
    commits = squash.commits_between(repository.git, ref.tip, subject.tip, since)
    text = wanted or _message(subject, commits, squash.own_identity(repository.git))
    return Squash(base, ref.tip, checkout, subject.tip, trial, len(commits), text, since)


def _squashed_part(repository: Repository, base: str, base_tip: str, tip: str) -> str | None:
    """Return the branch's last commit that an earlier squash has merged, if any.

    Git does not know of that merge, so later commits would conflict with it, or fail to revert it.
    """
    tips = squash.earlier_tips(repository.git, base_tip, tip, _EARLIER_TIPS_TRIED)
    if not tips:
        return None
    statuses = MergeFinder(repository, git_state.read(repository), base).statuses(map(MergeQuery, tips))
    for query, status in statuses.items():
        if (
            status.merged
            and history.merge_base(repository.git, status.merged.commit, base_tip) == status.merged.commit
        ):
            return query.tip
    return None


def _message(subject: Subject, commits: Sequence[squash.Commit], author: str) -> str:
    """Compose a message of the plan's title or the branch, the commits' subjects and their other authors."""
    title = subject.assignment and subject.assignment.title
    if len(commits) == 1 and commits[0].message and not title:
        paragraphs = [commits[0].message]
    else:
        subjects = (commit.message.partition("\n")[0] for commit in commits)
        heading = title or f"Squash {subject.items[-1].name}"
        paragraphs = [heading, "\n".join(f"* {line}" for line in subjects if line)]
    people = [person for commit in commits for person in (commit.author, *_CO_AUTHOR.findall(commit.message))]
    credited = {author, *_CO_AUTHOR.findall(paragraphs[0])}
    trailers = [subject.assignment.trailer] if subject.assignment else []
    trailers += [f"Co-authored-by: {person}" for person in dict.fromkeys(people) if person not in credited]
    return "\n\n".join(filter(None, (*paragraphs, "\n".join(trailers))))


def upstreams(repository: Repository, base: str) -> list[str]:
    """Return the base branch's remote-tracking branches, such as origin/main."""
    known = refs.read_refs(repository.git, REMOTES)
    names = branch_roles.target_refs(HEADS + base, known, dict(read_config(repository.git)))
    return [name.removeprefix(REMOTES) for name in names]


def _require_pulled(repository: Repository, name: str, tip: str, base: str) -> None:
    """Refuse a branch that builds on unpulled commits, since the squash would take those in too."""
    for upstream in upstreams(repository, base):
        if unpulled := squash.count_shared(repository.git, tip, REMOTES + upstream, HEADS + base):
            raise BadInput(
                f"{name} builds on {wording.count(unpulled, 'commit')} of {upstream} that {base} lacks; "
                f"pull {base} first, and close again"
            )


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
        merge = shell.command("git", "-C", worktree.path, "merge", base)
        raise WorktidyError(f"no merge is waiting in {worktree.path}; see what `{merge}` says")
