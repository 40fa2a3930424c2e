"""Lists the checks behind a verdict, including those that passed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from worktidy.core.details import Check, CheckTopic
from worktidy.core.facts import Facts
from worktidy.core.judge import Judge
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why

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
    Kind.WORKTREE: (
        CheckTopic.COMMITS,
        CheckTopic.EDITS,
        CheckTopic.NEW_FILES,
        CheckTopic.NESTED,
        CheckTopic.PAUSED,
    ),
    Kind.BRANCH: (CheckTopic.COMMITS,),
    Kind.FOLDER: (CheckTopic.NEW_FILES,),
    Kind.STATE: (CheckTopic.OTHER_WORK,),
}
_ABOUT_COMMITS = (Why.PULL_REQUEST, Why.MERGED, Why.NOTHING_UNIQUE)


def list_checks(judge: Judge, parts: Sequence[tuple[Facts, Item]]) -> Iterator[Check]:
    """Yield one check per topic. `parts` has an item, and then the branch that goes with it, if any."""
    lead, lead_item = parts[0]
    protections = [each.reason for facts, _ in parts for each in facts.protections]
    uses = [each.reason for facts, _ in parts for each in facts.uses]
    yield _check_from(
        CheckTopic.PROTECTION, [*protections, *_with_codes(lead_item.reasons, Why.HOLDS_WORKTREE)]
    )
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
        yield Check(CheckTopic.FINISHED, False, tuple(waiting or progress or active[0].reasons))
    else:
        signs = [reason for reason in progress if reason.code not in _ABOUT_COMMITS]
        yield Check(CheckTopic.FINISHED, True, tuple(signs or _with_codes(progress, Why.MERGED)))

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
