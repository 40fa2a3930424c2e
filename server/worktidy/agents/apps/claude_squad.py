"""claude-squad: each session in its state file lives on in tmux, or is paused and has only its branch."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import private
from worktidy.agents.paths import home
from worktidy.agents.private import text
from worktidy.agents.sessions import OPEN, PAUSED, RUNNING, AppSession, Lookup
from worktidy.agents.structured import json_object, lookup
from worktidy.core.errors import DamagedFile
from worktidy.system import textfile

_STATES = {"0": RUNNING, "3": PAUSED}


def folders() -> list[Path]:
    return [home() / ".claude-squad/worktrees"]


def instances(repository: Lookup) -> Iterator[AppSession]:
    file = home() / ".claude-squad/state.json"
    repository.sources.append(file)
    listed = lookup(textfile.read_parsed(file, json_object), "instances")
    if not isinstance(listed, list | None):
        raise DamagedFile(file, "its instances should be a list")
    for each in private.objects(listed):
        yield AppSession(
            text(lookup(each, "worktree", "worktree_path")),
            text(each.get("title")),
            text(lookup(each, "worktree", "branch_name"), each.get("branch")),
            text(lookup(each, "worktree", "repo_path"), each.get("path")),
            _STATES.get(str(each.get("status")), OPEN),
            made_branch=not lookup(each, "worktree", "is_existing_branch"),
            needs_branch=True,
        )
