"""Decides which history an object pack may leave out, because the target branch can be trusted to keep it."""

from collections.abc import Iterable, Iterator, Sequence

from worktidy.git import branch_roles, reach, refs
from worktidy.git.objects import reachability
from worktidy.git.reach import Boundary
from worktidy.git.refs import HEADS, REMOTES, LogEntry
from worktidy.git.repository import Repository
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.git_state import GitState
from worktidy.system.threads import PoolTasks
from worktidy.trash.store.journal import BranchRecord, Record, WorktreeRecord


def find_boundary(
    repository: Repository, state: GitState, setting: str | None = None, records: Iterable[Record] = ()
) -> Boundary:
    """Find the boundary for these records. `setting` names the target branch, which is otherwise guessed."""
    names = _target_refs(repository, state, setting) or _target_refs(repository, state, None)
    # What has not been pushed is soon rebased or reset away.
    lasting = [name for name in names if name.startswith(REMOTES)] or names
    spans = {span for record in records for span in _merged_spans(state, record)}
    present = reachability.resolve_objects(repository.git, {commit for span in spans for commit in span})
    with PoolTasks() as chores:
        merged = [
            chores.begin(reach.commits_since, repository.git, start, tip)
            for start, tip in spans
            if start in present and tip in present
        ]
        chores.finish()
    return Boundary(
        frozenset(state.refs[name].tip for name in lasting),
        frozenset(commit for each in merged for commit in each.result()),
    )


def _target_refs(repository: Repository, state: GitState, setting: str | None) -> list[str]:
    name = MergeFinder(repository, state, setting).target
    return branch_roles.target_refs(name, state.refs, state.config) if name else []


def _merged_spans(state: GitState, record: Record) -> Iterator[tuple[str, str]]:
    """Yield the start and the tip of what an item brought into the target, which may yet drop it again."""
    merged = record.item.merged
    if not (merged and merged.by_ancestry):
        return
    starts = {
        entry.old
        for entry in state.logs.get(HEADS + merged.target, ())
        if entry.new == merged.commit and entry.message.startswith(f"merge {record.item.branch}:")
    }
    starts.update(entry.old if entry.old.strip("0") else entry.new for entry in _log(state, record)[:1])
    yield from ((start, merged.commit) for start in starts - {merged.commit})


def _log(state: GitState, record: Record) -> Sequence[LogEntry]:
    if isinstance(record, BranchRecord):
        return refs.parse_reflog(record.reflog)
    if isinstance(record, WorktreeRecord):
        return state.logs.get(record.ref or f"worktrees/{record.entry.origin.name}/HEAD", ())
    return ()
