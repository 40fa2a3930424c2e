"""Writes to gsd-ralph's registry. The caller holds the repository's lock."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.core.model import RegistryEntry
from worktidy.git.repository import Repository
from worktidy.system import textfile
from worktidy.trash import drafts
from worktidy.trash.journal import Operation


def add(repository: Repository, entries: Sequence[RegistryEntry]) -> None:
    path = registry.registry_path(repository.root)
    content = registry.load(repository.root).with_entries(entries)
    if not os.path.lexists(path):
        hide_from_status(repository, path)
        path.parent.mkdir(exist_ok=True)
    _write(path, content)


def remember(operation: Operation) -> None:
    """Keep the registry's bytes in the operation, for an exact undo."""
    operation.registry_before = textfile.read_bytes(registry.registry_path(operation.root))


def drop(operation: Operation, entries: Sequence[RegistryEntry]) -> None:
    remember(operation)
    if operation.registry_before is not None:
        content = registry.load(operation.root).without_entries(entries)
        _write(registry.registry_path(operation.root), content)


def put_back(repository: Repository, operation: Operation, entries: Sequence[RegistryEntry]) -> None:
    """Each to its old place, if entries have only been dropped since. Otherwise to the end of its phase."""
    root = operation.root
    path = registry.registry_path(root)
    drafts.clear(Path(os.path.realpath(path)).parent)
    present = [known.entry for known in registry.load(root).entries]
    if not (wanted := [entry for entry in entries if entry not in present]):
        return
    if operation.registry_before is not None:
        before = registry.parse(textfile.decode(operation.registry_before, path), root)
        dropped = [known.entry for known in before.entries if known.entry not in present]
        if before.without_entries(dropped) == textfile.read_bytes(path):
            staying_out = [entry for entry in dropped if entry not in wanted]
            _write(path, before.without_entries(staying_out) if staying_out else operation.registry_before)
            wanted = [entry for entry in wanted if entry not in dropped]
    if wanted:
        add(replace(repository, root=root), wanted)


def hide_from_status(repository: Repository, path: Path) -> None:
    """Add a file or folder of the main checkout to the repository's own, unshared ignore list."""
    if repository.bare:
        return
    exclude = repository.git_dir / "info" / "exclude"
    name = os.fsencode(path.relative_to(repository.root).as_posix())
    line = b"/" + b"".join(b"\\" * (byte in b"\\*?[ ") + bytes([byte]) for byte in name)
    old = exclude.read_bytes() if exclude.exists() else b""
    if line not in old.splitlines():
        exclude.parent.mkdir(exist_ok=True)
        _write(exclude, old + (b"" if old[-1:] in (b"", b"\n") else b"\n") + line + b"\n")


def _write(path: Path, content: bytes) -> None:
    drafts.write(Path(os.path.realpath(path)), content)  # a link stays a link
