"""Adds what agent tools' sessions record about worktrees and branches to their facts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core.facts import Facts
from worktidy.core.model import AgentActivity
from worktidy.scan.usage.in_use import UsageCheck


def add_agent_activity(
    items: Iterable[Facts], sightings: Iterable[AgentActivity], liveness: UsageCheck
) -> list[Facts]:
    by_subject: dict[Path | str | None, list[AgentActivity]] = defaultdict(list)
    for sighting in sightings:
        by_subject[sighting.subject].append(sighting)
    return [
        _with_activity(each, seen, liveness) if (seen := by_subject.get(each.path or each.branch)) else each
        for each in items
    ]


def _with_activity(facts: Facts, seen: Sequence[AgentActivity], liveness: UsageCheck) -> Facts:
    return replace(
        facts,
        uses=(*facts.uses, *liveness.obstacles_from(seen)),
        remarks=(*facts.remarks, *dict.fromkeys(each.remark for each in seen if each.remark)),
        touched=facts.touched and max(facts.touched, *(each.active_at for each in seen)),
        sighted_title=next((each.title for each in seen if each.title), None),
    )
