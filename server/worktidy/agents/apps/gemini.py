"""Gemini CLI: worktrees on `worktree-<name>`, and a folder of chats for each."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.app_files import first_text
from worktidy.agents.sessions import AppSession, RepositoryIndex
from worktidy.agents.structured import value_at
from worktidy.core.model import Checkout, RepositoryLayout

_MOST_CHATS = 5


def makes_branch(name: str, branch: str) -> bool:
    return branch == f"worktree-{name}"


def confirms(checkout: Checkout, name: str, layout: RepositoryLayout) -> bool:
    branch = f"worktree-{name}"
    return branch in layout.branches or branch in checkout.visited


def chats(repository: RepositoryIndex) -> Iterator[AppSession]:
    data = paths.from_variable("GEMINI_CLI_HOME", paths.home()) / ".gemini"
    projects = app_files.read_json_or_empty(data / "projects.json").get("projects")
    for folder, slug in projects.items() if isinstance(projects, dict) else ():
        if repository.checkout_at(folder) and paths.is_path(first_text(slug)) and Path(slug).name == slug:
            files = app_files.newest_first(data / "tmp" / slug / "chats", "session-", ".jsonl", _MOST_CHATS)
            yield from (_chat(folder, file) for file in files)


def _chat(folder: str, file: Path) -> AppSession:
    parts = app_files.read_ends(file)
    said = (line for line in app_files.json_lines(parts[:1], b'"user"') if line.get("type") == "user")
    prompts = (app_files.typed_prompt(line.get("content")) for line in said)
    lines = app_files.json_lines(parts, b'"summary"', b'"lastUpdated"')[::-1]

    def latest(key: str) -> str:
        return first_text(*(value_at(line, "$set", key) or line.get(key) for line in lines))

    title = first_text(latest("summary"), *prompts)
    return AppSession(folder, title, active_at=app_files.timestamp(latest("lastUpdated")))
