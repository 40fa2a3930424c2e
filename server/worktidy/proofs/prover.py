"""Finds the commit at which a squashed or rebased branch was merged.

Take the newest target commit into which the branch merges cleanly. The branch is merged if that merge
changes nothing. Each branch's search is a generator that yields the merges it needs next, so one
git process serves a round of all the searches.

It accepts no difference in indentation, and no result that a custom merge driver would decide. A revert is
seen behind a conflict too, if each change was undone exactly. A branch without a commit of its own is not
merged, unless it was checked out for review and then squashed.
"""

import functools
from collections import Counter
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import field

from worktidy.core.value import Value
from worktidy.git.commits import history
from worktidy.git.commits.history import FirstParentLine, PathChange
from worktidy.git.commits.trial_merges import MergeEffect, Merger, Pair
from worktidy.git.runner import Git, ignoring_failure
from worktidy.proofs.line_evidence import LineEvidence, has_undone_an_edit

UNKNOWN = "unknown"  # in place of a commit: objects are missing
_RECENT_COMMITS = 64
_SQUASH_CANDIDATES = 32
_MAX_NESTING = 3
_DELETIONS_FOLLOWED = 300  # commits: every open branch pays for reading them

Found = str | None
Search = Generator[list[Pair], list[MergeEffect], Found]


class Branch(Value, frozen=False):
    """A branch to prove: its commits since the merge base, and what they change."""

    tip: str
    base: str
    commits: set[str]
    steps: dict[str, str]  # the commits that are no merges, each with its parent
    net: dict[str, PathChange] = field(default_factory=dict)  # from the base to the tip
    touches: dict[str, dict[str, PathChange]] = field(default_factory=dict)  # what each step changes

    @property
    def request(self) -> str:
        """The request that asks git for the change from the base to the tip."""
        return f"{self.tip} {self.base}"

    @property
    def paths(self) -> set[str]:
        return {*self.net, *(path for touched in self.touches.values() for path in touched)}

    @property
    def before_rework(self) -> set[str]:
        """The parent of each commit that changes a path again, and so may undo an earlier commit."""
        times = Counter(path for touched in self.touches.values() for path in touched)
        rework = (step for step, touched in self.touches.items() if any(times[p] > 1 for p in touched))
        return {self.steps[step] for step in rework} & self.commits


