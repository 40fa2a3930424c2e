"""Compares the lines that a branch changed with those that the target changed, to spare trial merges.

A row is a line of a patch with its sign. Files are not told apart, which errs on the side of keeping.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from worktidy.git.commits.history import (
    FirstParentLine,
    Hunk,
    PathChange,
    changed_hunks,
    changed_paths,
)
from worktidy.git.runner import Git


class LineEvidence:
    """The rows that the target's commits at `positions` added to and removed from `paths`."""

    def __init__(
        self, git: Git, line: FirstParentLine, positions: Collection[int], paths: Collection[str]
    ) -> None:
        self._line = line
        oldest_first = sorted(positions, reverse=True)
        requests = [*map(line.request, oldest_first), *line.merged_in(len(line.changes))]
        changes = changed_hunks(git, requests, "--histogram", paths=paths)
        patches = [{row for hunk in hunks for row in hunk} for hunks in changes]
        self._hunks_at = {
            p: set(map(frozenset, hunks)) for p, hunks in zip(oldest_first, changes, strict=False)
        }
        self._rows_at = dict(zip(oldest_first, patches, strict=False))
        self._newest_position = {row: position for position, rows in self._rows_at.items() for row in rows}
        self._all_rows = set().union(*patches)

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
        return any(
            self._newest_position.get(opposite(row), merged_at) >= merged_at for row in net_rows([hunk])
        )

    def _undoes_a_file(self, net: Mapping[str, PathChange], position: int) -> bool:
        """Return whether a commit may have undone the branch's change to a file as a whole."""
        later = self._line.changes[position]
        return any(
            net[path].status in "DT" or later[path].status != "M" for path in net.keys() & later.keys()
        )


def net_rows(hunks: Iterable[Hunk]) -> set[bytes]:
    """Return the rows of the hunks, without the lines that only moved."""
    counts = Counter(row for hunk in hunks for row in hunk)
    return {row for row, times in counts.items() if times > counts[opposite(row)]}


def opposite(row: bytes) -> bytes:
    """Return the row that undoes this one."""
    return (b"-" if row[:1] == b"+" else b"+") + row[1:]


def deletions(line: FirstParentLine, depth: int) -> dict[str, int]:
    """Return each path that a recent commit deleted or moved, with the position of the newest such commit."""
    found: dict[str, int] = {}
    for position in reversed(range(depth)):
        found |= {path: position for path, change in line.changes[position].items() if change.status == "D"}
    return found


def has_undone_an_edit(git: Git, net: Mapping[str, PathChange], request: str, before: str, head: str) -> bool:
    """Return whether the target undid one of a branch's deletions or hunks between `before` and `head`.

    `net` is the branch's change by path, and `request` asks git for its patch.
    """
    [since] = changed_paths(git, [f"{head} {before}"])
    if any(change.status == "D" and path in since for path, change in net.items()):
        return True
    ours, theirs = changed_hunks(
        git, [request, f"{head} {before}"], "--histogram", "--diff-filter=M", paths=net
    )
    return not {frozenset(map(opposite, hunk)) for hunk in ours}.isdisjoint(map(frozenset, theirs))
