"""Gives each item its verdict from its facts, and lists the checks behind that verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, Scan
from worktidy.core.hints import CleanupHint, Hint, RemoveHint
from worktidy.core.model import EntryDrop, Item, Kind, Owner, StateRole, Unit, UnitStatus, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Check, CheckTopic
from worktidy.core.value import Value

_DAY = 86400
_QUIET_SECONDS = 15 * 60
_NOT_CHECKED = Obstacle(Reason(Why.NOT_CHECKED, "it is still being checked"))
_TOPIC_OF_WORK = {
    Why.UNMERGED_COMMITS: CheckTopic.COMMITS,
    Why.NO_PROOF: CheckTopic.COMMITS,
    Why.DETACHED_COMMITS: CheckTopic.COMMITS,
    Why.STAGED_FILES: CheckTopic.EDITS,
    Why.MODIFIED_FILES: CheckTopic.EDITS,
    Why.HIDDEN_EDITS: CheckTopic.EDITS,
    Why.UNTRACKED_FILES: CheckTopic.NEW_FILES,
    Why.IGNORED_FILES: CheckTopic.NEW_FILES,
    Why.LEFTOVER_FOLDER: CheckTopic.NEW_FILES,
    Why.STRAY: CheckTopic.NEW_FILES,
    Why.NESTED_REPOSITORY: CheckTopic.NESTED,
    Why.SUBMODULE_WORK: CheckTopic.NESTED,
    Why.PAUSED_OPERATION: CheckTopic.PAUSED,
}
_WORK_TOPICS = {
    Kind.WORKTREE: tuple(dict.fromkeys(_TOPIC_OF_WORK.values())),
    Kind.BRANCH: (CheckTopic.COMMITS,),
    Kind.FOLDER: (CheckTopic.NEW_FILES,),
    Kind.STATE: (CheckTopic.OTHER_WORK,),
}
_ABOUT_COMMITS = (Why.PULL_REQUEST, Why.MERGED, Why.NOTHING_UNIQUE)


class _Progress(Value, kw_only=True):
    """Whether the work on an item is finished, and why."""

    finished: bool
    reasons: tuple[Reason, ...]
    hint: Hint | None = None


def _finished(*reasons: Reason) -> _Progress:
    return _Progress(finished=True, reasons=reasons)


def _unfinished(*reasons: Reason, hint: Hint | None = None) -> _Progress:
    return _Progress(finished=False, reasons=reasons, hint=hint)


class Judge(Value):
    scan: Scan
    idle_days: float
    failed_is_finished: bool = False

    def judge(self, facts: Facts, *, named: Owner | bool = False) -> Item:
        """Return the item with its verdict. `named` is True if the user named it, or the owner they named."""
        item = self._verdict(facts, named=named)
        if item.pull_request is None:
            return item
        # The pull request is the first reason, unless something else keeps the item.
        request = (item.pull_request.reason,)
        reasons = request + item.reasons if item.verdict is Verdict.SAFE else item.reasons + request
        return replace(item, reasons=tuple(dict.fromkeys(reasons)))

    def _verdict(self, facts: Facts, *, named: Owner | bool) -> Item:
        item = _unjudged(facts, self._work(facts), self._title(facts))
        if facts.protections:
            return kept(item, Verdict.PROTECTED, facts.protections)
        if facts.uses:
            return kept(item, Verdict.IN_USE, facts.uses)
        if not facts.examined:
            return kept(item, Verdict.ACTIVE, [_NOT_CHECKED])
        find_progress = self._state_progress if facts.state else self._owners_progress
        progress = find_progress(facts, named=named)
        if facts.only_when_named and not named:
            progress = _unfinished(facts.only_when_named, *_merge_reasons(facts))
        if facts.left_unsaved and named is not True:  # naming its phase or task is not enough
            progress = _unfinished(facts.left_unsaved, *_merge_reasons(facts))
        if facts.pull_request and facts.pull_request.is_open and not facts.gone:
            if named is not True:
                progress = _unfinished(facts.pull_request.reason)
            elif facts.kind is Kind.BRANCH:  # it takes force, even if all of its commits are merged
                item = replace(item, work=item.work or (facts.pull_request.reason,))
        if not progress.finished:
            reasons = tuple(dict.fromkeys((*progress.reasons, *item.work, *facts.remarks)))
            # Agents run hints, so none may take what is unfinished, or meant to last.
            return replace(item, verdict=Verdict.ACTIVE, reasons=reasons, hint=progress.hint)
        reasons = (*_merge_reasons(facts), *progress.reasons, *facts.remarks)
        if item.work:
            force = remove_hint(facts, force=True)
            item = replace(item, has_fresh_work=self.recent_work(facts) is not None)
            return replace(item, verdict=Verdict.HAS_WORK, reasons=(*item.work, *reasons), hint=force)
        nothing = Reason(Why.NOTHING_UNIQUE, "it holds nothing that exists only here")
        return replace(item, reasons=tuple(dict.fromkeys(reasons)) or (nothing,), hint=remove_hint(facts))

    def recent_work(self, facts: Facts) -> Reason | None:
        """Return why someone may still want a worktree's work at hand: it was touched in the last day."""
        codes = {reason.code for reason in facts.work} - {Why.NESTED_REPOSITORY}
        is_in_files = set(map(_TOPIC_OF_WORK.get, codes)) <= {CheckTopic.EDITS, CheckTopic.NEW_FILES}
        touched = facts.work_touched
        if not (is_in_files and touched):
            touched = max(filter(None, [touched, facts.touched]), default=None)
        if touched is None or (quiet := max(self.scan.time - touched, 0)) >= _DAY:
            return None
        said = f"its work was touched {wording.age(quiet)} ago, so it is archived only by name"
        return Reason(Why.RECENTLY_TOUCHED, said)

    def _title(self, facts: Facts) -> str | None:
        if facts.state:
            return None
        units = [self.scan.units[owner] for owner in facts.owners]
        app_titles = (unit.title for unit in units if unit.by_location)
        titles = (*app_titles, facts.sighted_title, *(unit.title for unit in units), facts.first_subject)
        return next(filter(None, map(wording.one_line, titles)), None)

    def _work(self, facts: Facts) -> tuple[Reason, ...]:
        if facts.state and facts.needs_request:
            unit = self.scan.units[facts.state.owner]
            return () if unit.stage is UnitStatus.FINISHED else (Reason(Why.UNFINISHED, unit.note),)
        return facts.work

    def _state_progress(self, facts: Facts, *, named: Owner | bool) -> _Progress:
        assert facts.state
        unit = self.scan.units.get(facts.state.owner)
        if facts.gone:
            return _finished(Reason(Why.STALE_ENTRY, "what it names is gone"))
        if unit is None or (facts.state.role is StateRole.STALE and isinstance(facts.state, EntryDrop)):
            return _finished(Reason(Why.NAMED, "it was asked for"))
        code = Why.FINISHED if unit.stage is UnitStatus.FINISHED else Why.UNFINISHED
        note = Reason(code, unit.note or unit.label)
        if facts.state.role is StateRole.STALE:
            return _finished(replace(note, code=Why.STALE_STATE))
        if unit.stage is UnitStatus.FINISHED:
            return _finished(note)
        if named:
            return _finished()
        if facts.state.role is StateRole.FOLLOWS_UNIT and unit.stage is UnitStatus.SILENT:
            return _finished() if unit.owner in self.scan.claimed_by else self._inferred_progress(facts, unit)
        return _unfinished(note)

    def _owners_progress(self, facts: Facts, *, named: Owner | bool) -> _Progress:
        """Return the progress of a worktree, branch or folder. It is finished when all its owners are."""
        units = [self.scan.units[owner] for owner in facts.owners]
        deleted = (Reason(Why.FOLDER_DELETED, "its folder was deleted"),) if facts.gone else ()
        if facts.gone and units:
            return _finished(*deleted)
        found = [self._unit_progress(facts, unit) for unit in units] or [self._inferred_progress(facts, None)]
        waived = [named is True or (named and (u.owner == named or u.by_location)) for u in units] or [named]
        for progress, is_waived in zip(found, waived, strict=True):
            if not progress.finished and not is_waived:
                return replace(progress, reasons=(*deleted, *progress.reasons))
        return _finished(*deleted, *(reason for p in found if p.finished for reason in p.reasons))

    def _unit_progress(self, facts: Facts, unit: Unit) -> _Progress:
        if unit.stage is UnitStatus.SILENT:
            return self._inferred_progress(facts, unit)
        if unit.stage is UnitStatus.FINISHED or (unit.stage is UnitStatus.FAILED and self.failed_is_finished):
            return _finished(Reason(Why.FINISHED, unit.note))
        reasons = [Reason(Why.UNFINISHED, unit.note)]
        if unit.owner in self.scan.dead_executors:
            reasons.append(Reason(Why.DEAD_EXECUTOR, "but the process that ran it has ended"))
        elif self._is_idle(facts):
            reasons.append(self._idle_reason(facts))
        hint = CleanupHint(failed=True) if unit.stage is UnitStatus.FAILED else None
        return _unfinished(*reasons, hint=hint)

    def _inferred_progress(self, facts: Facts, unit: Unit | None) -> _Progress:
        """Return the progress where no tool reports any, so that a merge or idleness decides."""
        quiet = self._quiet_seconds(facts)
        recent = Reason(Why.RECENTLY_TOUCHED, f"touched {wording.age(quiet)} ago")
        if unit and (unit.gives_no_sign_of_life or facts.is_reopened) and quiet < _QUIET_SECONDS:
            return _unfinished(recent, Reason(Why.MAY_BE_RUNNING, "its agent may still be running"))
        if (facts.merged and facts.made_commits) or facts.kind is Kind.FOLDER:
            return _finished()
        if self._is_idle(facts):
            return _finished(self._idle_reason(facts))
        if facts.merged and facts.kind is Kind.BRANCH and unit and self._has_session_ended(unit):
            return _finished()  # an empty branch that the agent has left for another
        fresh = (Reason(Why.NO_COMMITS, "no commit has been made on it"),) if facts.merged else ()
        return _unfinished(recent, *fresh)

    def _has_session_ended(self, unit: Unit) -> bool:
        """Return whether an app's session has worktrees, and they are all finished and unused."""
        claimed = self.scan.claimed_by.get(unit.owner, []) if unit.by_location else []
        worktrees = [f for f in claimed if f.kind is Kind.WORKTREE and not f.gone and f.owner == unit.owner]
        return bool(worktrees) and all(self.judge(each).is_cleanable for each in worktrees)

    def _quiet_seconds(self, facts: Facts) -> float:
        """Return the time since the item was last touched, or 0 if that is unknown."""
        return max(self.scan.time - facts.touched, 0) if facts.touched else 0

    def _is_idle(self, facts: Facts) -> bool:
        return self._quiet_seconds(facts) >= self.idle_days * _DAY

    def _idle_reason(self, facts: Facts) -> Reason:
        return Reason(Why.IDLE, f"untouched for {wording.age(self._quiet_seconds(facts))}")


