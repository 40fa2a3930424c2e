"""Proves, offline, whether commits have landed on a target."""

from collections.abc import Collection, Mapping, Sequence

from worktidy.git import history
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError, GitTimeout
from worktidy.proofs.cache import Proof, ProofCache

_EXAMPLES = 3
_SUBJECT_LENGTH = 60


class OfflineProofs:
    def __init__(self, repository: Repository, config: Mapping[str, str | None]) -> None:
        self._repository = repository
        self._drivers = sorted(key for key in config if key.startswith("merge.") and key.endswith(".driver"))
        self._cache = ProofCache(repository.git_dir, self._drivers)
        self._shallow = (repository.git_dir / "shallow").exists()
        self._partial = any(key.endswith((".promisor", ".partialclone")) for key in config)

    def prove(self, tips: Collection[str], head: str) -> dict[str, Proof]:
        cached = self._cache.by_head.get(head, {})
        proofs = {tip: cached[tip] for tip in tips if tip in cached}
        if missing := [tip for tip in tips if tip not in proofs]:
            proofs |= self._work_out(missing, head)
            self._cache.add(head, proofs)
        return proofs

    def newest(self, heads: Sequence[str]) -> set[str]:
        """Those of the heads that no other one contains."""
        return history.independent(self._repository.git, heads)

    def _work_out(self, tips: Sequence[str], head: str) -> dict[str, Proof]:
        graph = history.commits_outside(self._repository.git, tips, head)
        proofs = {tip: Proof(tip) for tip in tips if tip not in graph}
        if len(proofs) == len(tips):
            return proofs
        from worktidy.git import trial_merges
        from worktidy.proofs import prover

        branches = []
        for tip in (tip for tip in tips if tip in graph):
            commits, boundary = _reach(graph, tip)
            examples = [f"{oid[:7]} {graph[oid].subject[:_SUBJECT_LENGTH]}" for oid in commits[:_EXAMPLES]]
            proofs[tip] = Proof(None, len(commits), examples, certain=not self._shallow)
            if boundary:
                base = (
                    boundary.pop()
                    if len(boundary) == 1
                    else history.merge_base(self._repository.git, tip, head)
                )
                steps = {oid: graph[oid].parents[0] for oid in commits if len(graph[oid].parents) == 1}
                branches.append(prover.Branch(tip, base, set(commits), steps))
        earlier = {
            tip: prover.Earlier(old_head, proof.merged_at)
            for old_head, cached in self._cache.by_head.items()
            for tip, proof in cached.items()
            if proof.merged_at and proof.merged_at != tip
        }
        try:
            with trial_merges.merger(self._repository, self._drivers) as merger:
                found_at = prover.Prover(self._repository.git, merger, head).find(branches, earlier)
        except GitError as error:
            if isinstance(error, GitTimeout) or not self._partial:
                raise
            found_at = {branch.tip: prover.UNKNOWN for branch in branches}  # trees are missing
        for tip, found in found_at.items():
            if found == prover.UNKNOWN:
                proofs[tip] = proofs[tip]._replace(certain=False)
            elif found:
                proofs[tip] = Proof(found)
        return proofs


def _reach(graph: Mapping[str, history.GraphNode], tip: str) -> tuple[list[str], set[str]]:
    """A tip's commits outside the target, and the target's commits that they stand on."""
    commits = [tip]
    seen = {tip}
    for oid in commits:
        for parent in graph[oid].parents:
            if parent not in seen:
                seen.add(parent)
                if parent in graph:
                    commits.append(parent)
    return commits, seen.difference(commits)
