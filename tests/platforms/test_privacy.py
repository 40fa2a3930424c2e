"""macOS asks the user before a program may list Desktop, Documents, Downloads or Library."""

import os
import shutil
from pathlib import Path

import pytest

from support.repo import Repo
from support.verdicts import find, scan, verdict
from worktidy.app.commands.status import ShowStatus
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import InScope
from worktidy.app.project import Context
from worktidy.core.model import Control
from worktidy.system.files import macos_privacy

GUARDED = ("Desktop", "Documents", "Downloads", "Library")


@pytest.fixture
def listed(home, monkeypatch):
    """Gives the guarded folders in which something has been listed."""
    for name in (*GUARDED, "Documents/GitHub"):
        (home / name / "private").mkdir(parents=True)
    monkeypatch.setattr(macos_privacy, "_allowed_names", set())
    monkeypatch.setattr(macos_privacy, "is_enforced", lambda: True)
    seen = set()

    def tracing(real):
        def trace(path="."):
            if not isinstance(path, int | bytes) and Path(path).is_relative_to(home):  # psutil lists b"/proc"
                seen.update(Path(path).relative_to(home).parts[:1])
            return real(path)

        return trace

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, tracing(getattr(os, name)))
    return lambda: sorted(seen.intersection(GUARDED))


def test_a_repository_in_the_home_folder(home, listed):
    repo = Repo.create(home / "shop")
    deleted, moved = repo.worktree("deleted", at=home / "Downloads/deleted"), repo.worktree("moved")
    deleted.path.rename(home.parent / "away")
    shutil.rmtree(home.parent / "away")
    moved.path.rename(home / "Desktop/moved")

    items = scan(repo)

    assert listed() == []
    assert (find(items, deleted)["gone"], verdict(find(items, moved))) == (True, ("protected", "moved"))


def test_a_home_folder_that_is_a_repository(home, listed):
    repo = Repo(home)
    repo.git("init", "-q")
    repo.commit({".profile": "\n"})
    repo.worktree("login")
    scan(repo)
    assert listed() == []


def test_the_search_of_the_machine(home, listed):
    used = Repo.create(home / "code/shop")
    found = InScope(ShowStatus(), SearchScope()).begin(Context(), Control())
    assert (list(found.by_repository), found.problems) == ([used.path], ())
    assert listed() == []

    InScope(ShowStatus(), SearchScope(home)).begin(Context(), Control())
    assert "Library" not in listed()


def test_a_repository_in_documents_is_searched_as_any_other(home, listed):
    repo = Repo.create(home / "Documents/shop")
    forgotten = repo.worktree("forgotten")
    shutil.rmtree(forgotten.entry)
    assert (find(scan(repo), forgotten)["kind"], listed()) == ("folder", ["Documents"])
