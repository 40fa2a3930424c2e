"""Claude Code's running sessions, and the titles in its transcripts."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.paths import home
from worktidy.agents.private import text
from worktidy.agents.sessions import RUNNING, AppSession, Lookup
from worktidy.agents.structured import lookup
from worktidy.core.model import Json
from worktidy.system import fs

_LONGEST_NAME = 200  # a longer one is cut, and gains a hash
_MOST_TRANSCRIPTS = 5
_TITLES = ("customTitle", "aiTitle")
_STAND_INS = ("lastPrompt", "summary")


def _home() -> Path:
    return homes.moved_by("CLAUDE_CONFIG_DIR", home() / ".claude")


def running(sources: list[Path]) -> Iterator[AppSession]:
    """In any project. A crash leaves the file behind, and its pid may since have gone to another process."""
    folder = _home() / "sessions"
    sources.append(folder)
    for file in private.newest_first(folder, suffix=".json"):
        sources.append(file)
        fields = private.json_or_nothing(file)
        pid, started = fields.get("pid"), str(fields.get("procStart") or "")
        if isinstance(pid, int):
            cwd, name = text(fields.get("cwd")), text(fields.get("name"))
            yield AppSession(cwd, name, state=RUNNING, pid=pid, started=started)


def read(repository: Lookup) -> Iterator[AppSession]:
    """A prompt stands in for a title only in its own worktrees. Elsewhere a tool may have written it."""
    if not repository.layout.checkouts or not os.path.isdir(_home()):
        return
    live = list(running(repository.sources))
    for path in (checkout.path for checkout in repository.layout.checkouts):
        newest = (private.newest_first(folder, "", ".jsonl", _MOST_TRANSCRIPTS) for folder in _projects(path))
        titles = (_title(file, path, repository) for files in newest for file in files)
        if title := next(filter(None, titles), None):
            yield AppSession(str(path), title)
    yield from (
        each if each.title and _is_own(each, repository) else each._replace(title="") for each in live
    )


def _is_own(session: AppSession, repository: Lookup) -> bool:
    checkout = repository.checkout_at(session.folder)
    return checkout is not None and checkout.path in repository.owners


def subagent_titles(root: Path, names: Collection[str]) -> dict[str, str]:
    """A subagent's record lies with the session that started it, and is named like its worktree."""
    wanted = {f"{name}.meta.json": name for name in names}
    sessions = (each for folder in _projects(root) for each in fs.children(folder) if "." not in each.name)
    return {
        wanted[file.name]: text(private.json_or_nothing(Path(file.path)).get("description"))
        for session in (sessions if wanted else ())
        for file in fs.children(os.path.join(session.path, "subagents"))
        if file.name in wanted
    }


def _projects(folder: Path) -> list[Path]:
    # JavaScript counts a character beyond the basic plane as two.
    spelled = re.sub("[\U00010000-\U0010ffff]", "--", unicodedata.normalize("NFC", str(folder)))
    name = re.sub("[^A-Za-z0-9]", "-", spelled)
    if len(name) <= _LONGEST_NAME:
        return [_home() / "projects" / name]
    return private.newest_first(_home() / "projects", name[:_LONGEST_NAME])


def _title(file: Path, worktree: Path, repository: Lookup) -> str:
    parts = private.ends(file)
    opening = private.json_lines(parts[:1], b'"user"')
    if opening and opening[0].get("isSidechain") is True:
        return ""
    # Several paths share one folder name.
    folders = {text(line.get("cwd")) for line in opening} - {""}
    places = (repository.checkout_at(folder) for folder in folders)
    has_moved = any(map(repository.is_root, folders))  # and has taken its transcript along
    if folders and not has_moved and not any(place and place.path == worktree for place in places):
        return ""
    keys = (*_TITLES, *_STAND_INS) if worktree in repository.owners else _TITLES
    lines = private.json_lines(parts, *(f'"{key}"'.encode() for key in keys))[::-1]
    title = text(*(line.get(key) for key in keys for line in lines))
    return title or (text(*map(_prompt, opening)) if worktree in repository.owners else "")


def _prompt(line: Json) -> str:
    is_users = line.get("type") == "user" and not (line.get("isMeta") or line.get("isCompactSummary"))
    return private.typed(lookup(line, "message", "content")) if is_users else ""
