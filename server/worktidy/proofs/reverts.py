"""Finds out whether a branch has since taken back a merge that a server reports."""

from collections.abc import Collection, Sequence

from worktidy.git.commits import history, trial_merges
from worktidy.git.commits.history import FirstParentLine
from worktidy.git.commits.trial_merges import MergeEffect, Merger
from worktidy.git.objects import reachability
from worktidy.git.repository import Repository
from worktidy.git.runner import Git


def reverted_commits(
    repository: Repository, drivers: Sequence[str], commits: Collection[str], heads: Collection[str]
) -> set[str]:
    """Return those of the commits that a branch, of which `heads` are the copies, reverted or dropped.

    A commit that has not been fetched is never among them.
    """
    git = repository.git
    here = {
        name for name, (_, kind) in reachability.resolve_objects(git, commits).items() if kind == "commit"
    }
    if not here or not heads:
        return set()
    found, missing = set(), set(here)
    with trial_merges.merger(repository, drivers) as merger:
        for head in history.independent_heads(git, list(heads)):
            held = here - history.commits_outside(git, here, head).keys()
            missing -= held
            found |= _reverted_in(git, merger, sorted(held), head) if held else set()
    # A copy that is merely behind will get it. If none is, the branch was rewritten without it.
    return found | {
        each for each in missing if set(heads) <= history.commits_outside(git, heads, each).keys()
    }


def _reverted_in(git: Git, merger: Merger, commits: Sequence[str], head: str) -> set[str]:
    """Return those of the commits that `head` has reverted.

    Each is reverted on trial in the newest commit where that is clean. If that changes nothing, the revert
    has been made.
    """
    line = FirstParentLine(git, head)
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
    return {commit for commit, effect in newest.items() if effect is MergeEffect.CHANGES_NOTHING}
