"""Keeps a checkout in use while another repository's worktree inside it is in use."""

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
    """Add the uses of foreign worktrees inside the checkout. `git_dir` is that of its own repository."""
    if not facts.path or not any(r.code in (Why.NESTED_REPOSITORY, Why.LEFTOVER_FOLDER) for r in facts.work):
        return facts
    uses = (
        Obstacle(replace(use.reason, message=f"it holds the worktree {nested.folder}: {use.reason.message}"))
        for nested in search.guests_in(facts.path)
        if not spelling.same(nested.git_dir, git_dir)
        for use in _uses(nested)
    )
    return replace(facts, uses=(*facts.uses, *uses))


def _uses(nested: search.GitPlace) -> Iterator[Obstacle]:
    liveness = Liveness((), {}, spare_caller=False)  # a process in it is in the checkout too
    checkout = Checkout(nested.folder, None, nested.entry)
    records = agents.read_all(Layout(nested.root, (checkout,), frozenset(), lambda checkout, name: False))
    yield from liveness.in_checkout(nested.folder, nested.entry)[0]
    yield from liveness.holds(each for each in records.sightings if each.subject == nested.folder)