def kept(item: Item, verdict: Verdict, obstacles: Sequence[Obstacle]) -> Item:
    """Return the item with a verdict that keeps it, and with the obstacles' reasons and first hint."""
    hint = next((each.hint for each in obstacles if each.hint), None)
    return replace(item, verdict=verdict, reasons=tuple(o.reason for o in obstacles), hint=hint)


def remove_hint(facts: Facts, *, force: bool = False) -> Hint:
    if facts.state and facts.needs_request:
        return CleanupHint(state=True, opt_in=facts.state.role is StateRole.OPT_IN, force=force)
    name = None if facts.state else str(facts.path or facts.branch)
    return RemoveHint(facts.id, name, force=force, stop=bool(facts.leftovers) and not facts.gone)


def _unjudged(facts: Facts, work: tuple[Reason, ...], title: str | None) -> Item:
    return Item(
        facts.id,
        facts.kind,
        facts.name,
        Verdict.SAFE,
        (),
        facts.path,
        facts.branch,
        facts.owner,
        facts.anchor,
        work=work,
        merged=facts.merged if facts.made_commits else None,
        touched=facts.touched,
        gone=facts.gone,
        files=facts.state.paths if facts.state else (),
        role=facts.state.role if facts.state else None,
        title=title,
        processes=facts.leftovers,
        pull_request=facts.pull_request or next(iter(facts.merged_by if facts.made_commits else ()), None),
    )


