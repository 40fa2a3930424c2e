"""The titles of the plans for which the worktree script made a worktree each."""

import re
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import private
from worktidy.agents.paths import recorded_path
from worktidy.core.model import Claim, Sighting
from worktidy.system import fs, spelling

_PLAN_FILE = r'"plan_file"\s*:\s*"([^"]+)"'  # the file is not JSON when its phase is 03
_OBJECTIVE = r"<objective>\s*([^<\n]+)"
_HEADING = r"(?m)^# +(.+)"


def of_plans(claims: list[Claim], root: Path, status_file: str) -> Iterator[Sighting]:
    """A phase may have several, so the title is the worktree's and the branch's, and not the unit's."""
    for claim in claims:
        plan = claim.worktree and (_named(claim.worktree / status_file, root) or _numbered(claim, root))
        source = _head(plan) if plan else ""
        if title := re.search(_OBJECTIVE, source) or re.search(_HEADING, source):
            yield from (Sighting(each, title=title[1]) for each in (claim.worktree, claim.branch) if each)


def _head(file: Path) -> str:
    return b"".join(private.ends(file, tail=0)).decode("utf-8-sig", "replace")


def _named(status: Path, root: Path) -> Path | None:
    named = re.search(_PLAN_FILE, _head(status))
    plan = recorded_path(named[1], root) if named else None
    return plan if plan and fs.inside(spelling.real(plan), root) and plan.is_file() else None


def _numbered(claim: Claim, root: Path) -> Path | None:
    """The loop replaces the status file. The branch still has the plan's number."""
    if not (number := re.fullmatch(r"phase/[^/]+/plan-([0-9]+)", claim.branch or "")):
        return None
    name = rf"0*{re.escape(claim.owner.unit)}-{number[1]}-PLAN\.md"
    files = (file for phase in fs.children(root / ".planning/phases") for file in fs.children(phase.path))
    return next((Path(file.path) for file in files if re.fullmatch(name, file.name)), None)
