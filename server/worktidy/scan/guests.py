"""Keeps a checkout in use while another repository's worktree inside it is in use."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.facts import Facts, Obstacle
from worktidy.core.model import Checkout, RepositoryLayout
from worktidy.core.reasons import Why
from worktidy.scan.checkouts import search
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.system.files import path_identity


def add_nested_worktrees(facts: Facts, git_dir: Path) -> Facts:
    """Add the uses of foreign worktrees inside the checkout. `git_dir` is that of its own repository."""
    if not facts.path or not any(r.code in (Why.NESTED_REPOSITORY, Why.LEFTOVER_FOLDER) for r in facts.work):
        return facts
    uses = (
        Obstacle(replace(use.reason, message=f"it holds the worktree {nested.folder}: {use.reason.message}"))
        for nested in search.foreign_worktrees_in(facts.path)
        if not path_identity.is_same(nested.git_dir, git_dir)
        for use in _uses(nested)
    )
    return replace(facts, uses=(*facts.uses, *uses))


def _uses(nested: search.FoundCheckout) -> Iterator[Obstacle]:
    liveness = UsageCheck((), {}, spare_caller=False)  # a process in it is in the checkout too
    checkout = Checkout(nested.folder, None, nested.entry)
    records = agents.read_all(
        RepositoryLayout(nested.root, (checkout,), frozenset(), lambda checkout, name: False)
    )
    yield from liveness.in_checkout(nested.folder, nested.entry)[0]
    yield from liveness.obstacles_from(each for each in records.activities if each.subject == nested.folder)
