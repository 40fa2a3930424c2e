"""Proves, offline, whether commits have been merged into a branch, and remembers the answers.

Each repository has one file in the user's cache folder, named by a hash of the version, the git folder and
the custom merge drivers. Its first line is the SHA-256 of the rest, which is JSON: `proofs` is
{target commit: {tip: Proof}}, and `surveys` is {name: {key, found}}. A damaged file is only a miss. A result
for which a shallow or partial clone lacked history is not stored.
"""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, NamedTuple

from worktidy.git.commits import history, trial_merges
from worktidy.git.commits.history import FirstParentLine, Graph
from worktidy.git.commits.trial_merges import MergeEffect, Merger
from worktidy.git.objects import reachability
from worktidy.git.repository import Config, Repository
from worktidy.git.runner import ignoring_failure
from worktidy.proofs import line_evidence, prover
from worktidy.system.files import fs, own_folders

_VERSION = 10  # raise it whenever a proof could come out differently
_HEADS_KEPT = 128
_FULL_HEADS_KEPT = 4  # the target's have a row for every branch, and would make the file slow to read
_GRAPH_KEPT = 1000  # commits: a larger one is not worth its memory to a server
_EXAMPLES = 3
_SUBJECT_LENGTH = 60

Survey = dict[str, list[str]]  # the commits that a search found for each tip


class Proof(NamedTuple):
    """Whether a tip is merged into a head, and which commits are missing if it is not."""

    merged_at: str | None = None  # the tip itself, if that is in the target's history
    unmerged: int = 0
    examples: Sequence[str] = ()  # the newest unmerged commits, as "id subject"
    certain: bool = True  # False if the history needed for a proof is not here


