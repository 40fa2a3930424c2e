"""Squash-merges a worktree's branch, and then cleans up.

The commit has the plan's title, the commits' subjects and their other authors. What the base or its
remote-tracking branch has already is not merged again.
In a worktree that was closed, removed or moved, it needs a name, and does not turn to the only plan.
"""

import contextlib
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy.app.commands.close import squashing, subject
from worktidy.app.commands.close.squashing import Squash
from worktidy.app.commands.close.subject import Subject
from worktidy.app.flow import Answer, AnswerOption, FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, WorktidyError
from worktidy.core.facts import Scan
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Closed, Outcome, Squashing
from worktidy.core.selection import Items, Selection
from worktidy.core.value import Value
from worktidy.git.runner import GitError
from worktidy.trash import transactions
from worktidy.trash.store.trash_folder import Action


class _Closing(Value):
    """What a close would merge, and what it would then remove."""

    subject: Subject
    base: str | None
    wants_merge: bool
    cleanup: Plan
    merged_into: str | None = None
    squash: Squash | None = None

    @property
    def conflicts(self) -> tuple[str, ...]:
        return self.squash.trial.conflicts if self.squash else ()

    def result(self, outcome: Outcome, commit: str | None = None) -> Closed:
        about, squash = self.subject, None if self.conflicts else self.squash
        return Closed(
            **vars(Outcome(dry_run=outcome.dry_run) if self.conflicts else outcome),
            name=about.name,
            argument=about.argument,
            worktree=about.worktree.path if about.worktree else None,
            base=self.base,
            branch=about.branch.branch if about.branch else None,
            has_commits=about.tip is not None,
            wants_merge=self.wants_merge,
            merged_into=self.merged_into,
            squash=Squashing(squash.commits, squash.message, commit) if squash else None,
            conflicts=self.conflicts,
        )


class Close(Request):
    name: str | None  # a plan, worktree or branch; by default the one at `cwd`
    cwd: Path
    message: str | None = None
    _: KW_ONLY
    merge: bool = True  # without it, the branch stays as it is
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.message is not None and not self.merge:
            raise BadRequest(
                "{} and {} cannot be used together: no commit, no message", "message", "no_merge"
            )
        if self.message is not None and (not self.message.strip() or "\0" in self.message):
            raise BadInput("the commit message is empty, or is not text")

    def begin(self, project: Project) -> FlowState:
        notes = project.recover(dry_run=self.dry_run)
        closing = self._plan_merge_and_cleanup(project)
        closing = replace(closing, cleanup=closing.cleanup.with_notes(*notes))
        outcome = closing.cleanup.preview
        if closing.squash:
            outcome = replace(
                outcome, removed=tuple(_as_if_merged(i, closing.squash) for i in outcome.removed)
            )
        preview = closing.result(outcome)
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
        found = subject.find(scan, self.name, self.cwd)
        base = next((target for facts in found.items for target in facts.targets), scan.target)
        return _Closing(found, base, self.merge, project.plan(self._selection(scan, found)))

    def _plan_merge_and_cleanup(self, project: Project) -> _Closing:
        closing = self._plan_cleanup(project)
        if merged_into := _merged_into(project, closing):
            return replace(closing, merged_into=merged_into)
        if not self.merge:
            return closing
        message = self.message and self.message.strip()
        return replace(
            closing, squash=squashing.prepare(project.repository, closing.subject, closing.base, message)
        )

    def _selection(self, scan: Scan, found: Subject) -> Selection:
        ids = [facts.id for facts in found.items if self.merge or facts.kind is not Kind.BRANCH]
        owners = {owner for facts in found.items for owner in facts.owners}
        owners |= {found.assignment.owner} if found.assignment else set()
        # A group's state is for all of its worktrees, so it is left to the group's cleanup.
        ending = {o for o in owners if (unit := scan.units.get(o)) and unit.is_closable and not unit.is_group}
        ids += [facts.id for facts in scan.facts if facts.state and facts.owner in ending]
        edits = (found.assignment.mark_done,) if found.assignment and found.assignment.mark_done else ()
        return Selection(
            Items(tuple(ids), edits), force=True, keep_branches=not self.merge, spare_caller=True
        )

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
                    advance = now.squash.commit(project.repository)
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
            outcome = replace(
                outcome, notes=(*outcome.notes, Note("close it again once it is no longer in use"))
            )
        return now.result(outcome, commit)

    def _after_conflict(self, project: Project, closing: _Closing) -> Proposal:
        unchanged = closing.result(Outcome())

        def resolve(control: Control) -> Closed:
            squashing.begin_resolving(project.repository, closing.subject, closing.base or "")
            return replace(unchanged, is_resolving=True)

        def accept(answer: Answer) -> Job:
            if answer.way is AnswerOption.RESOLVE:
                return Job(f"Merge {closing.base}", resolve, stoppable=False)
            unmerged = Close(closing.subject.argument, project.root, merge=False)
            return Job("Checking", lambda _: unmerged.begin(project), stoppable=False)

        return Proposal(unchanged, unchanged, accept, ways=(AnswerOption.RESOLVE, AnswerOption.KEEP_BRANCH))


def _merged_into(project: Project, closing: _Closing) -> str | None:
    """Return the base branch or its upstream, if that has the work already.

    A second merge would conflict with later edits, or repeat a pull request that is not pulled yet.
    """
    source = closing.subject.items[-1].id if closing.subject.items else None
    preview, base = closing.cleanup.preview, closing.base
    merged = next((item.merged for item in (*preview.removed, *preview.kept) if item.id == source), None)
    if merged and base and merged.target in (base, *squashing.upstreams(project.repository, base)):
        return merged.target
    return None


def _with_current_state(approved: Plan, now: Plan) -> Plan:
    """Return the approved plan with the state files as the merge left them, but none that were not shown."""
    allowed = {path for step in approved.steps if step.facts.state for path in step.facts.state.paths}
    steps = [step for step in approved.steps if not step.facts.state]
    steps += [step for step in now.steps if step.facts.state and allowed >= set(step.facts.state.paths)]
    return replace(approved, steps=tuple(steps), selection=now.selection)


def _as_if_merged(item: Item, squash: Squash) -> Item:
    if item.kind is not Kind.BRANCH:
        return item
    reason = Reason(Why.TO_BE_MERGED, f"squashed into {squash.base} first")
    return replace(item, verdict=Verdict.SAFE, work=(), reasons=(reason,))
