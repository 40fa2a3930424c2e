"""Finds out whether commits have been merged into a branch that lasts."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from worktidy.core import wording
from worktidy.core.model import Merged, PullRequest
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git import branch_roles, refs
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, REMOTES, short_name
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError, require_output
from worktidy.proofs.offline import OfflineProofs, Proof
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.pushes import Arrival, Pushes
from worktidy.scan.git_state import GitState


class MergeQuery(NamedTuple):
    """A commit to ask about."""

    tip: str
    branch: str | None = None  # whose tip it is: a branch is never merged into its own remote copy
    targets: tuple[str, ...] = ()  # the branches that its owners merge into, besides the target


class MergeStatus(Value):
    """Where a commit was merged, or why it counts as work."""

    merged: Merged | None = None
    work: tuple[Reason, ...] = ()
    part_of: str | None = None  # the later commit that was merged, if this one was not by itself
    is_only_local: bool = False  # the branch that it was merged into has not been pushed since
    is_only_pushed: bool = False  # a lasting remote branch has it, but perhaps only by a push from here
    contained_in: tuple[str, ...] | None = None  # the tips that contain an unmerged commit, if that is known
    pull_request: PullRequest | None = None  # the proof, where git alone has none


class _Head(Value):
    """One copy, local or remote, of a branch that work may be merged into."""

    tip: str
    ref: str
    branch: str  # its name without the remote's


_Found = dict[MergeQuery, MergeStatus]
# A query's chain is its tip, and then the tips that contain it. The query is merged if one of them is.
_Chains = Mapping[MergeQuery, Sequence[str]]


class MergeFinder:
    """Finds where commits were merged. It remembers each answer, so it serves one state of the refs."""

    def __init__(
        self, repository: Repository, state: GitState, setting: str | None, known: Iterable[PullRequest] = ()
    ) -> None:
        self._pull_requests = {each.tip: each for each in known if each.is_proof}
        self._git = repository.git
        self._state = state
        self._repository = repository
        self._pushes = Pushes(repository, state)
        self._lock = threading.Lock()
        self._statuses: dict[MergeQuery, MergeStatus] = {}
        self._target_named = functools.cache(
            functools.partial(branch_roles.find_target, refs=state.refs, config=state.config)
        )
        self._heads_of = functools.cache(self._find_heads)
        self._unpushed_on = functools.cache(self._find_unpushed)
        self._refs_containing = functools.cache(functools.partial(refs.refs_containing, self._git))
        self.came_by_merge_commit = functools.cache(self._came_by_merge_commit)
        self.holders_of = functools.cache(self._find_holders)
        guess = branch_roles.guess_target(
            state.refs, state.config, state.main.branch, state.logs["HEAD"], bare=repository.bare
        )
        self._setting = setting or guess or ""  # the target as a user spells it, such as "origin/main"
        self._target = self._target_named(self._setting)
        self.target = self._target.name or None
        self.remotes = branch_roles.RemoteBranches(state.refs, state.config, self.target)
        self._lasting = [
            _Head(state.refs[name].tip, name, branch)
            for branch in self.remotes.lasting
            for name in (*self.remotes.copies_of(branch), HEADS + branch)
            if name in state.refs
        ]
        lasting_refs = (*self._target.refs, *(head.ref for head in self._lasting))
        self._lasting_tips = {state.refs[name].tip for name in lasting_refs}

    @functools.cached_property
    def _proofs(self) -> OfflineProofs:
        return OfflineProofs(self._repository, self._state.config)

    def target_exists(self) -> bool:
        return bool(self._target.refs)

    def _came_by_merge_commit(self, commit: str) -> bool:
        """Return whether a merged commit is a topic's, and no state that a lasting branch was once in."""
        with contextlib.suppress(GitError):
            return not history.is_first_parent_of(self._git, commit, self._lasting_tips)
        return False

    def commits_of(self, tips: set[str]) -> history.Graph:
        """Return a graph with the commits of these tips that no lasting branch has, and perhaps more."""
        if not self._lasting_tips:  # then the whole history would count
            return history.Graph()
        with self._lock:
            return self._proofs.outside(tips - self._lasting_tips, *sorted(self._lasting_tips))

    def statuses(self, queries: Iterable[MergeQuery]) -> dict[MergeQuery, MergeStatus]:
        """Return the status of each query. Queries that are asked together share git processes."""
        asked = dict.fromkeys(queries)
        with self._lock:
            if new := [query for query in asked if query not in self._statuses]:
                try:
                    self._statuses |= self._find(new)
                finally:
                    self._proofs.save()
            return {query: self._statuses[query] for query in asked}

    def _find_holders(self, commit: str) -> tuple[frozenset[str], list[str]]:
        """Return the refs that hold a commit and, if none does, the commits that only it leads to.

        A lasting remote branch to which it was only pushed does not count.
        """
        names = frozenset(self._refs_containing(commit))
        query, holders = MergeQuery(commit), (head for head in self._lasting if head.ref in names)
        deployed = {head.ref for head in holders if self._arrival(head, commit, query) is not Arrival.MERGED}
        deployed |= {name for name, ref in self._state.refs.items() if ref.points_to in deployed}
        if names - deployed:
            return names - deployed, []
        loose = history.unreferenced_commits(self._git, [commit], ignoring=map(short_name, deployed))
        require_output(loose, "rev-list")
        return frozenset(), [f"{each.id[:7]} {each.subject}" for each in loose]

    def _find(self, queries: Sequence[MergeQuery]) -> _Found:
        """Try the targets, then the other lasting branches, and then the pull requests."""
        by_head = defaultdict(list)
        for query in queries:
            for branch in dict.fromkeys(filter(None, (self._setting, *query.targets))):
                for head in self._heads_of(branch):
                    by_head[head].append(query)
        found = dict.fromkeys(queries, _NO_TARGET)
        if not by_head:
            return found
        containers = self._proofs.containing_tips(
            {query.tip for query in queries},
            next(iter(by_head)).tip,
            branches={ref.tip for ref in self._state.refs.values()},
            in_trash=self._state.trashed_objects,
            lasting={head.tip for head in self._lasting},
        )
        chains = {query: [query.tip, *containers.get(query.tip, ())] for query in queries}
        for head, asking in by_head.items():
            self._prove(head, {query: chains[query] for query in asking}, found)
        # With a mistyped target nothing counts as merged, since the user meant some other branch.
        if self.target_exists():
            self._prove_on_other_lasting_branches(chains, found)
            self._prove_despite_pushes(found)
            self._prove_by_pull_requests(_unproved(chains, found), found)
        return found

    def _prove_on_other_lasting_branches(self, chains: _Chains, found: _Found) -> None:
        """Try the other branches that last, for what the targets lack."""
        heads = [head for head in self._lasting if head.ref not in self._target.refs]
        chains = {query: chain for query, chain in chains.items() if not found[query].merged}
        if not heads or not chains:
            return
        tips = {tip for chain in chains.values() for tip in chain}
        possible = self._proofs.shortlist(tips, self._heads_of(self._setting)[0].tip, {h.tip for h in heads})
        by_head: dict[str, dict[MergeQuery, list[str]]] = defaultdict(dict)
        for query, chain in chains.items():
            for tip in chain:
                for head_tip in possible[tip]:
                    by_head[head_tip].setdefault(query, []).append(tip)
        for head in self._newest_of_each_branch([h for h in heads if h.tip in by_head], self._lasting):
            asking = {q: chain for q, chain in by_head[head.tip].items() if self._counts_for(q, head)}
            self._prove(head, asking, found)

    def _prove_despite_pushes(self, found: _Found) -> None:
        """Look for squashes of what was pushed to a lasting branch, which the other searches skip."""
        containing = {q: self._refs_containing(q.tip) for q, status in found.items() if status.is_only_pushed}
        if not containing:
            return
        lasting = {head.ref for head in self._lasting}
        topics = {n: ref.tip for n, ref in self._state.refs.items() if n not in lasting and not ref.points_to}
        chains = {q: [q.tip, *filter(None, map(topics.get, names))] for q, names in containing.items()}
        for head in self._newest_of_each_branch([*self._heads_of(self._setting), *self._lasting]):
            asking = (q for q in chains if head.ref not in containing[q] and self._counts_for(q, head))
            self._prove(head, {query: chains[query] for query in asking}, found)

    def _prove_by_pull_requests(self, chains: _Chains, found: _Found) -> None:
        """Count a merged pull request as a proof where git has none, unless its base has undone it."""
        by_query = {q: [*filter(None, map(self._pull_requests.get, chain))] for q, chain in chains.items()}
        undone = self._reverted_merges([request for requests in by_query.values() for request in requests])
        for query, requests in by_query.items():
            if request := next((each for each in requests if each.merged_as not in undone), None):
                merged = Merged(request.base, request.merged_as or request.head, by_ancestry=False)
                part_of = None if request.tip == query.tip else request.tip
                found[query] = MergeStatus(merged, (), part_of, pull_request=replace(request, tip=query.tip))
            elif requests and not found[query].merged:
                request = requests[0]
                said = f"{request.base} has since undone all or part of pull request #{request.number}"
                work = (*found[query].work, Reason(Why.UNMERGED_COMMITS, said))
                found[query] = replace(found[query], work=work)

    def _reverted_merges(self, requests: Sequence[PullRequest]) -> set[str]:
        """Return the merge commits of the pull requests that their bases have taken back."""
        undone: set[str] = set()
        for base in {request.base for request in requests}:
            commits = {r.merged_as: r.tip or r.head for r in requests if r.base == base and r.merged_as}
            copies = (*self._heads_of(base), *(head for head in self._lasting if head.branch == base))
            undone |= self._proofs.undone(commits, {head.tip for head in copies})
        return undone

    def _counts_for(self, query: MergeQuery, head: _Head) -> bool:
        """Return whether a merge into `head` would count for this query.

        A branch is not merged into a copy of itself. Two local branches that last do not vouch for each
        other, since both could then go.
        """
        is_mutual = head.ref.startswith(HEADS) and query.branch in self.remotes.lasting
        return head.branch != query.branch and not is_mutual

    def _prove(self, head: _Head, chains: _Chains, found: _Found) -> None:
        """Update `found` with what `head` proves."""
        chains = _unproved(chains, found)
        tips = dict.fromkeys(tip for chain in chains.values() for tip in chain)
        proofs = self._proofs.prove(tips, head.tip)
        for query, chain in chains.items():
            proved = [(tip, commit) for tip in chain if (commit := proofs[tip].merged_at)]
            if proved:
                found[query] = self._with_proof(found[query], query, head, *proved[0])
            elif found[query] is _NO_TARGET:
                is_incomplete = self._proofs.is_clone_incomplete
                work = _unmerged(proofs[chain[0]], short_name(head.ref), is_clone_incomplete=is_incomplete)
                is_known = query.branch not in self.remotes.lasting
                found[query] = MergeStatus(work=work, contained_in=tuple(chain[1:]) if is_known else None)

    def _with_proof(
        self, status: MergeStatus, query: MergeQuery, head: _Head, tip: str, commit: str
    ) -> MergeStatus:
        """Update a status with the finding that `head` has had the changes of `tip` since `commit`."""
        picked_at = commit != tip and reflogs.picked_at(self._state.logs.get(f"{HEADS}{query.branch}", ()))
        if picked_at and history.commit_time(self._git, commit) < picked_at:  # a backport, and its original
            said = f"it is a cherry-pick of {commit[:7]} on {short_name(head.ref)}, and has not been merged"
            return MergeStatus(work=(Reason(Why.UNMERGED_COMMITS, said),)) if status is _NO_TARGET else status
        arrival = self._arrival(head, commit, query)
        if arrival is not Arrival.MERGED:
            is_settled = status.merged or status.is_only_pushed
            return status if is_settled else _only_pushed(status, head, arrival, has_tip=query.tip == commit)
        is_only_local = commit in self._unpushed_on(head)
        if is_only_local and status.merged:
            return status
        merged = Merged(short_name(head.ref), commit, by_ancestry=commit == query.tip)
        return MergeStatus(merged, (), None if tip == query.tip else tip, is_only_local)

    def _arrival(self, head: _Head, commit: str, query: MergeQuery) -> Arrival:
        """Return how a commit got onto a lasting branch. A merge into any remote's copy of it counts."""
        known = self._state.refs
        trusted = {each.ref for each in self._lasting if each.ref.startswith(HEADS)}
        for target in map(self._target_named, filter(None, (self._setting, *query.targets))):
            trusted.update([HEADS + target.name, *target.upstreams])
        if head.ref in trusted:
            return Arrival.MERGED
        kept = tuple(sorted(known[n].tip for n in trusted if n in known and n != f"{HEADS}{query.branch}"))

        def arrival_on(ref: str) -> Arrival:
            return self._pushes.arrival(ref, commit, query.tip, query.branch, kept)

        if (arrival := arrival_on(head.ref)) is Arrival.MERGED:
            return arrival
        copies = (ref for ref in self.remotes.copies_of(head.branch) if ref != head.ref)
        holding = (ref for ref in copies if ref in self._refs_containing(commit))
        return Arrival.MERGED if Arrival.MERGED in map(arrival_on, holding) else arrival

    def _find_unpushed(self, head: _Head) -> Collection[str]:
        """Return the commits of a local branch that its remote copies lack, if it has such copies."""
        names = [*self.remotes.copies_of(head.branch), self.remotes.upstream_of(head.branch)]
        copies = [self._state.refs[name].tip for name in names if name in self._state.refs and name]
        is_pushed = head.ref.startswith(REMOTES) or not copies or head.tip in copies
        return () if is_pushed else history.commits_outside(self._git, [head.tip], *copies).keys()

    def _find_heads(self, setting: str) -> list[_Head]:
        """Return the newest copies of a target, which is spelled as in the settings."""
        target, known = self._target_named(setting), self._state.refs
        return self._newest_of_each_branch([_Head(known[n].tip, n, target.name) for n in target.refs])

    def _newest_of_each_branch(self, heads: Sequence[_Head], rivals: Sequence[_Head] = ()) -> list[_Head]:
        """Leave out each head that a newer copy of its branch, among `heads` or `rivals`, contains.

        A revert in the newer copy would not show in the older one.
        """
        kept: dict[tuple[str, str], _Head] = {}
        for branch in dict.fromkeys(head.branch for head in heads):
            copies = [head for head in heads if head.branch == branch]
            known = [head.tip for head in rivals if head.branch == branch]
            newest = history.independent_heads(self._git, [*known, *(head.tip for head in copies)])
            for head in copies:
                if head.tip in newest:
                    kept.setdefault((branch, head.tip), head)
        return list(kept.values())


