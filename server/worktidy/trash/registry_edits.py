"""Writes to gsd-ralph's registry. The caller holds the repository's lock."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from worktidy import fs, textfile
from worktidy.git.repository import Repository
from worktidy.harnesses import registry
from worktidy.model import RegistryEntry
from worktidy.trash.journal import Operation


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def add(repository: Repository, entries: Sequence[RegistryEntry]) -> None:
    path = registry.registry_path(repository.root)
    content = registry.load(repository.root).with_entries(entries)
    if not os.path.lexists(path):
        hide_from_status(repository, path)
        path.parent.mkdir(exist_ok=True)
    _write(path, content)


def note_outcome(root: Path, operation: Operation, entries: Sequence[RegistryEntry]) -> bytes | None:
    """The registry without these entries. The operation remembers both texts, for an exact undo."""
    before = textfile.read_bytes(registry.registry_path(root))
    if before is None or not entries:
        operation.registry_before = operation.registry_after = None
        return None
    after = registry.load(root).without_entries(entries)
    operation.registry_before, operation.registry_after = before, digest(after)
    return after


def drop(root: Path, operation: Operation, entries: Sequence[RegistryEntry]) -> None:
    if (content := note_outcome(root, operation, entries)) is not None:
        _write(registry.registry_path(root), content)


def put_back(
    repository: Repository, operation: Operation, entries: Sequence[RegistryEntry], whole: bool
) -> None:
    """Byte for byte, if the whole operation is undone and nobody has written since. Else one by one."""
    path = registry.registry_path(repository.root)
    is_untouched = digest(textfile.read_bytes(path) or b"") == operation.registry_after
    if whole and is_untouched and operation.registry_before is not None:
        _write(path, operation.registry_before)
    else:
        add(repository, entries)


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
    real = Path(os.path.realpath(path))  # a link stays a link
    if not real.exists() or real.read_bytes() != content:
        fs.write_atomically(real, content)
