"""Compares the lines that a branch changed with those that the target changed, to spare trial merges.

A row is a line of a patch with its sign. Files are not told apart, which errs on the side of keeping.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from worktidy.git.commits import history
from worktidy.git.commits.history import FirstParentLine, Graph, Hunk, PathChange
from worktidy.git.runner import Git, ignoring_failure

_FEW_HEADS = 2  # for so few, the proofs are cheaper than reading their patches


class LineEvidence:
    """The rows that the target's commits at `positions` added to and removed from `paths`."""

    def __init__(self, line: FirstParentLine, positions: Collection[int], paths: Collection[str]) -> None:
        self._line = line
        oldest_first = sorted(positions, reverse=True)
        requests = [*map(line.request, oldest_first), *line.merged_in(len(line.changes))]
        patches = history.changed_hunks(line.git, requests, paths=paths)
        patch_at = dict(zip(oldest_first, patches, strict=False))
        self._hunks_at = {position: set(map(frozenset, hunks)) for position, hunks in patch_at.items()}
        self._rows_at = {position: set[bytes]().union(*hunks) for position, hunks in patch_at.items()}
        self._newest_position = {row: position for position, rows in self._rows_at.items() for row in rows}
        self._all_rows = {row for hunks in patches for hunk in hunks for row in hunk}

    def may_be_merged(self, hunks: Sequence[Hunk]) -> bool:
        """Return False if the branch adds or removes a line which the target never did."""
        return net_rows(hunks) <= self._all_rows

    def was_reverted(self, hunks: Sequence[Hunk], positions: Sequence[int]) -> bool:
        """Return whether the target undid each hunk exactly, and did not make it again.

        Merges cannot see a revert that met a conflict, since the branch conflicts with it too.
        """
        open_hunks = {frozenset(hunk): frozenset(map(opposite, hunk)) for hunk in hunks if hunk}
        for position in positions if open_hunks else ():
            made = self._hunks_at[position]
            if not made.isdisjoint(open_hunks):
                return False
            open_hunks = {hunk: undone for hunk, undone in open_hunks.items() if undone not in made}
            if not open_hunks:
                return True
        return False

    def lasting_merge(
        self, hunks: Sequence[Hunk], net: Mapping[str, PathChange], positions: Sequence[int]
    ) -> int | None:
        """Return the index in `positions` at which the branch seems merged, if no newer commit undid it.

        A merge can be clean and still change something only where one of the branch's changes was undone
        whole. So if the merge at that index changes nothing, neither does the newest clean one.
        """
        rows, paths = net_rows(hunks), set(net)
        for index in reversed(range(len(positions))):
            rows -= self._rows_at[positions[index]]
            paths -= self._line.changes[positions[index]].keys()
            if not rows and not paths:
                files_last = not any(self._undoes_a_file(net, position) for position in positions[:index])
                hunks_last = all(self._hunk_survives(hunk, positions[index]) for hunk in hunks)
                return index if files_last and hunks_last else None
        return None

    def _hunk_survives(self, hunk: Hunk, merged_at: int) -> bool:
        """Return whether the hunk has a row that no commit newer than the position `merged_at` undid."""
        undone_at = (self._newest_position.get(opposite(row), merged_at) for row in net_rows([hunk]))
        return any(position >= merged_at for position in undone_at)

    def _undoes_a_file(self, net: Mapping[str, PathChange], position: int) -> bool:
        """Return whether a commit may have undone the branch's change to a file as a whole."""
        later = self._line.changes[position]
        return any(net[name].status in "DT" or later[name].status != "M" for name in net.keys() & later)


def net_rows(hunks: Iterable[Hunk]) -> set[bytes]:
    """Return the rows of the hunks, without the lines that only moved."""
    counts = Counter(row for hunk in hunks for row in hunk)
    return {row for row, times in counts.items() if times > counts[opposite(row)]}


def opposite(row: bytes) -> bytes:
    """Return the row that undoes this one."""
    return (b"<" if row[:1] == b">" else b">") + row[1:]


def has_undone_an_edit(git: Git, net: Mapping[str, PathChange], request: str, later: str) -> bool:
    """Return whether the target has undone one of a branch's deletions or hunks.

    `net` is the branch's change by path, `request` asks git for its patch, and `later` for the target's.
    """
    [since] = history.changed_paths(git, [later])
    if any(change.status == "D" and path in since for path, change in net.items()):
        return True
    ours, theirs = history.changed_hunks(git, [request, later], "--diff-filter=M", paths=net)
    return not {frozenset(map(opposite, hunk)) for hunk in ours}.isdisjoint(map(frozenset, theirs))


def possible_heads(
    git: Git, graph: Graph, target: str, tips: Collection[str], heads: Sequence[str]
) -> dict[str, list[str]]:
    """Return, for each tip, the heads that it may have been merged into.

    `graph` holds the tips' and the heads' commits outside `target`.
    """
    commits = {head: set(graph.reachable_from([head])[0]) for head in heads if head in graph}
    lasting = set().union(*commits.values())
    found = {tip: [head for head in commits if tip in commits[head]] for tip in tips}
    own = {}
    for tip in tips:
        if tip not in lasting and (boundary := graph.reachable_from([tip], lasting)[1]):
            base = boundary.pop() if len(boundary) == 1 else history.merge_base(git, tip, target, *commits)
            own[tip] = f"{tip} {base}"
    if not own or not commits:
        return found
    requests = own | {head: f"{head} {graph.fork_point(head)}" for head in commits}
    changed = dict(zip(requests, map(set, history.changed_paths(git, [*requests.values()])), strict=True))
    found |= {tip: [head for head in commits if changed[tip] <= changed[head]] for tip in own if changed[tip]}
    open_tips = [tip for tip in own if found[tip]]
    # A tip without a change may have merged a head back in after its squash.
    found |= {t: [h for h in commits if graph[t].parents[-1] in commits[h]] for t in own if not changed[t]}
    open_heads = {head: commits[head] for tip in open_tips for head in found[tip]}
    if len(open_heads) > _FEW_HEADS:
        with ignoring_failure():  # a partial clone lacks the blobs
            rows = _rows_by_head(git, graph, open_heads, {path for tip in open_tips for path in changed[tip]})
            patches = history.changed_hunks(git, [own[tip] for tip in open_tips])
            for tip, needed in zip(open_tips, map(net_rows, patches), strict=True):
                found[tip] = [head for head in found[tip] if needed <= rows[head]]
    return found


def _rows_by_head(
    git: Git, graph: Graph, commits: Mapping[str, set[str]], paths: Collection[str]
) -> dict[str, set[bytes]]:
    """Return every row that each head's commits added to these paths, or removed from them."""
    every = list(set().union(*commits.values()))
    requests = [" ".join([oid, *graph[oid].parents[:1]]) for oid in every]
    patches = dict(zip(every, history.changed_hunks(git, requests, paths=paths), strict=True))
    return {head: {row for oid in commits[head] for hunk in patches[oid] for row in hunk} for head in commits}