_NO_TARGET = MergeStatus(
    work=(Reason(Why.NO_PROOF, "there is no target branch to compare it with; set target_branch"),)
)


def _unproved(chains: _Chains, found: _Found) -> _Chains:
    """Leave out the queries whose merge is proved, unless it is only local."""
    return {q: chain for q, chain in chains.items() if not found[q].merged or found[q].is_only_local}


def _only_pushed(status: MergeStatus, head: _Head, arrival: Arrival, *, has_tip: bool) -> MergeStatus:
    """Add to an unmerged status why the remote branch that has its changes proves nothing."""
    name = short_name(head.ref)
    if arrival is Arrival.PUSHED:
        reason = Reason(Why.UNMERGED_COMMITS, f"{name} has it by a push from here, which is no merge")
    else:
        reason = Reason(Why.NO_PROOF, f"{name} has it, but no reflog tells a merge from a push")
    work = () if status is _NO_TARGET else status.work
    contained_in = (*(status.contained_in or ()), head.tip) if has_tip else status.contained_in
    return MergeStatus(work=(*work, reason), is_only_pushed=True, contained_in=contained_in)


def _unmerged(proof: Proof, name: str, *, is_clone_incomplete: bool) -> tuple[Reason, ...]:
    """Return the reasons why commits that the branch `name` lacks count as work."""
    commits = f"{wording.count(proof.unmerged, 'commit')} not on {name}"
    work = Reason(Why.UNMERGED_COMMITS, f"{commits}: {wording.short_list(proof.examples, proof.unmerged)}")
    cause = "in this shallow or partial clone" if is_clone_incomplete else "while git fails; see --verbose"
    doubt = Reason(Why.NO_PROOF, f"no proof of a merge is possible {cause}")
    return (work,) if proof.certain else (work, doubt)
