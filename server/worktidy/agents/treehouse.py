"""treehouse: a pool of worktrees at `<pool>/<slot>/<repository>`, which it lends to agents and reuses.

It owns nothing here, since a pool is meant to last. A worktree that is on loan is in use.
"""

from pathlib import Path

from worktidy.agents import app_files
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import AgentActivity, Json, RepositoryLayout
from worktidy.core.reasons import Reason, Why
from worktidy.system.files.textfile import Document

_LEASED = Reason(Why.LIVE_SESSION, "it is leased from treehouse, until `treehouse return` releases it")
_BORROWED = Reason(Why.LIVE_SESSION, "a running program has it from treehouse")
_UNKNOWN = Reason(Why.LIVE_SESSION, "treehouse's records cannot be read, so it may be leased")


def _read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    pools: dict[Path, list[Path]] = {}
    for checkout in layout.checkouts:
        pools.setdefault(checkout.path.parent.parent, []).append(checkout.path)
    for pool, worktrees in pools.items():
        problems_before = len(found.problems)
        slots = found.read(pool / "treehouse-state.json", _parse_slots) or {}
        for worktree in worktrees:
            slot = slots.get(worktree.parts[-2:], {})
            if len(found.problems) > problems_before:
                found.activities.append(AgentActivity(worktree, _UNKNOWN))
            elif slot.get("leased"):
                found.activities.append(AgentActivity(worktree, _LEASED))
            elif isinstance(pid := slot.get("owner_pid"), int) and pid > 0:
                found.activities.append(AgentActivity(worktree, _BORROWED, pid))


def _parse_slots(document: Document) -> dict[tuple[str, ...], Json]:
    """Return each slot by its path below the pool, which is the same through any link to the pool."""
    listed = json_object(document).get("worktrees")
    if not isinstance(listed, list | None):
        raise DamagedFile(document.path, "its worktrees should be a list")
    return {
        Path(app_files.first_text(each.get("path"))).parts[-2:]: each for each in app_files.objects_in(listed)
    }


TOOL = AgentTool("treehouse", _read)
