"""Gathers the facts about agent tools' state files, and about stale registry entries."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.agents.records import entry_drop
from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, state_id
from worktidy.core.model import Claim, FileRewrite, Kind, StateFiles, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.system.files import fs


def state_fingerprint(state: StateFiles) -> int:
    members = (entry.path for path in state.paths if fs.is_folder(path) for entry in fs.walk(path))
    return hash(tuple(fs.stamp(path) for path in (*map(str, state.paths), *sorted(members))))


def state_facts(
    state: StateFiles, root: Path, tracked: Collection[str], liveness: UsageCheck, unit: Unit | None = None
) -> Facts:
    in_git = [name for name in tracked if any(fs.is_inside(root / name, path) for path in state.paths)]
    remark = Reason(
        Why.TRACKED_BY_GIT, f"tracked by git, which will show the change: {wording.short_list(in_git)}"
    )
    return Facts(
        state_id(state),
        Kind.STATE,
        state.label,
        path=state.paths[0] if state.paths else None,
        anchor=state.anchor,
        uses=(*map(Obstacle, liveness.unsaved(state.paths)), *liveness.executors([unit] if unit else [])),
        # Its removal would leave the checkout dirty. What needs a request is never swept anyway.
        only_when_named=remark if in_git and not state.role.needs_request else None,
        examined=True,
        work=(Reason(Why.UNIQUE_RECORD, state.loss),) if isinstance(state, FileRewrite) else (),
        remarks=(remark,) if in_git else (),
        touched=max(filter(None, map(fs.modified_at, state.paths)), default=None),
        fingerprint=state_fingerprint(state),
        state=state,
    )


def stale_entries(
    claims: Iterable[Claim], existing: Iterable[Facts], root: Path, liveness: UsageCheck
) -> Iterator[Facts]:
    """Yield an item for each registry entry whose worktree and branch are both gone."""
    in_force = {id(claim) for facts in existing for claim in facts.claims}
    seen = set()
    for claim in claims:
        if claim.entry and id(claim) not in in_force:
            worktree = claim.worktree if claim.worktree != root else None
            name = claim.branch or (worktree.name if worktree else "the main checkout")
            state = entry_drop(claim.owner, claim.entry, name, claim.anchor)
            if (identity := state_id(state)) not in seen:
                seen.add(identity)
                yield replace(
                    state_facts(state, root, (), liveness), path=worktree, branch=claim.branch, gone=True
                )
