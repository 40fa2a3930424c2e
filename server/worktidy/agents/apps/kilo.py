"""Kilo's Agent Manager, which lists its worktrees in the main checkout."""

from collections.abc import Iterator

from worktidy.agents import private
from worktidy.agents.private import text
from worktidy.agents.sessions import AppSession, Lookup


def worktrees(repository: Lookup) -> Iterator[AppSession]:
    for file in (repository.layout.root / folder / "agent-manager.json" for folder in (".kilo", ".kilocode")):
        repository.sources.append(file)
        for each in private.objects(private.json_or_nothing(file).get("worktrees")):
            made = each.get("branchOwned")
            yield AppSession(
                text(each.get("path")),
                text(each.get("label")),
                text(each.get("branch")),
                made_branch=made if isinstance(made, bool) else None,
            )
