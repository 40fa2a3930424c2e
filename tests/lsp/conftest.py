import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from lsp.client import FIRST, Editor, capabilities_of


@pytest.fixture
async def editor(home, sleeper):
    """Start editors on folders. Each waits for the first scan, unless `wait` is false.

    They stop before the sleepers do, since a server whose editor's process has ended exits with 1.
    """
    started = []

    async def start(
        *folders,
        custom=False,
        answer=FIRST,
        wait=True,
        capabilities=None,
        settings=None,
        env=None,
        options=None,
        process_id=None,
    ):
        folders = [getattr(folder, "path", folder) for folder in folders]
        opened = Editor()
        opened.answer = answer
        started.append(opened)
        await opened.start(
            folders,
            capabilities=capabilities or capabilities_of("visual-studio-code"),
            custom=custom,
            settings=settings,
            env=env or {},
            options=options or {},
            process_id=process_id,
        )
        for folder in folders if wait else ():
            await opened.run("refresh", root=str(folder))
        return opened

    yield start
    for opened in started:
        await opened.stop()
    for log in home.rglob("server.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def phase(repo):
    """Phase 3 is complete: `login` has landed, and `search` has too, but holds a file of notes."""
    login = repo.worktree("login", "phase-3/login", phase=3, merged="squash")
    search = repo.worktree("search", "phase-3/search", phase=3, merged="merge")
    search.write("notes.md", "only here\n")
    repo.complete(3)
    return login, search


@dataclass
class GitSpy:
    """The real git behind a script that lists each call, and can hold some up."""

    folder: Path

    @property
    def env(self):
        return {"PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"}

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    @property
    def is_holding(self):
        return (self.folder / "holding").exists()

    def hold(self, word):
        (self.folder / "word").write_text(word)
        (self.folder / "word").rename(self.folder / "hold")

    def release(self):
        (self.folder / "hold").unlink(missing_ok=True)


@pytest.fixture
def git_spy(tmp_path, editor):
    folder = tmp_path / "spy"
    folder.mkdir()
    (folder / "calls").touch()
    (folder / "git").write_text(
        f"""#!/bin/sh
spy={shlex.quote(str(folder))}
echo "$*" >> "$spy/calls"
while word=$(cat "$spy/hold" 2>/dev/null); do
  case "$*" in *"$word"*) touch "$spy/holding"; sleep 0.05;; *) break;; esac
done
exec {shlex.quote(shutil.which("git"))} "$@"
"""
    )
    (folder / "git").chmod(0o755)
    spy = GitSpy(folder)
    yield spy
    spy.release()
