"""Which branches work lands on, and whether given commits have landed there."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from worktidy.core import wording
from worktidy.core.model import Merged
from worktidy.core.reasons import Reason, Why
from worktidy.git import refs, target
from worktidy.git.refs import HEADS, REMOTES
from worktidy.git.repository import Repository
from worktidy.proofs.cache import Proof
from worktidy.proofs.offline import OfflineProofs
from worktidy.scan.git_state import GitState


@dataclass(frozen=True)
class MergeStatus:
    """Where a commit has landed, or why it counts as work."""

    merged: Merged | None = None
    work: tuple[Reason, ...] = ()


class MergeFinder:
    """Good for one state of the refs, and asks git nothing twice."""

    def __init__(self, repository: Repository, state: GitState, setting: str | None) -> None:
        self._git = repository.git
        self._state = state
        self._proofs = OfflineProofs(repository, state.config)
        self._lock = threading.Lock()
        self._heads: dict[str, dict[str, str]] = {}
        self._fates: dict[tuple[str, str], MergeStatus] = {}
        self._holders: dict[str, tuple[frozenset[str], list[str]]] = {}
        self._spelled = setting or target.guess_target(
            state.refs, state.config, state.main.branch, state.logs["HEAD"]
        )
        self.target = self._spelled and target.local_name(self._spelled, state.refs)

    def target_exists(self) -> bool:
        return bool(self._spelled and target.target_refs(self._spelled, self._state.refs, self._state.config))

    def fates(self, tips: Mapping[str, Iterable[str]]) -> dict[str, MergeStatus]:
        """`tips` gives, for each commit, the branches on which it may land besides the target."""
        wanted = {tip: [name for name in (self._spelled, *others) if name] for tip, others in tips.items()}
        with self._lock:
            by_branch = defaultdict(list)
            for tip, branches in wanted.items():
                for branch in branches:
                    if (tip, branch) not in self._fates:
                        by_branch[branch].append(tip)
            for branch, missing in by_branch.items():
                self._prove(branch, missing)
        found = {tip: [self._fates[tip, branch] for branch in branches] for tip, branches in wanted.items()}
        return {
            tip: next((fate for fate in fates if fate.merged), fates[0] if fates else _NO_TARGET)
            for tip, fates in found.items()
        }

    def holders(self, commit: str) -> tuple[frozenset[str], list[str]]:
        """The refs that hold a commit. If none does, also the commits that only it leads to."""
        if commit not in self._holders:
            names = frozenset(refs.holders(self._git, commit))
            self._holders[commit] = names, [] if names else refs.unheld_commits(self._git, commit)
        return self._holders[commit]

    def _prove(self, branch: str, tips: list[str]) -> None:
        fates = dict.fromkeys(tips, _NO_TARGET)
        for head, name in self._heads_of(branch).items():
            open_tips = [tip for tip, fate in fates.items() if not fate.merged]
            for tip, proof in self._proofs.prove(open_tips, head).items():
                if proof.merged_at:
                    fates[tip] = MergeStatus(
                        Merged(name, proof.merged_at, by_ancestry=proof.merged_at == tip)
                    )
                elif fates[tip] is _NO_TARGET:
                    fates[tip] = MergeStatus(work=_unmerged(proof, name))
        self._fates.update(((tip, branch), fate) for tip, fate in fates.items())

    def _heads_of(self, branch: str) -> dict[str, str]:
        """A head that another one contains is left out: a revert in the newer one would not show in it."""
        if branch not in self._heads:
            names = target.target_refs(branch, self._state.refs, self._state.config)
            newest = self._proofs.newest([self._state.refs[name].tip for name in names])
            heads: dict[str, str] = {}
            for name in names:
                if (tip := self._state.refs[name].tip) in newest:
                    heads.setdefault(tip, name.removeprefix(HEADS).removeprefix(REMOTES))
            self._heads[branch] = heads
        return self._heads[branch]


_NO_TARGET = MergeStatus(
    work=(Reason(Why.NO_PROOF, "there is no target branch to compare it with; set target_branch"),)
)


def _unmerged(proof: Proof, name: str) -> tuple[Reason, ...]:
    commits = f"{wording.count(proof.unmerged, 'commit')} not on {name}"
    work = Reason(Why.UNMERGED_COMMITS, f"{commits}: {wording.listing(proof.examples, proof.unmerged)}")
    doubt = Reason(Why.NO_PROOF, "no proof of a merge is possible in this shallow or partial clone")
    return (work,) if proof.certain else (work, doubt)
