"""`--everywhere` and `--under`, the setting `roots`, and strays."""

from pathlib import Path

import pytest

from contract import sample, shapes
from contract.shapes import by_repository, codes, find, many, outcomes, printed
from support.files import settled
from support.repo import Repo, Run

FIX = {"worktree fix", "branch worktree-fix"}
BOTH = {"shop": FIX, "blog": FIX}


@pytest.fixture
def trees(home):
    """One merged worktree in each of ~/code/shop and ~/code/blog."""
    return [sample.agent_worktree(Repo.create(home / "code" / name), "fix") for name in ("shop", "blog")]


def exist(trees):
    return [tree.path.exists() for tree in trees]


def found(at_home, *flags):
    status = printed(at_home("status", *flags, "--json"), many(shapes.STATUS))
    return {Path(each["repository"]).name for each in status["repositories"]}


@pytest.mark.parametrize("flags", [["--everywhere"], ["--under", "code"]])
def test_each_command_covers_them_all(trees, at_home, flags):
    def run(*call, shape):
        return printed(at_home(*call, *flags, "--json"), many(shape), problems=[])

    assert len(run("status", "--sizes", shape=shapes.STATUS | {"freeable": int})["repositories"]) == 2
    assert by_repository(run("cleanup", "-n", shape=shapes.REMOVAL | {"dry_run": True}), "removed") == BOTH
    assert (
        by_repository(run("cleanup", "--yes", shape=shapes.REMOVAL | {"operation": "1"}), "removed") == BOTH
    )
    assert exist(trees) == [False, False]
    listed = run("trash", "list", shape=shapes.TRASH)["repositories"]
    assert [len(each["operations"]) for each in listed] == [1, 1]
    assert by_repository(run("slim", "--yes", shape=shapes.DISK), "removed").keys() == BOTH.keys()
    assert len(run("trash", "show", trees[0].path, shape=shapes.CONTENTS)["repositories"]) == 1
    assert at_home("trash", "get", trees[0].path, "fix.txt", *flags).out == "fix\n"
    assert by_repository(run("trash", "empty", "-n", shape=shapes.DISK), "removed") == BOTH
    assert by_repository(run("undo", shape=shapes.UNDO), "restored") == BOTH
    assert exist(trees) == [True, True]


def test_the_nightly_recipe(trees, at_home):
    assert at_home("cleanup", "--everywhere", "--free", "--yes", "--quiet") == Run(0, "", "")
    assert exist(trees) == [False, False]
    assert at_home("undo", "--everywhere").code == 0
    assert exist(trees) == [True, True]


def test_what_is_refused_and_what_is_skipped(trees, at_home, home):
    for call in (
        "cleanup --force",  # it still asks, and there is no terminal
        "cleanup 3 --yes",
        "cleanup --task TASK-001 --yes",
        "cleanup --unowned --force --yes",
        "undo 1",
        "trash empty 1 --yes",
    ):
        printed(at_home(*call.split(), "--under", "code", "--json"), shapes.ERROR, 2)
    printed(at_home("status", "--under", "nowhere", "--json"), shapes.ERROR, 2)
    assert exist(trees) == [True, True]

    (home / "code/blog/.git/config").write_text("[broken\n")
    done = printed(at_home("cleanup", "--under", "code", "--yes", "--json"), many(shapes.REMOVAL), 1)
    assert (by_repository(done, "removed"), len(done["problems"])) == ({"shop": FIX}, 1)


def test_where_everywhere_looks(at_home, home, tmp_path):
    for place in ("direct", "src/a", "projects/b", "deep/1/2/3/c", "code/node_modules/d", "code/.hidden/e"):
        Repo.create(home / place)
    apps = Repo.create(tmp_path / "apps")
    apps.worktree("vat", at=home / ".codex/worktrees/0a1f/apps")
    (used := Repo.create(tmp_path / "used")).git("branch", "old")
    assert used.run("remove", "old", "--yes").code == 0

    assert found(at_home, "--everywhere") == {"direct", "a", "b", "apps", "used"}
    sample.user_settings('roots = ["~/deep"]\n')
    assert found(at_home, "--everywhere") == {"c", "apps", "used"}


def test_each_repository_keeps_its_own_settings(trees, at_home, home):
    settled(Repo(home / "code/blog").write(".worktidy.toml", 'protect = ["fix"]\n'))
    assert at_home("cleanup", "--under", "code", "--yes").code == 0
    assert exist(trees) == [False, True]


@pytest.mark.parametrize("take", ["archive --yes", "remove --force"])
def test_a_stray(at_home, home, take):
    path = sample.stray(home / ".codex/worktrees/0a1f/idea")

    stray = find(
        printed(at_home("status", "--everywhere", "--json"), many(shapes.STATUS))["strays"], "folder idea"
    )
    assert (stray["verdict"], "stray" in codes(stray, "work")) == ("has-work", True)
    run = at_home("cleanup", "--everywhere", "--yes", "--json")
    assert outcomes(printed(run, many(shapes.REMOVAL))) == {"folder idea": "kept"}

    assert (at_home(*take.split(), path).code, path.exists()) == (0, False)
    run = at_home("trash", "list", "--everywhere", "--json")
    assert printed(run, many(shapes.TRASH, shapes.TRASHED_ITEM | {"operation": "1"}))["strays"]
    assert at_home("undo", "--only", path).code == 0
    assert (path / "notes.md").read_text() == "only here\n"
