"""The files that orc writes into a task's worktree. One with other content is someone's work."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object, lookup
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Litter
from worktidy.system.textfile import decode, read_bytes

_HOOKS = ".claude/hooks/orc-*"
_EARLY_HOOK = ".claude/hooks/worktree-isolation.py"
_SETTINGS = ".claude/settings.json"
_SERVERS = ".mcp.json"


def of(found: RecordsBuilder, root: Path, worktrees: Sequence[Path]) -> Litter:
    def is_orcs(name: str, test: Callable[[Path], bool]) -> bool:
        files = [worktree / name for worktree in worktrees]
        found.sources += files
        with contextlib.suppress(DamagedFile):
            return all(map(test, files))
        return False

    added, rewritten = [_HOOKS], []
    if is_orcs(_SETTINGS, lambda file: b"worktree-isolation" in (read_bytes(file) or b"")):
        rewritten.append(_SETTINGS)
        if is_orcs(_SETTINGS, lambda file: b"/worktree-isolation.py" in (read_bytes(file) or b"")):
            added.append(_EARLY_HOOK)
    if is_orcs(_SERVERS, lambda file: _adds_only_playwright(file, root / _SERVERS)):
        found.sources.append(root / _SERVERS)
        rewritten.append(_SERVERS)
    return Litter((*added, *rewritten), tuple(rewritten))


def _adds_only_playwright(file: Path, original: Path) -> bool:
    """orc copies some fields of the project's servers, and sets up a browser of the task's own."""
    servers = _servers(file)
    if servers is None:
        return False
    known = _servers(original)
    return all(
        isinstance(fields, dict)
        and all(value == lookup(known, name, key) for key, value in fields.items() if value)
        for name, fields in servers.items()
        if name != "playwright"
    )


def _servers(file: Path) -> dict[str, Any] | None:
    raw = read_bytes(file)
    servers = json_object(decode(raw, file)).get("mcpServers") if raw else None
    return servers if isinstance(servers, dict) else None
