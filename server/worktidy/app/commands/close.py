"""Squash-merges a worktree's branch, and then cleans up.

The commit has the plan's title, the commits' subjects and their other authors. What the base or its
remote-tracking branch has already is not merged again.
In a worktree that was closed, removed or moved, it needs a name, and does not turn to the only plan.
"""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy import agents
from worktidy.agents.tool import Assignment
from worktidy.app import item_names
from worktidy.app.flow import Answer, AnswerOption, FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.changes import AdvanceBranch
from worktidy.core.errors import BadInput, BadRequest, WorktidyError
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import CloseUnmergedHint, Note, ShellHint
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Closed, Outcome, Squashing
from worktidy.core.selection import Items, Selection
from worktidy.core.value import Value
from worktidy.git import branch_roles, refs
from worktidy.git.checkouts import squash, worktrees
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, REMOTES
from worktidy.git.repository import Repository, read_config
from worktidy.git.runner import GitError
from worktidy.scan import git_state
from worktidy.scan.commits.merges import MergeFinder, MergeQuery
from worktidy.system import shell
from worktidy.system.files import path_identity
from worktidy.trash import transactions
from worktidy.trash.store.trash_folder import Action

_EARLIER_TIPS_TRIED = 100
_CO_AUTHOR = r"(?im)^co-authored-by:[ \t]*(.+>)[ \t]*$"


class _Subject(Value):
    """The plan, worktree and branch that are closed together. At least one of them exists."""

    assignment: Assignment | None
    worktree: Facts | None = None
    branch: Facts | None = None

    @property
    def items(self) -> list[Facts]:
        return [facts for facts in (self.worktree, self.branch) if facts]

    @property
    def name(self) -> str:
        return self.assignment.label if self.assignment else self.items[0].name

    @property
    def argument(self) -> str:
        """What names it on the command line."""
        if self.items:
            return str(self.items[0].path or self.items[0].branch)
        return str(self.assignment and self.assignment.file)

    @property
    def tip(self) -> str | None:
        return self.items[-1].tip if self.items else None

    @property
    def folder(self) -> Path | None:
        return self.worktree.path if self.worktree else None


class _Squash(Value):
    """A squash merge that has been tried, and not yet committed."""

    shown: Squashing
    conflicts: tuple[str, ...]
    commit: Callable[[], AdvanceBranch]


class _Closing(Value):
    """What a close would merge, and what it would then remove."""

    subject: _Subject
    base: str | None
    cleanup: Plan
    merged_into: str | None = None
    squash: _Squash | None = None

    @property
    def conflicts(self) -> tuple[str, ...]:
        return self.squash.conflicts if self.squash else ()


