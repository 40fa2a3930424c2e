"""An item's commits and files as one unified diff. It names all that it leaves out."""

import os
import stat
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.details import FileState, OwnCommit
from worktidy.core.facts import Facts
from worktidy.git import patches
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.at_risk import Risks
from worktidy.system import fs

_COMMITS_SHOWN = 200
_BYTES_OF_A_FILE = 1_000_000
_LONGEST_TEXT = 8_000_000
_SHOWN_BY_GIT = (FileState.STAGED, FileState.MODIFIED, FileState.DELETED)


class Diff:
    """Files come before commits, which git can show at any time."""

    def __init__(
        self, repository: Repository, facts: Facts, commits: Sequence[OwnCommit], risks: Risks
    ) -> None:
        self.left_out: list[str] = []
        self._parts: list[str] = []
        self._room = _LONGEST_TEXT
        if facts.entry and risks.folder:
            git = Git.of(facts.entry, None if facts.gone else facts.path)
            if facts.tip and (facts.entry / "index").exists():
                self._add("the staged changes", partial(patches.staged, git, facts.tip))
            if not facts.gone:
                self._add("the unstaged changes", partial(patches.unstaged, git))
        for file in risks.files:
            if risks.folder and (file.state not in _SHOWN_BY_GIT or not facts.tip):
                self._add(file.name, partial(_as_new, risks.folder / file.name, file.name))
        if ids := [commit.id for commit in commits]:
            self._add("the commits", partial(patches.of_commits, repository.git, ids[:_COMMITS_SHOWN]))
        if older := ids[_COMMITS_SHOWN:]:
            self._leave_out(wording.count(len(older), "older commit"), f"only {_COMMITS_SHOWN} are shown")

    @property
    def text(self) -> str:
        return fs.encode("".join(f"{part}\n" for part in self._parts)).decode(errors="replace")

    def _add(self, what: str, read: Callable[[], str]) -> None:
        try:
            part = read() if self._room > 0 else None
        except (GitError, OSError, _NoText) as error:
            self._leave_out(what, wording.cause(error))
            return
        if part:
            self._parts.append(part[: self._room])
            self._room -= len(part)
        if part is None or self._room < 0:
            self._leave_out(what if part is None else f"the end of {what}", "the diff is too long")

    def _leave_out(self, what: str, why: str) -> None:
        self.left_out.append(f"{what} ({why})")
        self._parts.append(f"# Left out: {wording.printable(self.left_out[-1])}")


class _NoText(Exception):
    pass


def _as_new(path: Path, name: str) -> str:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        content = fs.encode(os.readlink(path))
    elif stat.S_ISREG(mode):
        with path.open("rb") as file:
            content = file.read(_BYTES_OF_A_FILE + 1)
    else:
        raise _NoText("it is a folder" if stat.S_ISDIR(mode) else "it is no ordinary file")
    if b"\0" in content:
        raise _NoText("it is binary")
    if len(content) > _BYTES_OF_A_FILE:
        raise _NoText(f"it is longer than {wording.size(_BYTES_OF_A_FILE)}")
    name = wording.printable(name)
    git_mode = "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else "100644"
    lines = [f"diff --git a/{name} b/{name}", f"new file mode {git_mode}"]
    if content:
        rows = content.decode(errors="replace").removesuffix("\n").split("\n")
        lines += [
            "--- /dev/null",
            f"+++ b/{name}",
            f"@@ -0,0 +1,{len(rows)} @@",
            *(f"+{row}" for row in rows),
        ]
        lines += [] if content.endswith(b"\n") else ["\\ No newline at end of file"]
    return "\n".join(lines)
