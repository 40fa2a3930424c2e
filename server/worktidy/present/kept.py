"""Sorts what a cleanup leaves by why it stays, and gives each kind its way on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from worktidy.core import rows
from worktidy.core.hints import CommandHint, Note
from worktidy.core.model import Item, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Outcome
from worktidy.core.rows import Row
from worktidy.present import hints


class _Kind(NamedTuple):
    why: str
    fits: Callable[[Row], bool]
    option: str | None  # of the cleanup that takes it
    effect: str  # of that cleanup; with no option, the whole advice


def _can_be_archived(row: Row) -> bool:
    return row.verdict is Verdict.HAS_WORK and row.is_archivable


def _has_fresh_work(row: Row) -> bool:
    return _can_be_archived(row) and row.lead.has_fresh_work


def _has_leftovers(row: Row) -> bool:
    return row.lead.has(Why.LEFTOVER_PROCESS)


def _has_only_leftovers(row: Row) -> bool:
    return _has_leftovers(row) and not row.lead.work


def _is_safe_branch(row: Row) -> bool:
    return row.verdict is Verdict.SAFE and row.is_loose_branch


_LATE = (Why.CHANGED, Why.CANCELLED, Why.FAILED)
# A row belongs to the first kind that fits.
_KINDS = (
    _Kind("after the preview", lambda row: row.lead.has(*_LATE), None, ""),
    _Kind("protected", lambda row: row.verdict is Verdict.PROTECTED, None, ""),
    _Kind(
        "with no owner", lambda row: row.lead.has(Why.NOT_CHECKED), "--unowned", "takes those that are safe"
    ),
    _Kind("held by leftover processes", _has_only_leftovers, "--stop", "stops them, and goes on"),
    _Kind("with work and leftover processes", _has_leftovers, "--deep", "stops them, and archives it"),
    _Kind("in use", lambda row: row.verdict is Verdict.IN_USE, None, "clean up again once that has ended"),
    _Kind(
        "not finished",
        lambda row: row.verdict is Verdict.ACTIVE,
        None,
        "each can go by name, or once it is idle or merged; a fetch shows new merges",
    ),
    _Kind("whose worktree is archived", _is_safe_branch, None, "a later cleanup takes what is merged"),
    _Kind("with work from the last day", _has_fresh_work, None, "each can be archived by name"),
    _Kind("with work", _can_be_archived, "--archive", "saves the work, and frees the rest"),
    _Kind("with unmerged or unique work", lambda row: True, None, ""),
)


class KeptGroup(NamedTuple):
    why: str
    rows: Mapping[Path, Sequence[Row]]
    way_on: Note | None

    @property
    def items(self) -> list[Item]:
        return [item for listed in self.rows.values() for row in listed for item in row.items]


def groups(cleanups: Mapping[Path, Outcome], reach: Sequence[str]) -> Iterator[KeptGroup]:
    """Yield a group for each kind that has rows. Every item that stays is in exactly one."""
    by_kind: dict[_Kind, dict[Path, list[Row]]] = {kind: {} for kind in _KINDS}
    for root, report in cleanups.items():
        for row in rows.from_items((*report.kept, *report.passed_over)):
            kind = next(kind for kind in _KINDS if kind.fits(row))
            by_kind[kind].setdefault(root, []).append(row)
    for kind, members in by_kind.items():
        if members:
            yield KeptGroup(kind.why, members, _way_on(kind, next(iter(members.values()))[0], reach))


def _way_on(kind: _Kind, first: Row, reach: Sequence[str]) -> Note | None:
    if kind.option:
        return Note("", (CommandHint(("cleanup", *reach, kind.option), effect=kind.effect),))
    if kind.effect:
        return Note(kind.effect)
    look = hints.look_at(first) if kind is _KINDS[-1] else None
    return Note("", (look,)) if look else None