class Prover:
    """Proves branches against one commit, `head`. `nesting` counts the provers that wait for this one."""

    def __init__(self, git: Git, merger: Merger, head: str, nesting: int = 0) -> None:
        self._git = git
        self._merger = merger
        self._head = head
        self._nesting = nesting

    @functools.cached_property
    def _line(self) -> FirstParentLine:
        return FirstParentLine(self._git, self._head)

    def find(self, branches: Sequence[Branch]) -> dict[str, Found]:
        """Return the commit at which each tip was merged, None if it was not, or UNKNOWN."""
        found = self._find_by_merges(branches)
        unproved = [branch for branch in branches if found[branch.tip] is None and branch.base != self._head]
        if unproved and self._nesting == 0:
            found |= self._find_before_deletions(unproved)
        return found

    def _find_before_deletions(self, branches: Sequence[Branch]) -> dict[str, Found]:
        """Prove branches against the target as it was before it moved or deleted files that they added.

        To a merge, such a file looks reverted.
        """
        line = self._line
        depths = {branch.tip: line.position.get(branch.base, len(line.commits) - 1) for branch in branches}
        depths = {tip: min(depth, _DELETIONS_FOLLOWED) for tip, depth in depths.items()}
        depth = max(depths.values())
        line.load_changes(depth)
        deleted_at = {  # the newest position at which each path was deleted or moved
            path: position
            for position in reversed(range(depth))
            for path, change in line.changes[position].items()
            if change.status == "D"
        }
        if not deleted_at:
            return {}
        unread = [branch for branch in branches if not branch.net]
        nets = history.changed_paths(self._git, [branch.request for branch in unread])
        for branch, net in zip(unread, nets, strict=True):
            branch.net = net
        found: dict[str, Found] = {}
        for branch in branches:
            added = (path for path, change in branch.net.items() if change.status == "A")
            gone = {new: deleted_at[new] for new in added if deleted_at.get(new, depth) < depths[branch.tip]}
            with ignoring_failure():  # a partial clone lacks the blobs
                if gone and self._has_lost_only_new_files(branch, gone):
                    before = line.parents[max(gone.values())][0]
                    found |= Prover(self._git, self._merger, before, 1).find([branch])
        return found

    def _has_lost_only_new_files(self, branch: Branch, gone: Mapping[str, int]) -> bool:
        """Return whether the target has kept a branch's other changes, since its new files `gone` left it."""
        line, position = self._line, max(gone.values())
        since = f"{self._head} {line.parents[position][0]}"
        if has_undone_an_edit(self._git, branch.net, branch.request, since):
            return False
        deleted = self._deleted_since(position, branch.net)
        if not deleted:
            return True  # they were only moved
        line.load_changes(depth := line.depth(branch.base))
        earlier = line.changes[position + 1 : depth]
        if branch.net.keys() == gone.keys() or any(_only_adds(changes, deleted) for changes in earlier):
            return False  # the deletion is a revert, of the branch or of one of its commits
        # A revert deletes new files too, so the rest of the branch needs a proof of its own.
        rest = self._merger.graft_without(branch.tip, branch.base, gone)
        prover = Prover(self._merger.git, self._merger, self._head, 1)
        found = prover.find([Branch(rest, branch.base, {rest}, {rest: branch.base})])[rest]
        return found not in (None, UNKNOWN)

    def _deleted_since(self, start: int, paths: Collection[str]) -> set[str]:
        """Return those of the paths that the target deleted from position `start` on, under any later name.

        Moves are followed commit by commit. Over the whole span, a revert and then a similar file would look
        like a move.
        """
        line = self._line
        names: dict[str, str | None] = {path: path for path in paths}
        for position in range(start, -1, -1):
            changes = line.changes[position]
            if any(name in changes and changes[name].status == "D" for name in names.values()):
                fates = history.vanished_paths(self._git, line.parents[position][0], line.commits[position])
                names = {path: name and fates.get(name, name) for path, name in names.items()}
        return {path for path, name in names.items() if name is None}

    def _find_by_merges(self, branches: Sequence[Branch]) -> dict[str, Found]:
        tips = [branch.tip for branch in branches]
        at_head = dict(zip(tips, self._merger.merge([(self._head, tip) for tip in tips]), strict=True))
        found = {tip: UNKNOWN if at_head[tip] is MergeEffect.UNKNOWN else None for tip in tips}
        promising = (MergeEffect.CHANGES_NOTHING, MergeEffect.CONFLICTS)
        if candidates := [branch for branch in branches if at_head[branch.tip] in promising]:
            self._load_changes(candidates)
            found |= self._run_searches(self._searches(candidates, at_head))
        return found

    def _run_searches(self, searches: dict[str, Search]) -> dict[str, Found]:
        """Run all the searches to their ends, with one batch of merges for each round."""
        found: dict[str, Found] = {}
        answers: dict[str, list[MergeEffect]] = {}
        while searches:
            asked = {}
            for tip, search in searches.items():
                try:
                    asked[tip] = search.send(answers[tip]) if tip in answers else next(search)
                except StopIteration as end:
                    found[tip] = end.value
            merges = iter(self._merger.merge([pair for pairs in asked.values() for pair in pairs]))
            answers = {tip: [next(merges) for _ in pairs] for tip, pairs in asked.items()}
            searches = {tip: searches[tip] for tip in asked}
        return found

    def _searches(self, branches: Sequence[Branch], at_head: Mapping[str, MergeEffect]) -> dict[str, Search]:
        """Return a search for each branch that may be merged, over the commits that touch its paths."""
        line = self._line
        depths = {base: line.depth(base) for base in {branch.base for branch in branches}}
        line.load_changes(max(depths.values()))
        searches = {}
        conflicting = []
        watched: set[str] = set()
        for branch in branches:
            depth = depths[branch.base]
            # With no net change, nothing shows that its commits were ever taken.
            if branch.net and all(line.touched_since(path, depth) for path in branch.net):
                positions, names = line.following(branch.paths, depth)
                if at_head[branch.tip] is MergeEffect.CONFLICTS:
                    conflicting.append((branch, positions))
                    watched |= names
                else:  # nothing newer than the first position touches the branch's paths
                    searches[branch.tip] = self._identify_squash(branch, positions)
        return searches | self._conflict_searches(conflicting, watched) if conflicting else searches

    def _load_changes(self, branches: Sequence[Branch]) -> None:
        """Fill in `net` and `touches` of each branch."""
        steps = list({step for branch in branches if len(branch.steps) > 1 for step in branch.steps})
        depth = max(self._line.position.get(branch.base, 0) for branch in branches)
        requests = [*steps, *(branch.request for branch in branches)]
        # A few of the target's commits cost less now, even if not needed, than a process of their own.
        answers = self._line.load_changes(depth if depth < _RECENT_COMMITS else 0, requests)
        by_step = dict(zip(steps, answers, strict=False))
        for branch, net in zip(branches, answers[len(steps) :], strict=True):
            branch.net = net
            branch.touches = {step: by_step[step] for step in branch.steps if step in by_step}

    def _conflict_searches(self, walks: list[tuple[Branch, list[int]]], paths: set[str]) -> dict[str, Search]:
        """Return a search for each conflicting branch that its changed lines do not rule out."""
        with ignoring_failure():  # a partial clone lacks the blobs
            evidence = LineEvidence(self._line, {each for _, walk in walks for each in walk}, paths)
            requests = [branch.request for branch, _ in walks]
            patches = history.changed_hunks(self._git, requests, "--diff-filter=M")
            return {
                branch.tip: self._search(branch, walk, evidence.lasting_merge(hunks, branch.net, walk))
                for (branch, walk), hunks in zip(walks, patches, strict=True)
                if evidence.may_be_merged(hunks) and not evidence.was_reverted(hunks, walk)
            }
        return {branch.tip: self._search(branch, walk, None) for branch, walk in walks}

    def _search(self, branch: Branch, positions: list[int], likely: int | None) -> Search:
        """Find the newest of `positions` into which a branch that conflicts with the head merges cleanly.

        It first tries the index `likely`, and the commits that a rebase would put after that.
        """
        if likely is not None:
            tried = range(max(likely - len(branch.steps), 0), likely + 1)
            merges = yield [(self._line.commits[positions[index]], branch.tip) for index in tried]
            clean_merges = {*merges} - {MergeEffect.CONFLICTS}
            if merges[-1] is MergeEffect.CHANGES_NOTHING and len(clean_merges) == 1:
                newest = tried[merges.index(MergeEffect.CHANGES_NOTHING)]
                if found := (yield from self._identify_squash(branch, positions[newest:])):
                    return found
        merges = [MergeEffect.CONFLICTS]  # nothing newer than the first position touches the branch's paths
        while {*merges} == {MergeEffect.CONFLICTS} and len(merges) < len(positions):
            batch = positions[len(merges) : len(merges) * 4]
            merges += yield [(self._line.commits[position], branch.tip) for position in batch]
        clean = next((n for n, merge in enumerate(merges) if merge is not MergeEffect.CONFLICTS), len(merges))
        if MergeEffect.UNKNOWN in merges[: clean + 1]:
            return UNKNOWN
        if MergeEffect.CHANGES_NOTHING in merges[: clean + 1]:
            return (yield from self._identify_squash(branch, positions[clean:]))
        return self._search_second_parent(branch, positions[clean - 1])

    def _search_second_parent(self, branch: Branch, position: int) -> Found:
        """Search what a merge commit brought in, which may hold the squash under later edits."""
        parents = self._line.parents[position]
        has_all_paths = branch.net.keys() <= self._line.changes[position].keys()
        if len(parents) < 2 or self._nesting == _MAX_NESTING or not has_all_paths:
            return None
        return Prover(self._git, self._merger, parents[1], self._nesting + 1).find([branch])[branch.tip]

    def _identify_squash(self, branch: Branch, positions: list[int]) -> Search:
        """Find the squash among `positions`, the first of which is known to contain the net change."""
        line = self._line
        newest = line.commits[positions[0]]
        merged_at = _exact_copy(line, branch, positions)
        if merged_at is None:
            older = [line.commits[position] for position in reversed(positions[1:])][:_SQUASH_CANDIDATES]
            merges = yield [(commit, branch.tip) for commit in older]
            has_it = MergeEffect.CHANGES_NOTHING in merges
            oldest = older[merges.index(MergeEffect.CHANGES_NOTHING)] if has_it else newest
            merged_at = yield from self._first_with_rework(branch, (oldest, newest))
        if merged_at is None:
            return None
        # The target may have gone on to pick a commit, but not the one that undoes it. On a branch with
        # merges, this test would blame the branch for what the target has since undone of its own.
        is_linear = len(branch.steps) == len(branch.commits)
        if merged_at != newest and is_linear:
            merges = yield self._rework_merges(branch, newest)
            return None if MergeEffect.CHANGES_SOMETHING in merges else merged_at
        return merged_at

    def _first_with_rework(self, branch: Branch, commits: Sequence[str]) -> Search:
        """Find the first of these commits that also has all of the branch's rework."""
        for commit in dict.fromkeys(commits):
            merges = yield self._rework_merges(branch, commit)
            if all(merge is MergeEffect.CHANGES_NOTHING for merge in merges):
                return commit
        return None

    def _rework_merges(self, branch: Branch, commit: str) -> list[Pair]:
        """Return the merges that show whether `commit` also has the branch's later rework of its files."""
        return [(self._merger.graft(commit, start), branch.tip) for start in branch.before_rework]


def _only_adds(changes: Mapping[str, PathChange], paths: set[str]) -> bool:
    """Return whether a commit does nothing but add some of these paths."""
    return bool(changes) and all(change.status == "A" and path in paths for path, change in changes.items())


def _exact_copy(line: FirstParentLine, branch: Branch, positions: list[int]) -> Found:
    """Return the oldest commit by which the target had made just the branch's change to its paths."""
    state: dict[str, str] = {}
    paths = branch.paths
    net = {path: change.content for path, change in branch.net.items()}
    for position in reversed(positions):
        state |= {path: change.content for path, change in line.changes[position].items() if path in paths}
        if state == net:
            return line.commits[position]
    return None
