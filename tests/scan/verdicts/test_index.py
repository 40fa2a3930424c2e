"""The shortcut that reads an index without git must agree with git."""

import random

import pytest

from worktidy.git.checkouts import index
from worktidy.git.repository import discover

FORMS = {
    "version 2": ("update-index", "--index-version", "2"),
    "version 4": ("update-index", "--index-version", "4"),
    "split": ("update-index", "--split-index"),
    "untracked cache": ("update-index", "--untracked-cache"),
    "cache tree": ("write-tree",),
}


def fill(repo):
    """Names of every length modulo eight, and one too long for the index's length field."""
    blob = repo.git("rev-parse", "HEAD:README.md")
    names = ["n" * length for length in range(1, 18)] + ["é \t\n/TREE", "/".join(["long" * 50] * 21)]
    modes = ("100644", "100755", "120000")
    rows = (f"{modes[number % 3]} {blob}\t{name}\0" for number, name in enumerate(names))
    repo.git("update-index", "-z", "--index-info", input="".join(rows))
    return names


def oddities(repo):
    repository = discover(repo.path)
    found = index.read_special_entries(repository.git, repository.git_dir)
    return [*found.submodules, *(file.name for file in found.unwatched)]


@pytest.mark.parametrize("form", FORMS)
def test_an_odd_entry_is_found_wherever_it_is(any_repo, form):
    names = fill(any_repo)
    any_repo.git(*FORMS[form])
    assert oddities(any_repo) == []
    for name in random.Random(form).sample(names[:-1], 4):
        for flag in ("assume-unchanged", "skip-worktree"):
            any_repo.git("update-index", f"--{flag}", name)
            assert oddities(any_repo) == [name]
            any_repo.git("update-index", f"--no-{flag}", name)
    any_repo.git("update-index", "--add", "--cacheinfo", f"160000,{any_repo.git('rev-parse', 'HEAD')},zlib")
    assert oddities(any_repo) == ["zlib"]


def test_an_ordinary_index_needs_no_git(repo):
    fill(repo)
    repo.git("write-tree")
    assert index.read_special_entries(None, repo.entry) == index.SpecialEntries((), ())
    assert not index.tracks(None, repo.entry, ".ralph/status.json")


@pytest.mark.parametrize("form", FORMS)
def test_tracks_agrees_with_git(repo, form):
    repo.commit({"docs/.ralph/status.json": "{}\n", "docs/.ralph/status.json.bak": "{}\n"})
    repo.git(*FORMS[form])
    repository = discover(repo.path)
    asked = ("docs/.ralph/status.json", "docs/.ralph/status.json.bak", ".ralph/status.json", "README")
    assert [index.tracks(repository.git, repo.entry, name) for name in asked] == [True, True, False, False]
