"""A path names its item from any folder. Outside a repository, so does a name that only one has."""

import os
import re
import shlex
import shutil

import pytest

from support.repo import Repo


@pytest.fixture
def shop(home):
    return Repo.create(home / "code/shop")


@pytest.fixture
def blog(home):
    return Repo.create(home / "code/blog")


@pytest.mark.parametrize(
    ("where", "is_relative"),
    [
        ("home", False),
        ("another repository", True),
        pytest.param("home", True, marks=pytest.mark.slow),
        pytest.param("another repository", False, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_every_command_takes_a_path(run, home, shop, blog, where, is_relative):
    tree = shop.worktree("vat", merged="squash", at=home.resolve() / "trees/vat")
    tree.write("notes.md", "only here\n")
    cwd = home if where == "home" else blog.path
    path = ("trees/vat" if where == "home" else "../../trees/vat") if is_relative else tree.path

    assert run("show", path, "--json", cwd=cwd).json["repository"] == str(shop.path)
    assert run("registry", "add", "3", path, cwd=cwd).code == 0 and "3" in shop.registry
    assert run("slim", path, "--yes", cwd=cwd).code == 0
    for command in (["archive", "--yes"], ["remove", "--force"]):
        assert (run(*command, path, cwd=cwd).code, tree.path.exists()) == (0, False)
        [look] = re.findall(r"`worktidy ([^`]*trash show[^`]*)`", run("show", path, cwd=cwd).err)
        assert run(*map(os.path.expanduser, shlex.split(look)), cwd=cwd).code == 0
        assert "notes.md" in run("trash", "show", path, cwd=cwd).out
        assert run("trash", "get", path, "notes.md", cwd=cwd).out == "only here\n"
        assert (run("undo", "--only", path, cwd=cwd).code, tree.path.exists()) == (0, True)


def test_the_undo_that_is_printed_works_from_where_it_was_printed(run, shop):
    tree = shop.worktree("vat", merged="squash")
    [command] = re.findall(r"`worktidy ([^`]*undo)`", run("remove", tree.path, "--yes").err)
    assert (run(*map(os.path.expanduser, shlex.split(command))).code, tree.path.exists()) == (0, True)


def test_a_worktree_that_was_deleted_by_hand_is_found_by_its_path(run, shop):
    tree = shop.worktree("vat", merged="squash")
    shutil.rmtree(tree.path)
    assert (run("remove", tree.path, "--yes").code, shop.branches()) == (0, ["main"])


def test_a_name_that_one_repository_has_serves_to_look_and_restore_but_not_to_remove(run, shop, blog):
    tree = shop.worktree("vat", merged="squash")
    assert run("show", "vat", "--json").json["repository"] == str(shop.path)
    assert (run("remove", "vat", "--force").code, tree.path.exists()) == (2, True)
    assert run("show", "vat", cwd=blog.path).code == 2

    shop.run("remove", "vat", "--yes")

    assert run("trash", "show", "vat").code == 0
    assert run("trash", "get", "vat", "vat.txt").out == "vat\n"
    assert (run("undo", "--only", "vat").code, tree.path.exists()) == (0, True)


def test_a_path_that_is_no_item_or_phase_is_refused_with_what_it_is(shop):
    tree = shop.worktree("vat", "fix/vat")
    assert "it lies inside vat" in " ".join(shop.run("remove", "../vat/README.md").err.split())
    assert "`worktidy remove ../vat/`" in " ".join(shop.run("cleanup", "../vat/").err.split())
    assert tree.path.exists()


def test_a_name_that_none_or_two_have_is_refused(run, shop, blog):
    for repo in (shop, blog):
        repo.git("branch", "vat")
    twice, never = run("show", "vat"), run("show", "tax")
    assert (twice.code, never.code) == (2, 2)
    assert str(shop.path) in twice.err and str(blog.path) in twice.err
    assert "no known repository has tax" in " ".join(never.err.split())


def test_items_of_two_repositories_go_together_or_not_at_all(run, shop, blog):
    paths = [repo.worktree(f"{repo.path.name}-fix", merged="squash").path for repo in (shop, blog)]

    assert run("remove", *paths, "typo", "--yes", cwd=shop.path).code == 2
    assert all(path.exists() for path in paths)
    assert run("remove", *paths, "--yes", cwd=shop.path).code == 0
    assert not any(path.exists() for path in paths)
    assert run("undo", "--everywhere").code == 0
    assert all(path.exists() for path in paths)


def test_a_branch_comes_before_another_repository_in_a_folder_of_its_name(shop):
    Repo.create(shop.path / "docs")
    shop.git("branch", "docs")
    assert (shop.run("remove", "docs", "--yes").code, shop.branches()) == (0, ["main"])
