"""Made-up facts, for the tables of the pure core."""

from pathlib import Path

from worktidy.core.facts import Facts, Obstacle, Scan, state_id
from worktidy.core.model import Claim, Kind, Merged, Owner, StateFiles, StateRole, Unit, UnitStatus
from worktidy.core.reasons import Reason, Why

NOW, MINUTE, DAY = 1e9, 60, 86400
IDLE_DAYS = 3
UNITS = {stage: Unit(Owner("tool", stage.value), stage.value, stage, stage.value) for stage in UnitStatus}
APP = Unit(Owner("app", "1"), "app", UnitStatus.SILENT, by_location=True, gives_no_sign_of_life=True)
FINISHED, FAILED, UNFINISHED, SILENT = UNITS.values()

MERGED = {"merged": Merged("main", "a" * 40, by_ancestry=False), "made_commits": True}
FRESH = {"merged": Merged("main", "a" * 40, by_ancestry=True)}
DIRTY = {"work": (Reason(Why.UNTRACKED_FILES, "notes"),)}
UNMERGED = {"work": (Reason(Why.UNMERGED_COMMITS, "a commit"),)}
USED = {"uses": (Obstacle(Reason(Why.LIVE_PROCESS, "a shell")),)}
PROTECTED = {"protections": (Obstacle(Reason(Why.PROTECTED_BY_SETTING, "a pattern")),)}
IDLE = {"touched": NOW - 4 * DAY}


def _fields(units, more):
    claims = tuple(Claim(unit.owner) for unit in units)
    return {"claims": claims, "examined": True, "touched": NOW - MINUTE, "tip": "b" * 40, **more}


def worktree(name, *units, **more):
    """Its id is its name, and its branch is `name`'s last part with "b-" before it."""
    held = f"b-{Path(name).name}"
    place = {"path": Path("/src", name), "entry": Path("/src/.git", name), "branch": held}
    return Facts(
        name, Kind.WORKTREE, name, **place | {"holds_branches": frozenset([held])} | _fields(units, more)
    )


def branch(name, *units, **more):
    return Facts(f"b-{name}", Kind.BRANCH, f"b-{name}", branch=f"b-{name}", **_fields(units, more))


def state(name, unit, role=StateRole.FOLLOWS_UNIT, kind=StateFiles, **more):
    files = kind(unit.owner, name, name, role, (Path("/src", name),), **more)
    return Facts(state_id(files), Kind.STATE, name, files.paths[0], examined=True, state=files)


def scan(*facts):
    units = {unit.owner: unit for unit in (*UNITS.values(), APP)}
    return Scan(Path("/src"), NOW, "main", facts, units, frozenset(), ())
