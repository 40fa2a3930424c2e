"""Writes to the registry. The caller holds the repository's lock."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.model import RegistryEntry
from worktidy.git.checkouts import worktrees
from worktidy.git.repository import Repository
from worktidy.system.files import textfile
from worktidy.trash.store import atomic_writes
from worktidy.trash.store.journal import Operation


def add(repository: Repository, entries: Sequence[RegistryEntry], before: bytes | None = None) -> None:
    registry = agents.registry(repository.root)
    content = registry.with_entries(entries, before)
    if not os.path.lexists(registry.path):
        if hiding := worktrees.exclude_file_change(repository, [registry.path]):
            hiding.path.parent.mkdir(exist_ok=True)
            _write(hiding.path, hiding.content)
        registry.path.parent.mkdir(exist_ok=True)
    _write(registry.path, content)


def remember(operation: Operation) -> None:
    """Keep the registry's bytes in the operation, for an exact undo."""
    operation.registry_before = textfile.read_bytes(agents.registry(operation.root).path)


def drop(operation: Operation, entries: Sequence[RegistryEntry]) -> None:
    remember(operation)
    if operation.registry_before is not None:
        registry = agents.registry(operation.root)
        _write(registry.path, registry.without_entries(entries))


def put_back(repository: Repository, operation: Operation, entries: Sequence[RegistryEntry]) -> None:
    registry = agents.registry(operation.root)
    atomic_writes.clear(Path(os.path.realpath(registry.path)).parent)
    present = {known.entry for known in registry.entries()}
    if wanted := [entry for entry in entries if entry not in present]:
        add(replace(repository, root=operation.root), wanted, operation.registry_before)


def _write(path: Path, content: bytes) -> None:
    atomic_writes.write(Path(os.path.realpath(path)), content)  # a link stays a link