def _merge_reasons(facts: Facts) -> tuple[Reason, ...]:
    if facts.merged is None:
        return ()
    target, commit = facts.merged.target, facts.merged.commit[:7]
    if not facts.made_commits:
        return (Reason(Why.NOTHING_UNIQUE, f"it has no commit that {target} lacks"),)
    where = f"({commit})" if facts.merged.by_ancestry else f"as {commit}"
    return (Reason(Why.MERGED, f"merged into {target} {where}"),)


def list_checks(judge: Judge, parts: Sequence[tuple[Facts, Item]]) -> Iterator[Check]:
    """Yield one check per topic. `parts` has an item, and then the branch that goes with it, if any."""
    lead, lead_item = parts[0]
    protections = [each.reason for facts, _ in parts for each in facts.protections]
    uses = [each.reason for facts, _ in parts for each in facts.uses]
    protections += _with_codes(lead_item.reasons, Why.HOLDS_WORKTREE)
    yield _check_from(CheckTopic.PROTECTION, protections)
    yield _check_from(CheckTopic.USE, [*uses, *_with_codes(lead_item.reasons, Why.NEEDED, Why.CHECKED_OUT)])
    if not lead.examined:
        yield from (Check(topic, None) for topic in (CheckTopic.FINISHED, *_WORK_TOPICS[lead.kind]))
        return

    if_unblocked = [judge.judge(replace(facts, protections=(), uses=())) for facts, _ in parts]
    work = [reason for item in (*if_unblocked, *(item for _, item in parts)) for reason in item.work]
    shown_elsewhere = {*work, *(remark for facts, _ in parts for remark in facts.remarks)}
    active = [item for item in if_unblocked if item.verdict is Verdict.ACTIVE]
    waiting = _with_codes(lead_item.reasons, Why.WAITING)
    progress = [r for r in (active or if_unblocked)[0].reasons if r not in shown_elsewhere]
    if waiting or active:
        signs = waiting or progress or list(active[0].reasons)
    else:
        signs = [r for r in progress if r.code not in _ABOUT_COMMITS] or _with_codes(progress, Why.MERGED)
    yield Check(CheckTopic.FINISHED, passed=not (waiting or active), reasons=tuple(signs))

    topics = {reason: _TOPIC_OF_WORK.get(reason.code, CheckTopic.OTHER_WORK) for reason in work}
    for topic in dict.fromkeys((*_WORK_TOPICS[lead.kind], *topics.values())):
        check = _check_from(topic, (reason for reason, each in topics.items() if each is topic))
        if check.passed and topic is CheckTopic.COMMITS:
            # An item that is named counts as finished, and only then does the judge speak of its merge.
            named = judge.judge(replace(parts[-1][0], protections=(), uses=()), named=True)
            check = replace(check, reasons=tuple(_with_codes(named.reasons, *_ABOUT_COMMITS)))
        yield check


def _check_from(topic: CheckTopic, faults: Iterable[Reason]) -> Check:
    found = tuple(dict.fromkeys(faults))
    return Check(topic, not found, found)


def _with_codes(reasons: Iterable[Reason], *codes: Why) -> list[Reason]:
    return [reason for reason in reasons if reason.code in codes]
