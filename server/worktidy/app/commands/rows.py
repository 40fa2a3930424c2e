"""Removes or archives rows that a user chose in a list, which may be out of date by now."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, replace

from worktidy.app.commands.cleanup import Removal, RemovalRequest, archive_title, names_of, removal_verb
from worktidy.app.project import Project
from worktidy.core.errors import BadInput
from worktidy.core.facts import Scan
from worktidy.core.model import Item, StateRole
from worktidy.core.plan import Plan
from worktidy.core.rows import Consent, RowChoice
from worktidy.core.selection import Archiving, Items, OwnedAmong, Selection

_Consents = dict[str, Consent]  # by item id


class RemoveRows(RemovalRequest):
    """Removes each item only as far as its consent goes, and no item that was not chosen."""

    choices: Sequence[RowChoice]
    _: KW_ONLY
    with_signals: bool = False  # for a list in which a unit's signal files have no rows of their own

    def removal(self, project: Project) -> Removal:
        chosen = _consents(self.choices)
        project.update_from_network(sorted(chosen))
        signals = _signals_of(project.list_items(), chosen) if self.with_signals else ()
        plan = _plan(project, dict.fromkeys(signals, Consent.IF_SAFE) | chosen)
        plan = replace(plan, kept=tuple(item for item in plan.kept if item.id in chosen))
        return Removal(project, plan, _title)


class ArchiveRows(RemovalRequest):
    """Archives the chosen worktrees and folders, each only as far as its consent goes."""

    choices: Sequence[RowChoice]

    def removal(self, project: Project) -> Removal:
        checkouts = {facts.id for facts in project.list_items().checkouts}
        chosen = {each: consent for each, consent in _consents(self.choices).items() if each in checkouts}
        if not chosen:
            raise BadInput("only a worktree or a folder can be archived, and there is none among these")
        project.update_from_network(sorted(chosen))
        return Removal(project, _plan(project, chosen, archive=True), archive_title, free=True)


def _consents(choices: Iterable[RowChoice]) -> _Consents:
    return {item_id: choice.consent for choice in choices for item_id in choice.item_ids}


def _plan(project: Project, chosen: _Consents, *, archive: bool = False) -> Plan:
    """Plan with the widest consent, and then drop each step that a plan with its own consent lacks."""
    selections = {
        Consent.FORCED: Selection(Items(tuple(chosen)), force=True, keep_branches=archive),
        Consent.NAMED: Selection(Items(tuple(chosen)), keep_branches=archive),
        Consent.IF_SAFE: Selection(OwnedAmong(frozenset(chosen)), keep_branches=archive),
    }
    given = [consent for consent in selections if consent in chosen.values()]
    widest = selections[given[0]]
    plan = project.plan(replace(widest, force=False, archiving=Archiving.ALL) if archive else widest)
    allowed: set[str] = set()
    refused: dict[str, Item] = {}
    for consent in given:  # the strictest last, so that it sees work that has appeared meanwhile
        own = plan if selections[consent] == plan.selection else project.plan(selections[consent])
        kept = {item.id: item for item in own.kept if chosen.get(item.id) is consent}
        allowed |= {step.id for step in own.steps if chosen.get(step.id) is consent}
        # What only waits for another item may go with that one.
        allowed |= {item.id for item in kept.values() if item.role is StateRole.FOLLOWS_UNIT}
        refused |= kept
    plan = plan.narrowed(allowed)
    going = {step.id for step in plan.steps}
    staying = {item.id: item for item in plan.kept} | refused
    return replace(plan, kept=tuple(item for item in staying.values() if item.id not in going))


def _signals_of(scan: Scan, chosen: _Consents) -> list[str]:
    """Return the signal files of the chosen items' units. Left behind, they would be the next warning."""
    owners = {owner for facts in scan.facts if facts.id in chosen for owner in facts.owners}
    signals = (f for f in scan.facts if f.state and f.state.role is StateRole.FOLLOWS_UNIT)
    return [facts.id for facts in signals if facts.owner in owners]


def _title(items: Sequence[Item]) -> str:
    titled = [replace(item, name=item.title or item.name) for item in items]
    return f"{removal_verb(items)} {names_of(titled)}"
