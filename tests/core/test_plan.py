"""Verdicts and a selection to ordered steps."""

from dataclasses import replace
from pathlib import Path
from types import NoneType

import pytest

from core.facts import (
    DIRTY,
    FINISHED,
    IDLE_DAYS,
    MERGED,
    PROTECTED,
    UNFINISHED,
    UNMERGED,
    USED,
    branch,
    scan,
    state,
    worktree,
)
from worktidy.core import plan
from worktidy.core.facts import Dependent, ReachableCommit
from worktidy.core.model import EntryDrop, FileMove, FileRewrite, RegistryEntry, StateFiles, StateRole
from worktidy.core.selection import AllOwned, Archiving, Items, OfUnit, OwnedAmong, Selection, StateOnRequest

SHOP = (
    worktree("done", FINISHED), branch("done", FINISHED),
    worktree("dirty", FINISHED, **DIRTY), branch("dirty", FINISHED),
    worktree("busy", UNFINISHED), branch("busy", UNFINISHED, **UNMERGED),
    worktree("mine", **MERGED), branch("mine", **MERGED),
    worktree("main", **PROTECTED),
    state("signal", FINISHED),
    state("cycle", FINISHED, StateRole.ON_REQUEST), state("memory", FINISHED, StateRole.OPT_IN),
)  # fmt: skip
PHASE = OfUnit(FINISHED.owner)

# selection: what goes, in order, and what is listed as kept. An archive has a star.
SELECTIONS = {
    "no items": (Selection(Items(), force=True), "", ""),
    "among none": (Selection(OwnedAmong(frozenset()), force=True), "", ""),
    "all owned": (Selection(AllOwned()), "done b-done", "dirty b-dirty busy b-busy signal"),
    "by force": (Selection(AllOwned(), force=True), "done dirty b-done b-dirty signal", "busy b-busy"),
    "unowned too": (
        Selection(AllOwned(unowned_too=True)),
        "done mine b-done b-mine",
        "dirty b-dirty busy b-busy signal",
    ),
    "a sweep names nothing": (Selection(OwnedAmong(frozenset({"busy", "done"}))), "done", "busy"),
    "a unit": (Selection(OfUnit(UNFINISHED.owner)), "busy", "b-busy"),
    "a worktree brings its branch": (Selection(Items(("busy",)), force=True), "busy b-busy", ""),
    "or leaves it": (Selection(Items(("done",)), keep_branches=True), "done", ""),
    "a branch does not bring its worktree": (Selection(Items(("b-done",)), force=True), "", "b-done"),
    "nothing overrides a protection": (
        Selection(Items(("main",)), force=True, even_if_in_use=True),
        "",
        "main",
    ),
    "state": (Selection(StateOnRequest()), "cycle", ""),
    "state, opting in": (Selection(StateOnRequest(opt_in=True)), "cycle memory", ""),
    "archives spare their branches": (
        Selection(PHASE, archiving=Archiving.WITH_WORK),
        "done dirty* b-done signal",
        "",
    ),
    "a named archive": (Selection(Items(("done",)), archiving=Archiving.ALL), "done*", ""),
}
NEEDED_BY = lambda name: {"dependents": (Dependent(name, "a link"),)}  # noqa: E731
HELD = {"reachable_commits": (ReachableCommit("c0ffee", frozenset({"refs/heads/b-holder"})),)}

# facts: what a sweep takes, and the first reason of each that it keeps
DEPENDENCIES = {
    "inner before outer": ([worktree("a", FINISHED), worktree("a/b", FINISHED)], "a/b a", {}),
    "outer stays with inner": (
        [worktree("a", FINISHED), worktree("a/b", **USED)],
        "",
        {"a": "holds-worktree"},
    ),
    "needed by what stays": ([worktree("a", FINISHED, **NEEDED_BY("b")), worktree("b")], "", {"a": "needed"}),
    "needed by what goes": ([worktree("a", FINISHED, **NEEDED_BY("b")), worktree("b", FINISHED)], "a b", {}),
    "needed by each other": (
        [worktree("a", FINISHED, **NEEDED_BY("b")), worktree("b", FINISHED, **NEEDED_BY("a"))],
        "a b",
        {},
    ),
    "needed down a chain": (
        [
            worktree("a", FINISHED, **NEEDED_BY("b")),
            branch("a", FINISHED),
            worktree("b", FINISHED, **NEEDED_BY("c")),
        ],
        "",
        {"a": "needed", "b-a": "checked-out", "b": "needed"},
    ),
    "a commit whose only branch goes": (
        [worktree("a", FINISHED, **HELD), branch("holder", FINISHED)],
        "b-holder",
        {"a": "detached-commits"},
    ),
}


def make(facts, selection):
    return plan.make_plan(scan(*facts), IDLE_DAYS, selection)


def going(made):
    return " ".join(step.item.name + "*" * step.is_archive for step in made.steps)


@pytest.mark.parametrize(("selection", "goes", "stays"), SELECTIONS.values(), ids=SELECTIONS)
def test_selection(selection, goes, stays):
    made = make(SHOP, selection)
    assert (going(made), " ".join(item.name for item in made.kept)) == (goes, stays)


@pytest.mark.parametrize(("facts", "goes", "stays"), DEPENDENCIES.values(), ids=DEPENDENCIES)
def test_dependency(facts, goes, stays):
    made = make(facts, Selection(AllOwned()))
    assert (going(made), {item.name: item.reasons[0].code for item in made.kept}) == (goes, stays)


def test_what_is_in_use_goes_only_with_both_flags_and_claims_no_work():
    facts, named = [worktree("a", **USED)], Items(("a",))
    assert going(make(facts, Selection(named, force=True))) == ""
    assert going(make(facts, Selection(named, even_if_in_use=True))) == ""
    [step] = make(facts, Selection(named, force=True, even_if_in_use=True)).steps
    assert not step.item.work


def test_each_kind_of_change_is_a_step_of_its_own():
    edits = [
        state("plan", FINISHED, kind=FileMove, destination=Path("/src/done")),
        state("registry", FINISHED, StateRole.STALE, FileRewrite, content=b"{}", loss="entries"),
        state("entry", FINISHED, StateRole.STALE, EntryDrop, entry=RegistryEntry("3", {})),
    ]
    facts = [*edits, state("signal", FINISHED), branch("a", FINISHED), worktree("a", FINISHED)]
    assert [(type(step), type(step.facts.state)) for step in make(facts, Selection(PHASE)).steps] == [
        (plan.TrashWorktree, NoneType),
        (plan.DeleteBranch, NoneType),
        *((plan.TrashFiles, kind) for kind in (FileMove, FileRewrite, EntryDrop, StateFiles)),
    ]


@pytest.mark.parametrize("change", [{"tip": "c" * 40}, {"fingerprint": 1}, DIRTY, USED], ids=str)
def test_an_approved_plan_only_shrinks(change):
    before, selection = [worktree("a", FINISHED), branch("a", FINISHED)], Selection(AllOwned(), force=True)
    after = [replace(before[0], **change), before[1], worktree("later", FINISHED)]
    approved = make(before, selection)

    confirmed = approved.confirmed_by(make(after, selection))

    assert (going(approved), going(confirmed)) == ("a b-a", "")
    assert [item.name for item in confirmed.kept] == ["a", "b-a"]
