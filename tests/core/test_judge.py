"""One item's facts to its verdict."""

import pytest

from core.facts import (
    APP,
    DIRTY,
    FAILED,
    FINISHED,
    FRESH,
    IDLE,
    IDLE_DAYS,
    MERGED,
    MINUTE,
    NOW,
    PROTECTED,
    SILENT,
    UNFINISHED,
    USED,
    scan,
    state,
    worktree,
)
from worktidy.core.hints import RemoveHint
from worktidy.core.judge import Judge
from worktidy.core.model import StateRole
from worktidy.core.reasons import Reason, Why

LASTING = {"only_when_named": Reason(Why.LONG_LIVED, "it lasts")}

# facts: the verdict and first reason in a sweep, and the verdict when it is named
TABLE = {
    "protection comes first": (
        worktree("w", FINISHED, **PROTECTED, **USED),
        "protected",
        "protected-by-setting",
        "protected",
    ),
    "use comes before work": (worktree("w", FINISHED, **USED, **DIRTY), "in-use", "live-process", "in-use"),
    "not examined": (worktree("w", FINISHED, examined=False), "active", "not-checked", "active"),
    "finished": (worktree("w", FINISHED), "safe", "finished", "safe"),
    "finished, with work": (worktree("w", FINISHED, **DIRTY), "has-work", "untracked-files", "has-work"),
    "unfinished, though merged and idle": (
        worktree("w", UNFINISHED, **MERGED, **IDLE),
        "active",
        "unfinished",
        "safe",
    ),
    "failed": (worktree("w", FAILED), "active", "unfinished", "safe"),
    "one of two owners is not done": (worktree("w", FINISHED, UNFINISHED), "active", "unfinished", "safe"),
    "silent and merged": (worktree("w", SILENT, **MERGED), "safe", "landed", "safe"),
    "silent and recent": (worktree("w", SILENT, **DIRTY), "active", "recently-touched", "has-work"),
    "no commit yet": (worktree("w", **FRESH), "active", "recently-touched", "safe"),
    "no commit, and idle": (worktree("w", **FRESH, **IDLE), "safe", "nothing-unique", "safe"),
    "of unknown age": (worktree("w", touched=None), "active", "recently-touched", "safe"),
    "touched in the future": (worktree("w", touched=NOW * 2), "active", "recently-touched", "safe"),
    "an app that may be running": (worktree("w", APP, **MERGED), "active", "recently-touched", "safe"),
    "an app that is quiet": (
        worktree("w", APP, **MERGED, touched=NOW - 16 * MINUTE),
        "safe",
        "landed",
        "safe",
    ),
    "deleted, though unfinished": (worktree("w", UNFINISHED, gone=True), "safe", "folder-deleted", "safe"),
    "long-lived": (worktree("w", **MERGED, **IDLE, **LASTING), "active", "long-lived", "safe"),
    "stale state": (state("s", FINISHED, StateRole.STALE), "safe", "stale-state", "safe"),
    "an unfinished unit's state": (state("s", UNFINISHED), "active", "unfinished", "safe"),
    "unfinished state on request": (
        state("s", UNFINISHED, StateRole.ON_REQUEST),
        "active",
        "unfinished",
        "has-work",
    ),
}


def judge(facts, named=False, **options):
    return Judge(scan(facts), IDLE_DAYS, **options).judge(facts, named=named)


@pytest.mark.parametrize(("facts", "verdict", "code", "if_named"), TABLE.values(), ids=TABLE)
def test_verdict(facts, verdict, code, if_named):
    item = judge(facts)
    assert (item.verdict, item.reasons[0].code, judge(facts, named=True).verdict) == (verdict, code, if_named)


@pytest.mark.parametrize("facts", [row[0] for row in TABLE.values()], ids=TABLE)
def test_no_hint_takes_what_is_live_or_protected(facts):
    item = judge(facts)
    assert isinstance(item.hint, RemoveHint) == item.is_cleanable


def test_failed_units_finish_on_request():
    assert judge(worktree("w", FAILED), failed_is_finished=True).verdict == "safe"


def test_naming_a_unit_waives_only_that_owner_and_those_by_location():
    assert judge(worktree("w", UNFINISHED, APP), UNFINISHED.owner).verdict == "safe"
    assert judge(worktree("w", UNFINISHED, FAILED), UNFINISHED.owner).verdict == "active"
