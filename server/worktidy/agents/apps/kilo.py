"""Kilo's Agent Manager, which lists its worktrees in the main checkout."""

from collections.abc import Iterator

from worktidy.agents import app_files
from worktidy.agents.app_files import first_text
from worktidy.agents.sessions import AppSession, RepositoryIndex


def worktrees(repository: RepositoryIndex) -> Iterator[AppSession]:
    for file in (repository.layout.root / folder / "agent-manager.json" for folder in (".kilo", ".kilocode")):
        for each in app_files.objects_in(repository.read_json(file).get("worktrees")):
            made = each.get("branchOwned")
            yield AppSession(
                first_text(each.get("path")),
                first_text(each.get("label")),
                first_text(each.get("branch")),
                made_branch=made if isinstance(made, bool) else None,
            )
