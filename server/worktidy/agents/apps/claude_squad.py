"""claude-squad: each session in its state file lives on in tmux, or is paused and has only its branch."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files
from worktidy.agents.app_files import first_text
from worktidy.agents.paths import home
from worktidy.agents.sessions import OPEN, PAUSED, RUNNING, AppSession, RepositoryIndex
from worktidy.agents.structured import value_at
from worktidy.core.errors import DamagedFile

_STATES = {"0": RUNNING, "3": PAUSED}


def folders() -> list[Path]:
    return [home() / ".claude-squad/worktrees"]


def instances(repository: RepositoryIndex) -> Iterator[AppSession]:
    file = home() / ".claude-squad/state.json"
    listed = repository.require_json(file).get("instances")
    if not isinstance(listed, list | None):
        raise DamagedFile(file, "its instances should be a list")
    for each in app_files.objects_in(listed):
        yield AppSession(
            first_text(value_at(each, "worktree", "worktree_path")),
            first_text(each.get("title")),
            first_text(value_at(each, "worktree", "branch_name"), each.get("branch")),
            first_text(value_at(each, "worktree", "repo_path"), each.get("path")),
            _STATES.get(str(each.get("status")), OPEN),
            made_branch=not value_at(each, "worktree", "is_existing_branch"),
            needs_branch=True,
        )
