"""What exists only in one item, as commits and a unified diff."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Kind
from worktidy.core.results import Loss
from worktidy.core.selection import Items, Selection
from worktidy.git import index, patches
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository

_FILES_SHOWN = 200
_BYTES_OF_A_FILE = 200_000
_LONGEST_TEXT = 4_000_000


@dataclass(frozen=True)
class ShowLoss(Request):
    id: str

    def begin(self, project: Project) -> Loss:
        selection = Selection(Items((self.id,)))
        scan = project.examine(selection)
        return Loss(_describe(project.repository, scan, selection.among(scan)))


def _describe(repository: Repository, scan: Scan, items: list[Facts]) -> str:
    if not items:
        raise BadInput("that item is gone")
    summary = [f"# {facts.kind} {facts.name}: {reason.message}" for facts in items for reason in facts.work]
    parts = [part for facts in items if facts.work for part in _patches(repository, scan, facts) if part]
    text = "\n\n".join(["\n".join(summary) or "# Nothing exists only here.", *parts])
    cut = "\n# The rest is too long to show." if len(text) > _LONGEST_TEXT else ""
    return os.fsencode(text[:_LONGEST_TEXT]).decode(errors="replace") + cut + "\n"


def _patches(repository: Repository, scan: Scan, facts: Facts) -> Iterator[str]:
    if facts.kind is Kind.BRANCH and facts.tip:
        target = [f"{HEADS}{scan.target}", f"--remotes=*/{scan.target}"] if scan.target else []
        yield patches.of_commits(repository.git, facts.tip, *target)
    for tip in facts.loose_tips:
        yield patches.of_commits(repository.git, tip, "--branches", "--tags", "--remotes")
    if facts.path is None or facts.state:
        return
    names = facts.work_files[:_FILES_SHOWN]
    if facts.entry:
        git = repository.git_for(facts.entry, None if facts.gone else facts.path)
        shown = [
            patches.staged(git, facts.tip) if facts.tip else "",
            "" if facts.gone else patches.unstaged(git),
        ]
        yield from shown
        hidden = {file.name for file in index.read_oddities(git, facts.entry).unwatched}
        tracked = set(index.tracked(git, *names)) - hidden if names else set()
        names = tuple(name for name in names if name not in tracked)
    yield from (_whole_file(facts.path, name) for name in names)


def _whole_file(folder: Path, name: str) -> str:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            content = file.read(_BYTES_OF_A_FILE + 1)
    except OSError as error:
        return f"# {name} cannot be read: {error.strerror}"
    if b"\0" in content or len(content) > _BYTES_OF_A_FILE:
        return f"# {name} is binary, or too long to show"
    rows = content.decode(errors="replace").splitlines()
    header = [f"diff --git a/{name} b/{name}", "--- /dev/null", f"+++ b/{name}", f"@@ -0,0 +1,{len(rows)} @@"]
    return "\n".join([*header, *(f"+{row}" for row in rows)])