class Close(Request):
    name: str | None  # a plan, worktree or branch; by default the one at `cwd`
    cwd: Path
    message: str | None = None
    _: KW_ONLY
    merge: bool = True  # without it, the branch stays as it is
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.message is not None and not self.merge:
            raise BadRequest.clash("message", "no_merge", "no commit, no message")
        if self.message is not None and (not self.message.strip() or "\0" in self.message):
            raise BadInput("the commit message is empty, or is not text")

    def begin(self, project: Project) -> FlowState:
        notes = project.recover(dry_run=self.dry_run)
        closing = self._plan_merge_and_cleanup(project)
        closing = replace(closing, cleanup=closing.cleanup.with_notes(*notes))
        outcome = closing.cleanup.preview
        if closing.squash:
            outcome = replace(outcome, removed=tuple(_as_if_merged(i, closing.base) for i in outcome.removed))
        preview = self._result(closing, outcome)
        if self.dry_run:
            return preview
        if closing.conflicts:
            return self._after_conflict(project, closing)
        unchanged = replace(preview, removed=(), dry_run=False, squash=None)
        if not (closing.squash or preview.removed):
            return unchanged
        job = Job(f"Close {closing.subject.name}", partial(self._run, project, closing))
        return Proposal(preview, replace(unchanged, named_kept=False), lambda _: job)

    def _plan_cleanup(self, project: Project) -> _Closing:
        scan = project.list_items()
        found = _find_subject(scan, self.name, self.cwd)
        ids = [facts.id for facts in found.items if self.merge or facts.kind is not Kind.BRANCH]
        owners = {owner for facts in found.items for owner in facts.owners}
        owners |= {found.assignment.owner} if found.assignment else set()
        # A group's state is for all of its worktrees, so it is left to the group's cleanup.
        ending = {o for o in owners if (unit := scan.units.get(o)) and unit.is_closable and not unit.is_group}
        ids += [facts.id for facts in scan.of_kind(Kind.STATE) if facts.owner in ending]
        edits = (found.assignment.mark_done,) if found.assignment and found.assignment.mark_done else ()
        scope = Items(tuple(ids), edits)
        cleanup = project.plan(Selection(scope, force=True, keep_branches=not self.merge, spare_caller=True))
        base = next((target for facts in found.items for target in facts.targets), scan.target)
        return _Closing(found, base, cleanup)

    def _plan_merge_and_cleanup(self, project: Project) -> _Closing:
        closing, repository = self._plan_cleanup(project), project.repository
        subject, base, preview = closing.subject, closing.base, closing.cleanup.preview
        if not subject.items:
            return closing
        judged = (item for item in (*preview.removed, *preview.kept) if item.id == subject.items[-1].id)
        merged = next((item.merged for item in judged), None)
        # A second merge would conflict with later edits, or repeat a pull request that is not pulled yet.
        if merged and base and merged.target in (base, *_upstreams(repository, base)):
            return replace(closing, merged_into=merged.target)
        if not self.merge:
            return closing
        return replace(closing, squash=_try_squash(repository, subject, base, (self.message or "").strip()))

    def _run(self, project: Project, approved: _Closing, control: Control) -> FlowState:
        """Merge and clean up. It plans again first, since another close may have moved the base branch."""
        name, again = approved.subject.name, replace(self, name=approved.subject.argument, cwd=project.root)
        with project.locked(control), contextlib.ExitStack() as under_way:
            now = again._plan_merge_and_cleanup(project)
            is_same = (now.subject.tip, now.base) == (approved.subject.tip, approved.base)
            if not is_same or (now.squash and not approved.squash):
                raise WorktidyError(f"{name} changed after the preview; nothing was merged or removed")
            if control.cancelled():
                raise WorktidyError("stopped before the merge; nothing was changed")
            if now.conflicts:
                return self._after_conflict(project, now)
            commit, current = None, now.cleanup
            if now.squash:
                try:
                    advance = now.squash.commit()
                    under_way.enter_context(
                        transactions.all_or_nothing(project.store, Action.CLOSE, [advance], project.discard)
                    )
                except (GitError, OSError) as error:
                    raise WorktidyError(f"nothing was merged or removed: {wording.cause(error)}") from None
                # If git tracks the plan, the merge may have edited or moved it.
                commit, current = advance.new, again._plan_cleanup(project).cleanup
            cleanup = _with_current_state(approved.cleanup, current)
            outcome = project.apply(cleanup, lambda _: f"Close {name}", control)
        project.start_expiry()
        if any(item.kind is Kind.WORKTREE and item.verdict is Verdict.IN_USE for item in outcome.kept):
            later = Note("close it again once it is no longer in use")
            outcome = replace(outcome, notes=(*outcome.notes, later))
        return self._result(now, outcome, commit)

    def _after_conflict(self, project: Project, closing: _Closing) -> Proposal:
        unchanged = self._result(closing, Outcome())

        def resolve(control: Control) -> Closed:
            _begin_resolving(project.repository, closing.subject, closing.base or "")
            return replace(unchanged, is_resolving=True)

        def accept(answer: Answer) -> Job:
            if answer.way is AnswerOption.RESOLVE:
                return Job(f"Merge {closing.base}", resolve, stoppable=False)
            unmerged = Close(closing.subject.argument, project.root, merge=False)
            return Job("Checking", lambda _: unmerged.begin(project), stoppable=False)

        return Proposal(unchanged, unchanged, accept, ways=(AnswerOption.RESOLVE, AnswerOption.KEEP_BRANCH))

    def _result(self, closing: _Closing, outcome: Outcome, commit: str | None = None) -> Closed:
        subject, merge = closing.subject, None if closing.conflicts else closing.squash
        return Closed(
            **vars(Outcome(dry_run=outcome.dry_run) if closing.conflicts else outcome),
            name=subject.name,
            argument=subject.argument,
            worktree=subject.folder,
            base=closing.base,
            branch=subject.branch.branch if subject.branch else None,
            has_commits=subject.tip is not None,
            wants_merge=self.merge,
            merged_into=closing.merged_into,
            squash=replace(merge.shown, commit=commit) if merge else None,
            conflicts=closing.conflicts,
        )


