"""Rules out, for all the lasting branches at once, those that a commit cannot have been merged into.

A proof costs several git processes for each branch that it is made against. This costs a few in all, and only
ever spares a proof: it is none itself.
"""

from collections.abc import Collection, Mapping, Sequence

from worktidy.git.commits import history
from worktidy.git.runner import Git, GitError, GitTimeout
from worktidy.proofs import ancestry
from worktidy.proofs.line_evidence import net_rows

_FEW_HEADS = 2  # for so few, the proofs are cheaper than reading their patches


def possible_heads(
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
    try:
        rows = _rows_by_head(git, graph, in_question, {path for tip in by_path for path in changed[tip]})
        patches = history.changed_hunks(git, [own[tip] for tip in by_path], "--histogram")
    except GitTimeout:
        raise
    except GitError:  # a partial clone lacks the blobs
        return found | by_path
    for (tip, possible), needed in zip(by_path.items(), map(net_rows, patches), strict=True):
        found[tip] = [head for head in possible if needed <= rows[head]]
    return found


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
