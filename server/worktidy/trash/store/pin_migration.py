"""Replaces the refs with which earlier releases kept trashed commits from `git gc`, by object packs.

Those refs, the pins, are `refs/worktidy/OPERATION/pin` and `refs/worktidy/OPERATION/tag-ID`. `pin` is a
commit whose parents and tree hold all that the operation needs.
"""

import contextlib
import re
from collections import defaultdict
from pathlib import Path

from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.git import refs
from worktidy.git.objects import reachability
from worktidy.git.objects.reachability import Boundary
from worktidy.scan import git_state
from worktidy.trash.store import object_packs
from worktidy.trash.store.journal import Operation
from worktidy.trash.store.trash_folder import Store

_PIN = re.compile(r"refs/worktidy/([0-9]+-[0-9a-f]{8})/(?:pin|tag-[0-9a-f]+)")


def find(store: Store) -> dict[str, dict[str, str]]:
    """Return the tip of each pin by its ref, grouped by the name of its operation."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name, ref in refs.read_refs(store.repository.git, "refs/worktidy/").items():
        if match := _PIN.fullmatch(name):
            found[match[1]][name] = ref.tip
    return found


def migrate(store: Store) -> None:
    """Save what each pin holds, and then delete it. One that cannot be saved stays until the next try."""
    if not find(store):
        return
    with store.locked():
        state = git_state.read(store.repository)
        journals = _readable_journals(store)
        for name, pins in find(store).items():
            with contextlib.suppress(WorktidyError, OSError):
                if name in journals:
                    _save_claimed(store, state, *journals[name], set(pins.values()))
                else:  # the pack is reported as unclaimed, and goes only by force
                    boundary = object_packs.find_boundary(store.repository, state)
                    _save(store, name, set(pins.values()), boundary)
                refs.delete(store.repository.git, pins)


def _readable_journals(store: Store) -> dict[str, tuple[Operation, Path]]:
    found = {}
    for _, path in store.all_journals():
        with contextlib.suppress(DamagedFile):
            operation = store.read(path)
            found[operation.name] = operation, path
    return found


def _save_claimed(
    store: Store, state: git_state.GitState, operation: Operation, journal: Path, pins: set[str]
) -> None:
    if needed := {oid for record in operation.trashed for oid in record.objects}:
        if len(reachability.resolve_objects(store.repository.git, needed)) < len(needed):
            needed |= pins  # history was rewritten, and the pins hold what stands for the missing ones
        boundary = object_packs.find_boundary(store.repository, state, None, operation.trashed)
        _save(store, operation.name, needed, boundary)
    store.save(operation, journal)


def _save(store: Store, name: str, needed: set[str], boundary: Boundary) -> None:
    store.make_private(store.packs)
    object_packs.save(store.repository, store.objects_named(name), needed, boundary)
