"""Finds what would break without a worktree or branch: links into it, git config, the user's set-up."""

import contextlib
import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from worktidy.core.facts import Dependent, Facts, item_id
from worktidy.core.model import Kind
from worktidy.core.reasons import Why
from worktidy.git import config_files
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.git_state import GitState
from worktidy.scan.usage import user_setup
from worktidy.scan.usage.links import Link, LinkSearch
from worktidy.scan.watch import Memo
from worktidy.system.files import fs, path_identity
from worktidy.system.files.path_identity import places_along

_NO_ITEM = "outside"  # the id of a dependent that no cleanup can take
_Reference = tuple[list[str], Dependent]  # the places along a path, and what needs that path


class DependentFinder:
    """Finds dependents, and caches each checkout's links between scans."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._searches: dict[str, Memo[LinkSearch]] = defaultdict(Memo)

    def find(
        self, wanted: Sequence[Facts], every: Sequence[Facts], state: GitState, *, reuse: bool
    ) -> dict[str, tuple[Dependent, ...]]:
        """Return, by item id, what depends on the wanted items, whether it is an item or not."""
        found: dict[str, list[Dependent]] = defaultdict(list)
        for identity, dependent in _tracking_branches(state):
            found[identity].append(dependent)
        checkouts = {str(facts.path): facts for facts in every if _is_checkout(facts)}
        if needed := {facts.id for facts in wanted if _is_checkout(facts)}:
            for folder in self._searches.keys() - checkouts.keys() - {_NO_ITEM}:
                del self._searches[folder]
            references = itertools.chain(
                self._references_from_checkouts(checkouts, needed, reuse=reuse),
                self._references_from_outside(checkouts, state, reuse=reuse),
            )
            for places, dependent in references:
                for facts in (_innermost(place, checkouts) for place in places):
                    if facts and facts.id != dependent.id:
                        found[facts.id].append(dependent)
        return {identity: tuple(dict.fromkeys(each)) for identity, each in found.items()}

    def _links(
        self, key: str, checkouts: Mapping[str, Facts], search: Callable[[], LinkSearch], *, reuse: bool
    ) -> list[Link]:
        found, _ = self._searches[key].get(frozenset(checkouts), search, lambda done: done.read, reuse=reuse)
        return found.links

    def _references_from_checkouts(
        self, checkouts: Mapping[str, Facts], needed: set[str], *, reuse: bool
    ) -> Iterator[_Reference]:
        """Yield each path that a checkout's links or git config lead to."""
        repository, folders = self._repository, frozenset(checkouts)
        for folder, facts in checkouts.items():
            if needed == {facts.id} or any(o.reason.code == Why.NOT_A_WORKTREE for o in facts.protections):
                continue
            search = functools.partial(_search, facts, folders)
            for link in self._links(folder, checkouts, search, reuse=reuse):
                yield places_along(link.target), Dependent(facts.id, _clause(facts, link))
            if facts.entry:
                with contextlib.suppress(GitError):  # then the worktree cannot be read either
                    own = config_files.read_worktree_config(repository, facts.entry)
                    for key, path in config_files.paths_in(own, Path(folder), facts.entry):
                        clause = f"{facts.name}'s {key} points into it"
                        yield places_along(fs.path_of_url(path)), Dependent(facts.id, clause)

    def _references_from_outside(
        self, checkouts: Mapping[str, Facts], state: GitState, *, reuse: bool
    ) -> Iterator[_Reference]:
        """Yield each path that the user's set-up, git's hooks or the repository's config lead to."""
        repository, folders = self._repository, tuple(checkouts)
        root, hooks = str(repository.root), str(repository.git_dir / "hooks")
        found = self._links(_NO_ITEM, checkouts, lambda: LinkSearch().in_hooks(hooks, root), reuse=reuse)
        of_hooks = [(link, places_along(link.target)) for link in found]
        for link, places in (*user_setup.links(reuse=reuse), *of_hooks):
            if not any(way.startswith(folders) for at in places for way in path_identity.all_paths_to(at)):
                continue
            # What lies in a worktree, or serves only that, needs nothing once the worktree has gone.
            holder = _innermost(str(path_identity.canonical(Path(link.project or link.source))), checkouts)
            clause = f"{link.source} {link.verb} into it"
            if not (holder and holder.entry and os.path.isabs(link.source)):
                yield places, Dependent(_NO_ITEM, clause)
            elif link.project:
                yield places, Dependent(holder.id, clause)
        for key, path in config_files.paths_in(state.config, repository.root, repository.git_dir):
            yield places_along(fs.path_of_url(path)), Dependent(_NO_ITEM, f"git's {key} points into it")
        for path in config_files.alternates(repository):
            clause = "the repository borrows objects from it (objects/info/alternates)"
            yield places_along(path), Dependent(_NO_ITEM, clause)


def places_needed_by(items: Iterable[Facts], every: Iterable[Facts]) -> list[tuple[str, str]]:
    """Return each place that the links of these items' checkouts lead to, with a clause that says so."""
    folders = {str(facts.path) for facts in every if _is_checkout(facts)}
    return [
        (place, _clause(facts, link))
        for facts in filter(_is_checkout, items)
        for link in _search(facts, folders).links
        for place in places_along(link.target)
    ]


def _search(checkout: Facts, folders: Collection[str]) -> LinkSearch:
    is_main = not checkout.entry and checkout.kind is not Kind.FOLDER
    look = user_setup.in_main_checkout if is_main else LinkSearch.in_checkout
    return look(LinkSearch(folders), str(checkout.path))


def _clause(checkout: Facts, link: Link) -> str:
    name = link.source.removeprefix(f"{checkout.path}{os.sep}")
    return f"{checkout.name}'s {name} {link.verb} into it"


def _is_checkout(facts: Facts) -> bool:
    return facts.kind.is_checkout and facts.path is not None and not facts.gone


def _tracking_branches(state: GitState) -> Iterator[tuple[str, Dependent]]:
    for key, remote in state.config.items():
        if remote == "." and key.startswith("branch.") and key.endswith(".remote"):
            branch = key.removeprefix("branch.").removesuffix(".remote")
            tracked = (state.config.get(f"branch.{branch}.merge") or branch).removeprefix(HEADS)
            if HEADS + branch in state.refs and tracked != branch:
                dependent = Dependent(item_id(Kind.BRANCH, branch), f"the branch {branch} tracks it")
                yield item_id(Kind.BRANCH, tracked), dependent


def _innermost(place: str, checkouts: Mapping[str, Facts]) -> Facts | None:
    """Return the checkout that most closely holds a canonical path."""
    found = []
    for alias in path_identity.all_paths_to(place):
        folder = alias
        while folder not in checkouts and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        if folder in checkouts:
            found.append((len(alias) - len(folder), folder))
    return checkouts[min(found)[1]] if found else None
