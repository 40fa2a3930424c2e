"""Another repository's worktree inside a checkout. Its own repository cannot keep the checkout in place."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.facts import Facts, Obstacle
from worktidy.core.model import Checkout, Layout
from worktidy.core.reasons import Why
from worktidy.scan import search
from worktidy.scan.liveness import Liveness
from worktidy.system import spelling


def add(facts: Facts, git_dir: Path) -> Facts:
    """A checkout is in use for as long as such a worktree is. `git_dir` is its own repository's."""
    if not facts.path or not any(r.code in (Why.NESTED_REPOSITORY, Why.LEFTOVER_FOLDER) for r in facts.work):
        return facts
    uses = (
        Obstacle(replace(use.reason, message=f"it holds the worktree {guest.folder}: {use.reason.message}"))
        for guest in search.guests_in(facts.path)
        if not spelling.same(guest.git_dir, git_dir)
        for use in _uses(guest)
    )
    return replace(facts, uses=(*facts.uses, *uses))


def _uses(guest: search.GitPlace) -> Iterator[Obstacle]:
    liveness = Liveness((), {}, spare_caller=False)  # a process in it is in the checkout too
    checkout = Checkout(guest.folder, None, guest.entry)
    records = agents.read_all(Layout(guest.root, (checkout,), frozenset(), lambda checkout, name: False))
    yield from liveness.in_checkout(guest.folder, guest.entry)[0]
    yield from liveness.holds(each for each in records.sightings if each.subject == guest.folder)
