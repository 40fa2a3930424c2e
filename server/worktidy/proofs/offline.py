"""Proves, offline, whether commits have been merged into a branch, and caches the answers."""

from collections.abc import Collection, Mapping, Sequence, Set

from worktidy.git.commits import history, trial_merges
from worktidy.git.commits.history import FirstParentLine
from worktidy.git.commits.trial_merges import MergeEffect, Merger
from worktidy.git.objects import reachability
from worktidy.git.repository import Repository, is_partial_clone
from worktidy.git.runner import Git, ignoring_failure
from worktidy.proofs import ancestry, prover
from worktidy.proofs.cache import Proof, ProofCache
from worktidy.proofs.line_evidence import net_rows

_EXAMPLES = 3
_GRAPH_KEPT = 1000  # commits: a larger one is not worth its memory to a server
_SUBJECT_LENGTH = 60
_FEW_HEADS = 2  # for so few, the proofs are cheaper than reading their patches


class OfflineProofs:
    """Proves merges from one repository's own objects. Call `save` after a round of questions."""

    def __init__(self, repository: Repository, config: Mapping[str, str | None]) -> None:
        self._repository = repository
        self._drivers = sorted(key for key in config if key.startswith("merge.") and key.endswith(".driver"))
        self._cache = ProofCache(repository.git_dir, self._drivers)
        self._shallow = repository.is_shallow
        self._partial = is_partial_clone(config)
        self._graphs: dict[tuple[str, ...], tuple[Set[str], ancestry.Graph]] = {}

    @property
    def is_clone_incomplete(self) -> bool:
        return self._shallow or self._partial

    def save(self) -> None:
        """Write the new answers to the cache, and forget the large graphs that led to them."""
        self._graphs = {heads: each for heads, each in self._graphs.items() if len(each[1]) < _GRAPH_KEPT}
        self._cache.save()

    def prove(self, tips: Collection[str], head: str) -> dict[str, Proof]:
        """Return, for each tip, where it was merged into `head`, or which of its commits were not."""
        cached = self._cache.by_head.get(head, {})
        proofs = {tip: cached[tip] for tip in tips if tip in cached}
        if missing := [tip for tip in tips if tip not in proofs]:
            proofs |= self._prove_afresh(missing, head)
            self._cache.add(head, proofs)
        return proofs

    def undone(self, commits: Mapping[str, str], heads: Collection[str]) -> set[str]:
        """Return those of the commits that a branch dropped, or reverted in whole or in part.

        Each commit comes with the tip that it merged. `heads` are the copies of the branch.
        """
        git = self._repository.git
        with ignoring_failure(when=self._partial):  # trees are missing
            here = self._commits_among(commits)  # one that was not fetched is neither
            if not here or not heads:
                return set()
            reverted, missing = set(), set(here)
            with trial_merges.merger(self._repository, self._drivers) as merger:
                for head in history.independent_heads(git, list(heads)):
                    held = here - history.commits_outside(git, here, head).keys()
                    missing -= held
                    if held:
                        line = FirstParentLine(git, head)
                        reverted |= _reverted_in(git, merger, {each: commits[each] for each in held}, line)
            # A copy that is merely behind will get it. If none is, the branch was rewritten without it.
            dropped = {c for c in missing if set(heads) <= history.commits_outside(git, heads, c).keys()}
            return reverted | dropped
        return set()

    def _commits_among(self, ids: Collection[str]) -> set[str]:
        """Return those of the ids that are commits in this clone."""
        objects = reachability.resolve_objects(self._repository.git, ids).values()
        return {oid for oid, kind in objects if kind == "commit"}

    def containing_tips(
        self, tips: Set[str], head: str, *, branches: Set[str], in_trash: Set[str], lasting: Set[str]
    ) -> dict[str, list[str]]:
        """Return, for each tip that `head` may lack, the live and trashed branch tips that contain it.

        `in_trash` are the objects that the trash holds. A tip that a lasting branch contains gets [], since
        it needs no other proof, and thousands may contain it.
        """
        cached = self._cache.by_head.get(head, {})
        asked = [tip for tip in sorted(tips) if not (tip in cached and cached[tip].merged_at)]
        key = [sorted(branches), sorted(in_trash), sorted(lasting)]
        found = self._cache.survey("containers", key)
        if not found.keys() >= set(asked):
            trashed = self._commits_with_history(in_trash, head)
            graph = self.outside({*asked, *branches, *trashed}, head)
            settled = set(ancestry.reachable_from(graph, lasting)[0])
            open_tips = [tip for tip in asked if tip in graph and tip not in settled]
            found |= {tip: [] for tip in asked if tip in settled}
            found |= ancestry.descendants(graph, open_tips, {*branches, *trashed})
            if not self._shallow:
                self._cache.set_survey("containers", key, found)
        # Git may have pruned a trashed commit's history since the survey.
        remembered = {oid for tip in asked for oid in found.get(tip, ())} - branches
        pruned = remembered - self._commits_with_history(remembered, head)
        return {tip: [oid for oid in found.get(tip, ()) if oid not in pruned] for tip in asked}

    def _commits_with_history(self, trashed: Set[str], head: str) -> set[str]:
        """Return the commits among trashed objects, or none if git has pruned what one of them builds on."""
        if commits := self._commits_among(trashed):
            with ignoring_failure():
                return commits & history.commits_outside(self._repository.git, commits, head).keys()
        return set()

    def shortlist(self, tips: Set[str], target: str, heads: Sequence[str]) -> dict[str, list[str]]:
        """Return, for each tip that `target` lacks, those of the other heads that it may be merged into.

        A proof takes several git processes for each head. This takes a few in all, but proves nothing.
        """
        heads = sorted(set(heads))
        key = [[target], heads]
        found = self._cache.survey("shortlist", key)
        if not (missing := sorted(tips - found.keys())):
            return found
        graph = self.outside({*missing, *heads}, target)
        with ignoring_failure(when=self._partial):
            found |= _possible_heads(self._repository.git, graph, target, missing, heads)
            if not self._shallow:
                self._cache.set_survey("shortlist", key, found)
            return found
        return {tip: list(heads) for tip in tips}  # trees are missing, but ancestry can be proved

    def outside(self, tips: Set[str], *heads: str) -> ancestry.Graph:
        """Return a graph with the commits of these tips that the heads lack, and perhaps more."""
        known, graph = self._graphs.get(heads, (frozenset[str](), {}))
        if not tips <= known | graph.keys():
            graph = history.commits_outside(self._repository.git, sorted(tips), *heads)
            self._graphs[heads] = tips, graph
        return graph

    def _prove_afresh(self, tips: Sequence[str], head: str) -> dict[str, Proof]:
        graph = self.outside(set(tips), head)
        proofs = {tip: Proof(tip) for tip in tips if tip not in graph}
        if len(proofs) == len(tips):
            return proofs
        branches = []
        for tip in (tip for tip in tips if tip in graph):
            commits, boundary = ancestry.reachable_from(graph, [tip])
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
        found_at: Mapping[str, prover.Found] = {branch.tip: prover.UNKNOWN for branch in branches}
        # A partial clone may lack the trees.
        with (
            ignoring_failure(when=self._partial),
            trial_merges.merger(self._repository, self._drivers) as merger,
        ):
            found_at = prover.Prover(self._repository.git, merger, head).find(branches)
        for tip, found in found_at.items():
            if found == prover.UNKNOWN:
                proofs[tip] = proofs[tip]._replace(certain=False)
            elif found:
                proofs[tip] = Proof(found)
        return proofs


