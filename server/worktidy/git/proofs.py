"""Proves, offline, whether commits have landed on a target."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from worktidy.git.proof_cache import Proof, ProofCache
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, GitError, GitTimeout, lines

_EXAMPLES = 3
_SUBJECT_LENGTH = 60


class _Commit(NamedTuple):
    parents: list[str]
    subject: str


class Proofs:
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
        if len(set(heads)) < 2:
            return set(heads)
        return set(self._repository.git.rows("merge-base", "--independent", *heads, patience=LONG))

    def _work_out(self, tips: Sequence[str], head: str) -> dict[str, Proof]:
        graph = self._commits_outside(tips, head)
        proofs = {tip: Proof(tip) for tip in tips if tip not in graph}
        if len(proofs) == len(tips):
            return proofs
        from worktidy.git import landing, merges

        branches = []
        for tip in (tip for tip in tips if tip in graph):
            commits, boundary = _reach(graph, tip)
            examples = [f"{oid[:7]} {graph[oid].subject[:_SUBJECT_LENGTH]}" for oid in commits[:_EXAMPLES]]
            proofs[tip] = Proof(None, len(commits), examples, certain=not self._shallow)
            if boundary:
                base = boundary.pop() if len(boundary) == 1 else self._merge_base(tip, head)
                steps = {oid: graph[oid].parents[0] for oid in commits if len(graph[oid].parents) == 1}
                branches.append(landing.Branch(tip, base, set(commits), steps))
        earlier = {
            tip: landing.Earlier(old_head, proof.landed_at)
            for old_head, cached in self._cache.by_head.items()
            for tip, proof in cached.items()
            if proof.landed_at and proof.landed_at != tip
        }
        try:
            with merges.merger(self._repository, self._drivers) as merger:
                landings = landing.Prover(self._repository.git, merger, head).find(branches, earlier)
        except GitError as error:
            if isinstance(error, GitTimeout) or not self._partial:
                raise
            landings = {branch.tip: landing.UNKNOWN for branch in branches}  # trees are missing
        for tip, found in landings.items():
            if found == landing.UNKNOWN:
                proofs[tip] = proofs[tip]._replace(certain=False)
            elif found:
                proofs[tip] = Proof(found)
        return proofs

    def _commits_outside(self, tips: Sequence[str], head: str) -> dict[str, _Commit]:
        rows = self._repository.git.rows(
            *("rev-list", "--no-commit-header", "--format=%H %P%x00%s", "--stdin"),
            input=lines([*tips, f"^{head}"]),
            patience=LONG,
        )
        graph = {}
        for ids, _, subject in (row.partition("\0") for row in rows):
            oid, *parents = ids.split()
            graph[oid] = _Commit(parents, subject)
        return graph

    def _merge_base(self, tip: str, head: str) -> str:
        return self._repository.git.text("merge-base", tip, head, patience=LONG)


def _reach(graph: Mapping[str, _Commit], tip: str) -> tuple[list[str], set[str]]:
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
