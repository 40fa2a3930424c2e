"""Finds what would break without a worktree or branch: links into it, git config, the user's set-up."""

import contextlib
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from worktidy.core.facts import Dependent, Facts, item_id
from worktidy.core.model import Kind
from worktidy.core.reasons import Why
from worktidy.git import config_files
from worktidy.git.checkouts import index
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.git_state import GitState
from worktidy.scan.usage import user_setup
from worktidy.scan.usage.links import LinkSearch
from worktidy.scan.watch import Memo
from worktidy.system import threads
from worktidy.system.files import fs, path_identity
from worktidy.system.files.path_identity import innermost, places_along

_NO_ITEM = "outside"  # the id of a dependent that no cleanup can take
_Reference = tuple[list[str], Dependent]  # the places along a path, and what needs that path
_Uncommitted = Sequence[str] | None  # what `git status` lists in a checkout, or None if it was not run there


class DependentFinder:
    """Finds dependents, and caches each checkout's links between scans."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._hooks: Memo[LinkSearch] = Memo()
        self._searches: dict[str, Memo[LinkSearch]] = {}  # by checkout

    def find(
        self,
        wanted: Sequence[Facts],
        every: Sequence[Facts],
        state: GitState,
        uncommitted_in: Callable[[Facts], _Uncommitted],
        *,
        reuse: bool,
    ) -> dict[str, tuple[Dependent, ...]]:
        """Return, by item id, what depends on the wanted items, whether it is an item or not."""
        found: dict[str, list[Dependent]] = defaultdict(list)
        for identity, dependent in _tracking_branches(state):
            found[identity].append(dependent)
        if needed := {facts.id for facts in _checkouts(wanted).values()}:
            checkouts = _checkouts(every)
            self._searches = memos = {at: self._searches.get(at) or Memo() for at in map(str, checkouts)}
            from_outside = list(self._references_from_outside(checkouts, state, reuse=reuse))
            from_checkouts = threads.map_in_pool(
                lambda facts: list(self._references_from(facts, memos, uncommitted_in(facts), reuse=reuse)),
                (facts for facts in checkouts.values() if needed != {facts.id}),
            )
            for places, dependent in itertools.chain(*from_checkouts, from_outside):
                for folder in (innermost(Path(place), checkouts) for place in places):
                    if folder and checkouts[folder].id != dependent.id:
                        found[checkouts[folder].id].append(dependent)
        return {identity: tuple(dict.fromkeys(each)) for identity, each in found.items()}

    def _references_from(
        self, facts: Facts, memos: Mapping[str, Memo[LinkSearch]], names: _Uncommitted, *, reuse: bool
    ) -> Iterator[_Reference]:
        """Yield each path that a checkout's links or git config lead to."""
        if any(obstacle.reason.code is Why.NOT_A_WORKTREE for obstacle in facts.protections):
            return
        folders = frozenset(memos)
        search, _ = memos[str(facts.path)].get(
            (folders, names), lambda: _search(facts, folders, names), lambda done: done.read, reuse=reuse
        )
        yield from _references_among(search, facts)
        if facts.entry and facts.path:
            with contextlib.suppress(GitError):  # then the worktree cannot be read either
                own = config_files.read_worktree_config(self._repository, facts.entry)
                for key, path in config_files.paths_in(own, facts.path, facts.entry):
                    clause = f"{facts.name}'s {key} points into it"
                    yield places_along(fs.path_of_url(path)), Dependent(facts.id, clause)

    def _references_from_outside(
        self, checkouts: Mapping[Path, Facts], state: GitState, *, reuse: bool
    ) -> Iterator[_Reference]:
        """Yield each path that the user's set-up, git's hooks or the repository's config lead to."""
        repository, folders = self._repository, tuple(map(str, checkouts))
        root, hooks = str(repository.root), str(repository.git_dir / "hooks")
        in_hooks, _ = self._hooks.get(
            folders, lambda: LinkSearch().in_hooks(hooks, root), lambda done: done.read, reuse=reuse
        )
        for link, places in (*user_setup.links(reuse=reuse), *in_hooks.resolved()):
            if not any(way.startswith(folders) for at in places for way in path_identity.all_paths_to(at)):
                continue
            # What lies in a worktree, or serves only that, needs nothing once the worktree has gone.
            holder = innermost(path_identity.canonical(Path(link.project or link.source)), checkouts)
            clause = f"{link.source} {link.verb} into it"
            if not (holder and checkouts[holder].entry and os.path.isabs(link.source)):
                yield places, Dependent(_NO_ITEM, clause)
            elif link.project:
                yield places, Dependent(checkouts[holder].id, clause)
        for key, path in config_files.paths_in(state.config, repository.root, repository.git_dir):
            yield places_along(fs.path_of_url(path)), Dependent(_NO_ITEM, f"git's {key} points into it")
        for path in config_files.alternates(repository):
            clause = "the repository borrows objects from it (objects/info/alternates)"
            yield places_along(path), Dependent(_NO_ITEM, clause)


def places_needed_by(items: Iterable[Facts], every: Iterable[Facts]) -> list[tuple[str, str]]:
    """Return each place that the links of these items' checkouts lead to, with a clause that says so."""
    folders = set(map(str, _checkouts(every)))
    return [
        (place, dependent.clause)
        for facts in _checkouts(items).values()
        for places, dependent in _references_among(_search(facts, folders, None), facts)
        for place in places
    ]


def _search(checkout: Facts, folders: Collection[str], uncommitted: _Uncommitted) -> LinkSearch:
    """Search a checkout's top, and then what git lists below it. `folders` are all the checkouts."""
    search, root, is_worktree = LinkSearch(folders), str(checkout.path), checkout.kind is Kind.WORKTREE
    if is_worktree and not checkout.entry:
        user_setup.in_main_checkout(search, root)
    else:
        search.in_checkout(root)
    if is_worktree and uncommitted is None and not search.is_complete:
        git = Git.for_git_dir(checkout.entry, Path(root)) if checkout.entry else Git(Path(root))
        with contextlib.suppress(GitError):
            uncommitted = index.not_in_index(git)
    search.in_uncommitted(root, uncommitted or ())
    return search


def _references_among(search: LinkSearch, checkout: Facts) -> Iterator[_Reference]:
    for link, places in search.resolved():
        name = link.source.removeprefix(f"{checkout.path}{os.sep}")
        yield places, Dependent(checkout.id, f"{checkout.name}'s {name} {link.verb} into it")


def _checkouts(items: Iterable[Facts]) -> dict[Path, Facts]:
    """Return the worktrees and folders that are still there, by path."""
    return {facts.path: facts for facts in items if facts.kind.is_checkout and facts.path and not facts.gone}


def _tracking_branches(state: GitState) -> Iterator[tuple[str, Dependent]]:
    for key, remote in state.config.items():
        if remote == "." and key.startswith("branch.") and key.endswith(".remote"):
            branch = key.removeprefix("branch.").removesuffix(".remote")
            tracked = (state.config.get(f"branch.{branch}.merge") or branch).removeprefix(HEADS)
            if HEADS + branch in state.refs and tracked != branch:
                dependent = Dependent(item_id(Kind.BRANCH, branch), f"the branch {branch} tracks it")
                yield item_id(Kind.BRANCH, tracked), dependent
