"""Claude Code's running sessions, and the titles and conversations in its transcripts."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.app_files import first_text
from worktidy.agents.conversations import TranscriptFormat
from worktidy.agents.sessions import RUNNING, AppSession, RepositoryIndex
from worktidy.agents.structured import value_at
from worktidy.core.model import Conversation, Json
from worktidy.system.files import fs

_LONGEST_NAME = 200  # a longer one is cut, and gains a hash
_MOST_TRANSCRIPTS = 5
_TITLES = ("customTitle", "aiTitle")
_FALLBACK_TITLES = ("lastPrompt", "summary")


def _home() -> Path:
    return paths.from_variable("CLAUDE_CONFIG_DIR", paths.home() / ".claude")


def running(sources: list[Path]) -> Iterator[AppSession]:
    """Yield the sessions that say they run, in any project. After a crash, the pid is dead or reused."""
    folder = _home() / "sessions"
    sources.append(folder)
    for file in app_files.newest_first(folder, suffix=".json"):
        sources.append(file)
        fields = app_files.read_json_or_empty(file)
        pid, started = fields.get("pid"), str(fields.get("procStart") or "")
        if isinstance(pid, int):
            cwd, name = first_text(fields.get("cwd")), first_text(fields.get("name"))
            yield AppSession(cwd, name, state=RUNNING, pid=pid, started=started)


def read(repository: RepositoryIndex) -> Iterator[AppSession]:
    """Yield each worktree's title from its transcripts, and then the running sessions."""
    if not repository.layout.checkouts or not os.path.isdir(_home()):
        return
    live = list(running(repository.sources))
    for path in (checkout.path for checkout in repository.layout.checkouts):
        titles = (_title(file, path, repository) for file in _newest_transcripts(path))
        if title := next(filter(None, titles), None):
            yield AppSession(str(path), title)
    yield from (
        each if each.title and _is_in_own_worktree(each, repository) else each._replace(title="")
        for each in live
    )


def _is_in_own_worktree(session: AppSession, repository: RepositoryIndex) -> bool:
    checkout = repository.checkout_at(session.folder)
    return checkout is not None and checkout.path in repository.owners


def conversation(repository: RepositoryIndex) -> Conversation | None:
    """Return the latest conversation in a worktree: a session's, or else that of its subagent."""
    [worktree] = (checkout.path for checkout in repository.layout.checkouts)
    for file in _newest_transcripts(worktree):
        opening = app_files.json_lines(app_files.read_ends(file)[:1], b'"user"')
        if _is_about(worktree, opening, repository) and (
            found := _FORMAT.read(file, worktree, file.stem, fs.modified_at(file) or 0)
        ):
            return found
    for file in _subagent_files(repository.layout.root, {f"{worktree.name}.jsonl"}):
        return _FORMAT.read(file, worktree, None, fs.modified_at(file) or 0)
    return None


def subagent_titles(root: Path, names: Collection[str]) -> dict[str, str]:
    wanted = {f"{name}.meta.json": name for name in names}
    return {
        wanted[file.name]: first_text(app_files.read_json_or_empty(file).get("description"))
        for file in _subagent_files(root, wanted)
    }


def _subagent_files(root: Path, names: Collection[str]) -> Iterator[Path]:
    """Yield the subagents' files of these names, which lie with the sessions that started them."""
    for folder in _transcript_folders(root) if names else ():
        for session in (each for each in fs.children(folder) if "." not in each.name):
            files = fs.children(os.path.join(session.path, "subagents"))
            yield from (Path(file.path) for file in files if file.name in names)


def _newest_transcripts(worktree: Path) -> Iterator[Path]:
    for folder in _transcript_folders(worktree):
        yield from app_files.newest_first(folder, "", ".jsonl", _MOST_TRANSCRIPTS)


def _transcript_folders(folder: Path) -> list[Path]:
    # JavaScript counts a character beyond the basic plane as two.
    spelled = re.sub("[\U00010000-\U0010ffff]", "--", unicodedata.normalize("NFC", str(folder)))
    name = re.sub("[^A-Za-z0-9]", "-", spelled)
    if len(name) <= _LONGEST_NAME:
        return [_home() / "projects" / name]
    return app_files.newest_first(_home() / "projects", name[:_LONGEST_NAME])


def _title(file: Path, worktree: Path, repository: RepositoryIndex) -> str:
    """Return a transcript's title, or "" if it has none or is not about this worktree."""
    parts = app_files.read_ends(file)
    opening = app_files.json_lines(parts[:1], b'"user"')
    if not _is_about(worktree, opening, repository):
        return ""
    # A prompt serves as a title only in Claude Code's own worktrees. Elsewhere a tool may have written it.
    keys = (*_TITLES, *_FALLBACK_TITLES) if worktree in repository.owners else _TITLES
    lines = app_files.json_lines(parts, *(f'"{key}"'.encode() for key in keys))[::-1]
    title = first_text(*(line.get(key) for key in keys for line in lines))
    return title or (first_text(*map(_prompt, opening)) if worktree in repository.owners else "")


def _is_about(worktree: Path, opening: list[Json], repository: RepositoryIndex) -> bool:
    """Say whether a transcript's first lines fit this worktree. Several paths share one folder of them."""
    if opening and opening[0].get("isSidechain") is True:
        return False
    folders = {first_text(line.get("cwd")) for line in opening} - {""}
    if not folders or any(map(repository.is_root, folders)):
        return True  # a session that moves to a worktree takes its transcript along
    return any(checkout and checkout.path == worktree for checkout in map(repository.checkout_at, folders))


def _prompt(line: Json) -> str:
    is_users = line.get("type") == "user" and not (line.get("isMeta") or line.get("isCompactSummary"))
    return app_files.typed_prompt(value_at(line, "message", "content")) if is_users else ""


def _reply(line: Json) -> str:
    # Claude Code writes its own notices, such as an API error, under the model "<synthetic>".
    is_agents = line.get("type") == "assistant" and value_at(line, "message", "model") != "<synthetic>"
    return app_files.message_text(value_at(line, "message", "content")) if is_agents else ""


_FORMAT = TranscriptFormat("Claude Code", ("claude", "--resume"), _prompt, _reply)
