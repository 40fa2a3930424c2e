"""The facts about harnesses' own files, and about registry entries that name nothing any more."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, item_id
from worktidy.core.model import Claim, Kind, StateFiles, StateRole
from worktidy.core.reasons import Reason, Why
from worktidy.scan.liveness import Liveness
from worktidy.system import fs


def id_of(state: StateFiles) -> str:
    return item_id(Kind.STATE, ascii((state.owner.tool, state.owner.unit, state.key)))


def fingerprint(state: StateFiles) -> int:
    members = (entry.path for path in state.paths if fs.is_folder(path) for entry in fs.walk(path))
    return hash(tuple(fs.stamp(path) for path in (*map(str, state.paths), *sorted(members))))


def describe(state: StateFiles, root: Path, tracked: Collection[str], liveness: Liveness) -> Facts:
    in_git = [name for name in tracked if any(fs.inside(root / name, path) for path in state.paths)]
    remark = Reason(
        Why.TRACKED_BY_GIT, f"tracked by git, which will show the change: {wording.listing(in_git)}"
    )
    return Facts(
        id_of(state),
        Kind.STATE,
        state.label,
        path=state.paths[0] if state.paths else None,
        anchor=state.anchor,
        uses=tuple(map(Obstacle, liveness.unsaved(state.paths))),
        examined=True,
        work=(Reason(Why.UNIQUE_RECORD, state.holds),) if state.holds else (),
        remarks=(remark,) if in_git else (),
        touched=max(filter(None, map(fs.modified_at, state.paths)), default=None),
        fingerprint=fingerprint(state),
        state=state,
    )


def stale_entries(
    claims: Iterable[Claim], existing: Iterable[Facts], root: Path, liveness: Liveness
) -> Iterator[Facts]:
    in_force = {id(claim) for facts in existing for claim in facts.claims}
    seen = set()
    for claim in claims:
        if claim.entry and id(claim) not in in_force:
            key = json.dumps(dict(claim.entry.fields), sort_keys=True)
            worktree = claim.worktree if claim.worktree != root else None
            label = (
                f"registry entry for {claim.branch or (worktree.name if worktree else 'the main checkout')}"
            )
            state = StateFiles(claim.owner, key, label, StateRole.STALE, (), claim.anchor, (claim.entry,))
            if (identity := id_of(state)) not in seen:
                seen.add(identity)
                yield replace(
                    describe(state, root, (), liveness), path=worktree, branch=claim.branch, gone=True
                )