def _with_current_state(approved: Plan, now: Plan) -> Plan:
    """Return the approved plan with the state files as the merge left them, but none that were not shown."""
    allowed = {path for step in approved.steps if step.facts.state for path in step.facts.state.paths}
    steps = [step for step in approved.steps if not step.facts.state]
    steps += [step for step in now.steps if step.facts.state and allowed >= set(step.facts.state.paths)]
    return replace(approved, steps=tuple(steps), selection=now.selection)


def _as_if_merged(item: Item, base: str | None) -> Item:
    reason = Reason(Why.TO_BE_MERGED, f"squashed into {base} first")
    return (
        replace(item, verdict=Verdict.SAFE, work=(), reasons=(reason,)) if item.kind is Kind.BRANCH else item
    )


# What is closed


def _find_subject(scan: Scan, name: str | None, cwd: Path) -> _Subject:
    """Work out what is meant, from the records and never from the current folder alone."""
    linked = [facts for facts in scan.of_kind(Kind.WORKTREE) if facts.entry]
    item = _worktree_around(path_identity.real(cwd), linked, scan.root) if name is None else None
    assignment = None if item else agents.assignment_named(scan, name, cwd)
    if assignment and not (item := assignment.item):
        return _Subject(assignment)
    item = item or item_names.resolve(scan, name or "", cwd)
    if item.kind not in (Kind.WORKTREE, Kind.BRANCH):
        raise BadInput(f"{item.name} is no worktree or branch, so it cannot be closed")
    holders = (facts for facts in linked if facts.branch == item.branch)
    worktree = item if item.kind is Kind.WORKTREE else next(holders, None)
    branch = next((facts for facts in scan.of_kind(Kind.BRANCH) if facts.branch == item.branch), None)
    owners = {owner for facts in (worktree, branch) if facts for owner in facts.owners}
    subject = _Subject(assignment or agents.assignment_owned_by(scan, owners), worktree, branch)
    for facts in subject.items:
        if facts.protections:
            raise BadInput(f"{facts.name} cannot be closed: {facts.protections[0].reason.message}")
    return subject


def _worktree_around(cwd: Path, linked: Sequence[Facts], root: Path) -> Facts | None:
    """Return the worktree that the user is in. In a former one, refuse rather than close another."""
    by_path = {facts.path: facts for facts in linked}
    known = path_identity.by_name(filter(None, by_path))
    for folder in (cwd, *cwd.parents):
        if meant := path_identity.find_same(folder, known):
            return by_path[meant]
        if path_identity.is_within(root, folder):
            break
        if os.path.lexists(folder / ".git") or not folder.is_dir():
            raise BadInput(
                f"{folder} was closed, removed or moved, and is no worktree now: name the one to close"
            )
    return None


# The merge


def _try_squash(repository: Repository, subject: _Subject, base: str | None, message: str) -> _Squash | None:
    """Return the squash, or None if there is nothing to merge. `message` is the user's own, if any."""
    if (tip := subject.tip) is None:
        return None
    main, linked = worktrees.list_worktrees(repository)
    for each in (main, *linked):
        if each.paused and (base in each.branches or each.path == subject.folder):
            raise BadInput(f"a {each.paused} is paused in {each.path}; finish or abort it, and close again")
    _require_recorded_branch(subject)
    if base is None:
        raise BadInput(f"{subject.name} cannot be merged: no target_branch is set")
    if not (ref := refs.read_refs(repository.git, HEADS + base).get(HEADS + base)):
        change = f", change the base branch in {subject.assignment.file}," if subject.assignment else ""
        raise BadInput(
            f"{subject.name} cannot be merged: there is no local branch {base}; "
            f"create it{change} or close without merging",
            CloseUnmergedHint(subject.argument),
        )

    checkouts = linked if repository.bare else [main, *linked]
    checkout = next((each for each in checkouts if each.branch == base and each.path.is_dir()), None)
    since = _squashed_part(repository, base, ref.tip, tip)
    merge = squash.SquashMerge(repository, ref.tip, tip, checkout, since)
    trial = merge.preview()
    if not trial.changed and not trial.conflicts:
        return None
    for upstream in _upstreams(repository, base):  # the squash would take in their unpulled commits too
        if unpulled := squash.count_shared(repository.git, tip, REMOTES + upstream, HEADS + base):
            raise BadInput(
                f"{subject.name} builds on {wording.count(unpulled, 'commit')} of {upstream} that {base} "
                f"lacks; pull {base} first, and close again"
            )
    if checkout and trial.in_the_way:
        raise WorktidyError(
            f"the merge would overwrite uncommitted files in {checkout.path}: "
            f"{wording.short_list(trial.in_the_way)}; commit or move them, and close again"
        )
    commits = merge.commits()
    message = message or _message(subject, commits, history.own_identity(repository.git, "AUTHOR"))
    return _Squash(Squashing(len(commits), message), trial.conflicts, partial(merge.commit, base, message))