class OfflineProofs:
    """Proves merges from one repository's own objects. Call `save` after a round of questions."""

    def __init__(self, repository: Repository, config: Config) -> None:
        self._git = repository.git
        drivers = sorted(key for key in config if key.startswith("merge.") and key.endswith(".driver"))
        self._merger = functools.partial(trial_merges.merger, repository, drivers)
        self._shallow = repository.is_shallow
        self._partial = config.is_partial_clone
        self.is_clone_incomplete = self._shallow or self._partial
        self._graphs: dict[tuple[str, ...], tuple[Set[str], Graph]] = {}
        name = _checksum(os.fsencode(repr((_VERSION, str(repository.git_dir), drivers))))[:32]
        self._file = own_folders.in_home("cache") / "proofs" / name.decode()
        stored: dict[str, dict[str, Any]] = {"proofs": {}, "surveys": {}}
        with contextlib.suppress(OSError):
            checksum, _, body = self._file.read_bytes().partition(b"\n")
            stored = json.loads(body) if checksum == _checksum(body) else stored
        self._proofs = stored["proofs"]  # the least recently used head first
        self._surveys = stored["surveys"]
        self._is_saved = True

    def save(self) -> None:
        """Write the new answers to the cache, and forget the large graphs that led to them."""
        self._graphs = {heads: each for heads, each in self._graphs.items() if len(each[1]) < _GRAPH_KEPT}
        if self._is_saved:
            return
        self._is_saved = True
        rows_left = _HEADS_KEPT + _FULL_HEADS_KEPT * max(map(len, self._proofs.values()), default=0)
        for age, (head, rows) in enumerate(reversed(list(self._proofs.items()))):
            if age < _HEADS_KEPT and len(rows) <= rows_left:
                rows_left -= len(rows)
            else:
                del self._proofs[head]
        body = json.dumps({"proofs": self._proofs, "surveys": self._surveys}).encode()
        with contextlib.suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            fs.write_atomically(self._file, _checksum(body) + b"\n" + body, durable=False)

    def _cached(self, tips: Collection[str], head: str) -> dict[str, Proof]:
        rows = self._proofs.get(head, {})
        return {tip: Proof(*rows[tip]) for tip in tips if tip in rows}

    def _survey(self, name: str, key: list[list[str]]) -> Survey:
        """Return the last survey of that name, if its answers depend on the same commits, `key`."""
        last = self._surveys.get(name)
        return last["found"] if last and last["key"] == key else {}

    def _keep_survey(self, name: str, key: list[list[str]], found: Survey) -> None:
        if not self._shallow:
            self._surveys[name] = {"key": key, "found": found}
            self._is_saved = False

    def outside(self, tips: Set[str], *heads: str) -> Graph:
        """Return a graph with the commits of these tips that the heads lack, and perhaps more."""
        known, graph = self._graphs.get(heads, (frozenset[str](), Graph()))
        if not tips <= known | graph.keys():
            graph = history.commits_outside(self._git, sorted(tips), *heads)
            self._graphs[heads] = tips, graph
        return graph

    def prove(self, tips: Collection[str], head: str) -> dict[str, Proof]:
        """Return, for each tip, where it was merged into `head`, or which of its commits were not."""
        proofs = self._cached(tips, head)
        if missing := [tip for tip in tips if tip not in proofs]:
            proofs |= self._prove_afresh(missing, head)
            proofs |= self._prove_before_syncs({tip for tip in missing if not proofs[tip].merged_at}, head)
            self._proofs[head] = self._proofs.pop(head, {}) | {t: p for t, p in proofs.items() if p.certain}
            self._is_saved = False
        return proofs

    def _prove_afresh(self, tips: Sequence[str], head: str) -> dict[str, Proof]:
        graph = self.outside(set(tips), head)
        proofs = {tip: Proof(tip) for tip in tips if tip not in graph}
        branches = []
        for tip in (tip for tip in tips if tip in graph):
            commits, boundary = graph.reachable_from([tip])
            examples = [f"{oid[:7]} {graph[oid].subject[:_SUBJECT_LENGTH]}" for oid in commits[:_EXAMPLES]]
            proofs[tip] = Proof(None, len(commits), examples, certain=not self._shallow)
            if boundary:
                base = boundary.pop() if len(boundary) == 1 else history.merge_base(self._git, tip, head)
                steps = {oid: graph[oid].parents[0] for oid in commits if len(graph[oid].parents) == 1}
                branches.append(prover.Branch(tip, base, set(commits), steps))
        if not branches:
            return proofs
        found_at: Mapping[str, prover.Found] = {branch.tip: prover.UNKNOWN for branch in branches}
        # A partial clone may lack the trees.
        with ignoring_failure(when=self._partial), self._merger() as merger:
            found_at = prover.Prover(self._git, merger, head).find(branches)
        for tip, found in found_at.items():
            if found:
                proofs[tip] = proofs[tip]._replace(certain=False) if found == prover.UNKNOWN else Proof(found)
        return proofs

    def _prove_before_syncs(self, tips: Set[str], head: str) -> dict[str, Proof]:
        """Prove the tips that have only merged `head` back in since their squash, as `git pull` does.

        Such a tip has no change left to look for, so the commits before those merges stand in for it.
        """
        graph = self.outside(tips, head)

        def before_sync(commit: str) -> list[str]:
            parents = graph[commit].parents
            return parents[:1] if [parent in graph for parent in parents] == [True, False] else []

        syncs, proofs = list(filter(before_sync, tips)), {}
        with ignoring_failure(when=self._partial):  # trees are missing
            changes = history.changed_paths(self._git, [f"{tip} {graph[tip].parents[1]}" for tip in syncs])
            for tip in (tip for tip, changed in zip(syncs, changes, strict=True) if not changed):
                earlier = self._prove_afresh(history.breadth_first(before_sync(tip), before_sync), head)
                if proof := next((each for each in earlier.values() if each.merged_at), None):
                    proofs[tip] = proof
        return proofs

    def containing_tips(
        self, tips: Set[str], head: str, *, branches: Set[str], in_trash: Set[str], lasting: Set[str]
    ) -> Survey:
        """Return, for each tip that `head` may lack, the live and trashed branch tips that contain it.

        `in_trash` are the objects that the trash holds. A tip that a lasting branch contains gets [], since
        it needs no other proof, and thousands may contain it.
        """
        asked = sorted(tips - {tip for tip, proof in self._cached(tips, head).items() if proof.merged_at})
        key = [sorted(branches), sorted(in_trash), sorted(lasting)]
        found = self._survey("containers", key)
        if not found.keys() >= set(asked):
            trashed = self._commits_with_history(in_trash, head)
            graph = self.outside({*asked, *branches, *trashed}, head)
            settled = set(graph.reachable_from(lasting)[0])
            open_tips = [tip for tip in asked if tip in graph and tip not in settled]
            found |= {tip: [] for tip in asked if tip in settled}
            found |= graph.descendants(open_tips, {*branches, *trashed})
            self._keep_survey("containers", key, found)
        # Git may have pruned a trashed commit's history since the survey.
        remembered = {oid for tip in asked for oid in found.get(tip, ())} - branches
        pruned = remembered - self._commits_with_history(remembered, head)
        return {tip: [oid for oid in found.get(tip, ()) if oid not in pruned] for tip in asked}

    def _commits_among(self, ids: Collection[str]) -> set[str]:
        """Return those of the ids that are commits in this clone."""
        objects = reachability.resolve_objects(self._git, ids).values()
        return {oid for oid, kind in objects if kind == "commit"}

    def _commits_with_history(self, trashed: Set[str], head: str) -> set[str]:
        """Return the commits among trashed objects, or none if git has pruned what one of them builds on."""
        if commits := self._commits_among(trashed):
            with ignoring_failure():
                return commits & history.commits_outside(self._git, commits, head).keys()
        return set()

    def shortlist(self, tips: Set[str], target: str, heads: Set[str]) -> Survey:
        """Return, for each tip that `target` lacks, those of the other heads that it may be merged into.

        A proof takes several git processes for each head. This takes a few in all, but proves nothing.
        """
        key = [[target], sorted(heads)]
        found = self._survey("shortlist", key)
        if not (missing := sorted(tips - found.keys())):
            return found
        graph = self.outside({*missing, *heads}, target)
        with ignoring_failure(when=self._partial):  # trees are missing
            found |= line_evidence.possible_heads(self._git, graph, target, missing, sorted(heads))
            self._keep_survey("shortlist", key, found)
            return found
        return {tip: sorted(heads) for tip in tips}  # ancestry can still be proved

    def undone(self, commits: Mapping[str, str], heads: Set[str]) -> set[str]:
        """Return those of the commits that a branch dropped, or reverted in whole or in part.

        Each commit comes with the tip that it merged. `heads` are the copies of the branch.
        """
        with ignoring_failure(when=self._partial):  # trees are missing
            here = self._commits_among(commits)  # one that was not fetched is neither
            if not here or not heads:
                return set()
            reverted, missing = set(), set(here)
            with self._merger() as merger:
                for head in history.independent_heads(self._git, list(heads)):
                    if held := here - history.commits_outside(self._git, here, head).keys():
                        missing -= held
                        line = FirstParentLine(self._git, head)
                        reverted |= _reverted_in(line, merger, {each: commits[each] for each in held})
            # A copy that is merely behind will get it. If none is, the branch was rewritten without it.
            dropped = {c for c in missing if heads <= history.commits_outside(self._git, heads, c).keys()}
            return reverted | dropped
        return set()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _reverted_in(line: FirstParentLine, merger: Merger, commits: Mapping[str, str]) -> set[str]:
    """Return those of the commits that `line` has reverted, or of whose tips it has taken back a part.

    Each is reverted on trial in the newest commit where that is clean. If that changes nothing, the revert
    has been made.
    """
    parents = {each: line.parents[line.position[each]] for each in commits if each in line.position}
    parents |= {each: history.parents(line.git, each) for each in commits if each not in parents}
    before = {each: found[0] for each, found in parents.items() if found}
    changes = history.changed_paths(line.git, [f"{each} {parent}" for each, parent in before.items()])
    trials = []
    for (commit, parent), paths in zip(before.items(), changes, strict=True):
        if paths:
            line.load_changes(depth := line.after(commit))
            is_possible = all(line.touched_since(path, depth) for path in paths)
            positions = line.following(paths, depth)[0][1:] if is_possible else []
            revert = merger.graft(parent, commit)
            trials += [(commit, (line.commits[position], revert)) for position in (0, *positions)]
    newest: dict[str, MergeEffect] = {}
    for (commit, _), effect in zip(trials, merger.merge([pair for _, pair in trials]), strict=True):
        if effect is not MergeEffect.CONFLICTS:
            newest.setdefault(commit, effect)
    reverted = {commit for commit, effect in newest.items() if effect is MergeEffect.CHANGES_NOTHING}
    for commit, parent in before.items():
        with ignoring_failure():  # a shallow clone may lack the merge base
            # After a rebase, the commit has only the last of the tip's changes.
            spans = (parent, commit), (history.merge_base(line.git, commits[commit], parent), commits[commit])
            if any(_has_lost_a_part(line, merger, line.after(commit), *span) for span in spans):
                reverted.add(commit)
    return reverted


