"""Replaces the refs with which earlier releases kept trashed commits from `git gc`, by object packs.

Those refs, the pins, are `refs/worktidy/OPERATION/pin` and `refs/worktidy/OPERATION/tag-ID`. `pin` is a
commit whose parents and tree hold all that the operation needs.
"""

import contextlib
import re
from collections import defaultdict

from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.git import refs
from worktidy.git.objects import reachability
from worktidy.scan import git_state
from worktidy.scan.git_state import GitState
from worktidy.trash.store import object_packs
from worktidy.trash.store.journal import Record
from worktidy.trash.store.trash_folder import Store


def find(store: Store) -> dict[str, dict[str, str]]:
    """Return the tip of each pin by its ref, grouped by the name of its operation."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name, ref in refs.read_refs(store.repository.git, "refs/worktidy/").items():
        if match := re.fullmatch(r"refs/worktidy/([0-9]+-[0-9a-f]{8})/(?:pin|tag-[0-9a-f]+)", name):
            found[match[1]][name] = ref.tip
    return found


def migrate(store: Store) -> None:
    """Save what each pin holds, and then delete it. One that cannot be saved stays until the next try."""
    if not find(store):
        return
    with store.locked():
        journals = {}
        for _, path in store.all_journals():
            with contextlib.suppress(DamagedFile):
                operation = store.read(path)
                journals[operation.name] = operation, path
        state = git_state.read(store.repository)
        for name, pins in find(store).items():
            with contextlib.suppress(WorktidyError, OSError):
                if name in journals:
                    _save(store, state, name, set(pins.values()), journals[name][0].trashed)
                    store.save(*journals[name])
                else:  # the pack is reported as unclaimed, and goes only by force
                    _save(store, state, name, set(pins.values()), None)
                refs.delete(store.repository.git, pins)


def _save(store: Store, state: GitState, name: str, pins: set[str], records: list[Record] | None) -> None:
    """Write an operation's object pack. Without its `records`, all that the pins hold is needed."""
    needed = pins if records is None else {oid for record in records for oid in record.objects}
    if len(reachability.resolve_objects(store.repository.git, needed)) < len(needed):
        needed |= pins  # history was rewritten, and the pins hold what stands for the missing ones
    if needed:
        boundary = object_packs.find_boundary(store.repository, state, None, records or ())
        store.make_private(store.packs)
        object_packs.save(store.repository, store.objects_named(name), needed, boundary)