def _reverted_in(git: Git, merger: Merger, commits: Mapping[str, str], line: FirstParentLine) -> set[str]:
    """Return those of the commits that `line` has reverted, or of whose tips it has taken back a part.

    Each is reverted on trial in the newest commit where that is clean. If that changes nothing, the revert
    has been made.
    """
    parents = {each: line.parents[line.position[each]] for each in commits if each in line.position}
    parents |= {each: history.parents(git, each) for each in commits if each not in parents}
    before = {each: found[0] for each, found in parents.items() if found}
    changes = history.changed_paths(git, [f"{each} {parent}" for each, parent in before.items()])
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
            spans = (parent, commit), (history.merge_base(git, commits[commit], parent), commits[commit])
            if any(_has_lost_a_part(git, merger, line, line.after(commit), *span) for span in spans):
                reverted.add(commit)
    return reverted


def _has_lost_a_part(git: Git, merger: Merger, line: FirstParentLine, depth: int, old: str, new: str) -> bool:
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


def _possible_heads(
    git: Git, graph: ancestry.Graph, target: str, tips: Collection[str], heads: Sequence[str]
) -> dict[str, list[str]]:
    """Return, for each tip, the heads that it may have been merged into.

    `graph` holds the tips' and the heads' commits outside `target`.
    """
    commits = {head: set(ancestry.reachable_from(graph, [head])[0]) for head in heads if head in graph}
    lasting = set().union(*commits.values())
    found = {
        tip: [head for head in commits if tip in commits[head]] if tip in lasting else [] for tip in tips
    }

    def base(tip: str, boundary: set[str]) -> str:
        return boundary.pop() if len(boundary) == 1 else history.merge_base(git, tip, target, *commits)

    own = {
        tip: f"{tip} {base(tip, boundary)}"
        for tip in tips
        if tip not in lasting and (boundary := ancestry.reachable_from(graph, [tip], lasting)[1])
    }
    theirs = {head: f"{head} {ancestry.fork_point(graph, head)}" for head in commits}
    if not own or not theirs:
        return found
    changes = history.changed_paths(git, [*own.values(), *theirs.values()])
    changed = {oid: change.keys() for oid, change in zip((*own, *theirs), changes, strict=True)}
    by_path = {
        tip: possible
        for tip in own
        if changed[tip] and (possible := [head for head in theirs if changed[tip] <= changed[head]])
    }
    in_question = {head: commits[head] for possible in by_path.values() for head in possible}
    if len(in_question) <= _FEW_HEADS:
        return found | by_path
    with ignoring_failure():  # a partial clone lacks the blobs
        rows = _rows_by_head(git, graph, in_question, {path for tip in by_path for path in changed[tip]})
        patches = history.changed_hunks(git, [own[tip] for tip in by_path], "--histogram")
        for tip, needed in zip(list(by_path), map(net_rows, patches), strict=True):
            by_path[tip] = [head for head in by_path[tip] if needed <= rows[head]]
    return found | by_path


def _rows_by_head(
    git: Git, graph: ancestry.Graph, commits_by_head: Mapping[str, set[str]], paths: Collection[str]
) -> dict[str, set[bytes]]:
    """Return every row that each head's commits added to these paths, or removed from them."""
    every = list(set().union(*commits_by_head.values()))
    requests = [" ".join([oid, *graph[oid].parents[:1]]) for oid in every]
    patches = dict(zip(every, history.changed_hunks(git, requests, "--histogram", paths=paths), strict=True))
    return {
        head: {row for oid in commits for hunk in patches[oid] for row in hunk}
        for head, commits in commits_by_head.items()
    }