def _require_recorded_branch(subject: _Subject) -> None:
    """Refuse a worktree that has left the branch it was started on, since a merge cannot be undone."""
    if not (worktree := subject.worktree):
        return
    recorded = [claim.branch for claim in worktree.claims if claim.branch and claim.anchor]
    if recorded and worktree.branch not in recorded:
        raise BadInput(
            f"{worktree.name} is on {worktree.branch or 'no branch'}, but was started on {recorded[-1]}; "
            "bring the work there, or close it without merging",
            ShellHint.from_words("git", "-C", worktree.path, "switch", recorded[-1]),
            CloseUnmergedHint(subject.argument),
        )


def _squashed_part(repository: Repository, base: str, base_tip: str, tip: str) -> str | None:
    """Return the branch's last commit that an earlier squash has merged, if any.

    Git does not know of that merge, so later commits would conflict with it, or fail to revert it.
    """
    if not (tips := squash.earlier_tips(repository.git, base_tip, tip, _EARLIER_TIPS_TRIED)):
        return None
    statuses = MergeFinder(repository, git_state.read(repository), base).statuses(map(MergeQuery, tips))
    for query, status in statuses.items():
        merged = status.merged
        if merged and history.merge_base(repository.git, merged.commit, base_tip) == merged.commit:
            return query.tip
    return None


def _message(subject: _Subject, commits: Sequence[squash.Commit], author: str) -> str:
    """Compose a message of the plan's title or the branch, the commits' subjects and their other authors."""
    title = subject.assignment and subject.assignment.title
    if len(commits) == 1 and commits[0].message and not title:
        paragraphs = [commits[0].message]
    else:
        subjects = (commit.message.partition("\n")[0] for commit in commits)
        heading = title or f"Squash {subject.items[-1].name}"
        paragraphs = [heading, "\n".join(f"* {line}" for line in subjects if line)]
    people = [person for each in commits for person in (each.author, *re.findall(_CO_AUTHOR, each.message))]
    credited = {author, *re.findall(_CO_AUTHOR, paragraphs[0])}
    trailers = [subject.assignment.trailer] if subject.assignment else []
    trailers += [f"Co-authored-by: {person}" for person in dict.fromkeys(people) if person not in credited]
    return "\n\n".join(filter(None, (*paragraphs, "\n".join(trailers))))


def _upstreams(repository: Repository, base: str) -> list[str]:
    """Return the base branch's remote-tracking branches, such as origin/main."""
    known = refs.read_refs(repository.git, REMOTES)
    names = branch_roles.find_target(HEADS + base, known, read_config(repository.git)).refs
    return [name.removeprefix(REMOTES) for name in names]


def _begin_resolving(repository: Repository, subject: _Subject, base: str) -> None:
    """Merge the base branch into the worktree, so that the conflicts show in its files."""
    _, linked = worktrees.list_worktrees(repository)
    worktree = next((each for each in linked if each.path == subject.folder), None)
    if worktree is None or not worktree.path.is_dir():
        raise BadInput(f"{subject.name} has no worktree; check its branch out, and merge {base} into it")
    squash.merge_into(worktree, base)
    if worktrees.paused_operation(worktree.entry) is None:
        merge = shell.command("git", "-C", worktree.path, "merge", base)
        raise WorktidyError(f"no merge is waiting in {worktree.path}; see what `{merge}` says")