def _has_lost_a_part(line: FirstParentLine, merger: Merger, depth: int, old: str, new: str) -> bool:
    """Return whether a recent commit only takes back changes from `old` to `new`, and none restores them.

    A commit that also does something else is a later edit, and no revert.
    """
    [net] = line.load_changes(line.depth(old), [f"{new} {old}"])
    for position in line.following(net, depth)[0]:
        changes, commit, parent = line.changes[position], line.commits[position], line.parents[position][0]
        if not changes.keys() <= net.keys():
            continue
        # Deleting a new file, such as a plan, is a revert only of a commit that had nothing else.
        only_deletes = all(change.status == "D" for change in changes.values())
        if only_deletes and changes.keys() not in (each.keys() for each in line.changes[position + 1 :]):
            continue
        onto_old, onto_new = (merger.graft(each, parent) for each in (old, new))
        inverse = merger.graft(parent, commit)
        restorations = [(line.commits[later], inverse) for later in line.following(changes, position)[0]]
        on_old, on_new, *since = merger.merge([(onto_old, commit), (onto_new, commit), *restorations])
        takes_back = on_old is MergeEffect.CHANGES_NOTHING and on_new is MergeEffect.CHANGES_SOMETHING
        if takes_back and MergeEffect.CHANGES_NOTHING not in since:
            return True
    return False
