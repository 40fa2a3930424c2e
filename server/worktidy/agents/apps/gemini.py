"""Gemini CLI: worktrees on `worktree-<name>`, and a folder of chats for each."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.paths import home, is_path
from worktidy.agents.private import text
from worktidy.agents.sessions import AppSession, Lookup
from worktidy.agents.structured import lookup
from worktidy.core.model import Checkout, Layout

_MOST_CHATS = 5


def makes_branch(name: str, branch: str) -> bool:
    return branch == f"worktree-{name}"


def confirms(checkout: Checkout, name: str, layout: Layout) -> bool:
    branch = f"worktree-{name}"
    return branch in layout.branches or branch in checkout.visited


def chats(repository: Lookup) -> Iterator[AppSession]:
    data = homes.moved_by("GEMINI_CLI_HOME", home()) / ".gemini"
    projects = private.json_or_nothing(data / "projects.json").get("projects")
    for folder, slug in projects.items() if isinstance(projects, dict) else ():
        if repository.checkout_at(folder) and is_path(text(slug)) and Path(slug).name == slug:
            files = private.newest_first(data / "tmp" / slug / "chats", "session-", ".jsonl", _MOST_CHATS)
            yield from (_chat(folder, file) for file in files)


def _chat(folder: str, file: Path) -> AppSession:
    parts = private.ends(file)
    said = (line for line in private.json_lines(parts[:1], b'"user"') if line.get("type") == "user")
    prompts = (private.typed(line.get("content")) for line in said)
    lines = private.json_lines(parts, b'"summary"', b'"lastUpdated"')[::-1]

    def latest(key: str) -> str:
        return text(*(lookup(line, "$set", key) or line.get(key) for line in lines))

    title = text(latest("summary"), *prompts)
    return AppSession(folder, title, active_at=private.moment(latest("lastUpdated")))
