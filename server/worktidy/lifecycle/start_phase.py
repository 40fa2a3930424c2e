"""Starts a worktree for a phase, and registers it. The caller holds the lock."""

import re

from worktidy.agents import gsd_ralph
from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.core.errors import BadInput
from worktidy.core.model import Owner
from worktidy.git.repository import Repository
from worktidy.lifecycle import creation
from worktidy.lifecycle.creation import Rollback, Started
from worktidy.trash import registry_edits


def start_phase(repository: Repository, phase: str, name: str, base: str, rollback: Rollback) -> Started:
    unit = registry.phase_unit(phase)
    slug = re.sub(r"[\s/\\]+", "-", name.strip())
    if not slug.strip("-"):
        raise BadInput("the name is empty: give one such as login")
    path = creation.beside(repository.root, f"p{unit}-{slug}")
    new = Started(path, f"phase-{unit}/{slug}", base, Owner(gsd_ralph.NAME, unit))
    entry = registry.new_entry(registry.load(repository.root), unit, new.path, new.branch)
    commit = creation.check(repository, new)

    # The record comes first: after a crash, a stale entry is found and cleared, but a stray worktree is not.
    file = registry.registry_path(repository.root)
    rollback.make_folder(file.parent)
    rollback.keep_content(file)
    registry_edits.add(repository, [entry])
    creation.create(repository, new, commit, rollback)
    return new
