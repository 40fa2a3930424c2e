"""The picker's rows: which are there, which are shown in what order, and which are ticked."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from worktidy.core import rows
from worktidy.core.model import Kind, Problem, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.rows import Row
from worktidy.core.value import Value
from worktidy.present import phrases

RowKey = tuple[Path, str]  # its repository, and its leading item's id

NEXT_ORDER = {"verdict": "size", "size": "age", "age": "verdict"}
_BEST_FIRST = list(reversed(Verdict))
_UNMERGED = (Why.UNMERGED_COMMITS, Why.NO_PROOF, Why.DETACHED_COMMITS)


class Candidate(Value):
    root: Path
    place: str  # what to call its repository
    row: Row

    @cached_property
    def key(self) -> RowKey:
        return self.root, self.row.lead.id

    @property
    def touched(self) -> float | None:
        return max(filter(None, (item.touched for item in self.row.items)), default=None)

    @cached_property
    def label(self) -> str:
        """Its verdict in a word or two. Work in a merged worktree is told from abandoned work."""
        if (verdict := self.row.verdict) is not Verdict.HAS_WORK:
            return {Verdict.IN_USE: "in use", Verdict.PROTECTED: "kept"}.get(verdict, verdict.value)
        if any(reason.code in _UNMERGED for reason in self.row.work):
            return "unmerged"
        return "merged+work" if any(item.merged for item in self.row.items) else "work"

    @cached_property
    def words(self) -> str:
        """What a search looks through."""
        lead = self.row.lead
        owner = f"{lead.owner.tool} {lead.owner.unit}" if lead.owner else None
        verdicts = (self.label, self.row.verdict, phrases.VERDICTS[self.row.verdict])
        parts = (self.row.title, lead.name, lead.branch, lead.kind, owner, self.place, *verdicts)
        return "\n".join(filter(None, parts)).casefold()


def candidates(inventory: Inventory) -> dict[RowKey, Candidate]:
    place = "strays" if inventory.of_strays else inventory.root.name
    listed = rows.from_items(item for item in inventory.items if not item.is_always_there)
    return {each.key: each for each in (Candidate(inventory.root, place, row) for row in listed)}


class Board:
    def __init__(self) -> None:
        self.order, self.search = "verdict", ""
        self.sizes: dict[RowKey, int] = {}
        self.by_root: dict[Path, list[Candidate]] = {}
        self.every: list[Candidate] = []
        self.shown: list[Candidate] = []
        self._problems: dict[Path, tuple[Problem, ...]] = {}
        self._choices: dict[RowKey, bool] = {}  # the user's own

    def load(self, found: Inventory | Problem) -> None:
        """Put it in the place of what was known of that repository."""
        if isinstance(found, Problem):
            self.by_root.pop(found.path, None)
            self._problems[found.path] = (found,)
        else:
            self.by_root[found.root] = list(candidates(found).values())
            self._problems[found.root] = found.problems
        self.every = [each for root in sorted(self.by_root) for each in self.by_root[root]]

    @property
    def problems(self) -> list[Problem]:
        return [problem for problems in self._problems.values() for problem in problems]

    def arrange(self) -> None:
        words = self.search.casefold().split()
        found = (each for each in self.every if all(word in each.words for word in words))
        self.shown = sorted(found, key=self._rank)

    def _rank(self, each: Candidate) -> tuple[float, ...]:
        """The largest or the oldest comes first. By verdict, no row moves when its size arrives."""
        if self.order == "size":
            return (-self.sizes.get(each.key, -1),)
        if self.order == "age":
            return (each.touched or math.inf,)
        return _BEST_FIRST.index(each.row.verdict), each.row.is_loose_branch, each.row.lead.kind is Kind.STATE

    def is_ticked(self, each: Candidate) -> bool:
        return each.row.may_go and self._choices.get(each.key, each.row.is_ready)

    def set_ticks(self, keys: Iterable[RowKey], *, is_ticked: bool) -> None:
        self._choices |= dict.fromkeys(keys, is_ticked)

    def tick_the_safe(self) -> None:
        """Tick as at the start. That is no tick by hand, so it can never lead to force."""
        for each in self.shown:
            self._choices.pop(each.key, None)

    @property
    def ticked(self) -> list[Candidate]:
        """Only rows that are shown: what a search hides is left alone."""
        return [each for each in self.shown if self.is_ticked(each)]

    @property
    def ticked_by_hand(self) -> frozenset[RowKey]:
        return frozenset(key for key, is_ticked in self._choices.items() if is_ticked)
