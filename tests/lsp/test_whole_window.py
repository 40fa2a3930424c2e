"""Commands that cover every repository of the window, or concern the window's own folder."""

import pytest

from lsp.client import FIRST, line_of, names, until
from support.orphans import Orphans, quiet_worktree, runs
from support.repo import Repo, days_ago
from worktidy.lsp import uris

pytestmark = pytest.mark.slow

QUIET = {"autoCleanup": False}


async def test_a_deep_clean_asks_once_and_one_undo_restores_it_all(repo, editor, tmp_path):
    blog = Repo.create(tmp_path / "blog")
    trees = [
        repo.worktree("login", phase=3, merged="squash"),
        blog.worktree("by-hand", merged="squash", env=days_ago(9)),
    ]
    user = await editor(repo, blog, settings=QUIET)

    result = await user.run("cleanup", deep=True)

    assert [each["repository"] for each in result["repositories"]] == [str(blog.path), str(repo.path)]
    assert (len(user.questions), [tree.path.exists() for tree in trees]) == (1, [False, False])
    await user.run("undo")
    assert all(tree.path.exists() for tree in trees)


async def test_a_deep_clean_says_first_what_it_cannot_read_and_last_what_it_deletes(repo, editor, tmp_path):
    blog, zoo = (Repo.create(tmp_path / name) for name in ("blog", "zoo"))  # blog has nothing to clean
    repo.worktree("login", phase=3, merged="squash")
    user = await editor(repo, blog, zoo, custom=True, settings=QUIET, answer=None)
    zoo.write(".worktidy.toml", "protect = [")

    await user.run("cleanup", deep=True)

    lines = user.questions[0]["summary"].splitlines()
    assert ".worktidy.toml" in lines[0]
    assert lines[-1].startswith("Only what a tool can make again is deleted.")


async def test_one_button_clears_the_way_of_an_undo_in_every_repository(repo, editor, tmp_path):
    blog = Repo.create(tmp_path / "blog")
    trees = [each.worktree(f"{each.path.name}-login", phase=3, merged="squash") for each in (repo, blog)]
    user = await editor(repo, blog, custom=True, settings=QUIET)
    await user.run("cleanup", under=str(tmp_path))
    for tree in trees:
        tree.write("newer.txt")

    await user.run("undo")

    offer, press = await user.offer("exists again")
    assert [action.title for action in offer.actions][:2] == ["Move it aside and restore", "Try again"]
    press("Move it aside and restore")
    await until(lambda: all((tree.path / ".git").exists() for tree in trees))
    await user.run("refresh", root=str(blog.path))


async def test_undo_goes_back_cleanup_by_cleanup_and_beyond_the_workspace(repo, editor, tmp_path):
    blog, away = (Repo.create(tmp_path / name) for name in ("blog", "away"))
    swept = [each.worktree(f"{each.path.name}-a", phase=3, merged="squash") for each in (repo, blog, away)]
    user = await editor(repo, blog, settings=QUIET)
    await user.run("cleanup", under=str(tmp_path))
    later = blog.worktree("later", phase=3, merged="squash")
    await user.run("cleanup", root=str(blog.path))

    assert "worktree later" in names(await user.run("undo"), "restored")
    assert (later.path.exists(), [tree.path.exists() for tree in swept]) == (True, [False] * 3)
    await user.run("undo", root=str(blog.path))
    assert [tree.path.exists() for tree in swept] == [False, True, False]
    await user.run("undo")
    assert all(tree.path.exists() for tree in swept)
    assert (await user.run("undo"))["restored"] == []


async def test_an_undo_that_is_blocked_offers_the_cleanup_before(repo, editor):
    tree = repo.worktree("login", phase=3, merged="squash")
    repo.worktree("search", phase=4)
    user = await editor(repo, custom=True, settings=QUIET)
    await user.run("cleanup")
    repo.registry_file.write_text(repo.registry_file.read_text()[:-3])
    await user.run("registry.repair")
    repo.worktree("later", phase=5)

    assert (await user.run("undo"))["restored"] == []

    offer, press = await user.offer("before it")
    assert [action.title for action in offer.actions] == ["Restore", "Try again"]
    press("Restore")
    await until(tree.path.exists)
    await user.run("refresh")


@pytest.mark.parametrize("custom", [True, False])
async def test_resolving_in_the_worktrees_own_window_opens_the_conflict(repo, editor, custom):
    tree = repo.worktree("login", phase=3)
    repo.commit({"login.txt": "another login\n"})
    user = await editor(tree, custom=custom, settings=QUIET, answer=FIRST)

    await user.run("close")

    shown = await until(lambda: user.client.shown_documents)
    assert [each.uri for each in shown] == [(tree.path / "login.txt").as_uri()]
    assert "<<<<<<<" in (tree.path / "login.txt").read_text()
    assert "Open in new window" not in [action.title for offer, _ in user.offers for action in offer.actions]


async def test_a_worktree_with_work_offers_archive_first(repo, phase, editor):
    user = await editor(repo, settings=QUIET)

    fixes = await user.fixes(repo.registry_file, line_of(repo.registry_file, str(phase[1].path)))

    assert [title.split()[0] for title in fixes][:3] == ["Archive", "Force", "Show"]


async def test_the_inventory_says_what_can_be_closed_and_which_row_is_this_window(repo, editor):
    repo.worktree("merged", phase=3, merged="squash")
    repo.worktree("empty", phase=3, commit=False)
    repo.worktree("another", phase=3)
    user = await editor(repo.worktree("own", phase=3), custom=True, settings=QUIET)

    [shown] = user.repositories
    assert {row["name"] for row in shown["rows"] if "close" in row["actions"]} == {"another", "own"}
    assert shown["ownRows"] == [user.row("own")["id"]]


async def test_a_damaged_registry_is_marked_for_the_phase_picker(repo, phase, editor):
    repo.registry_file.write_text(repo.registry_file.read_text()[:-3])
    user = await editor(repo, custom=True, settings=QUIET)

    assert [problem["isRepairable"] for problem in user.repositories[0]["problems"]] == [True]


@pytest.mark.needs("scripts")
async def test_a_leftover_process_has_the_quick_fix_stop_and_remove(repo, editor):
    tree = quiet_worktree(repo)
    with Orphans() as orphans:
        server = orphans.start(tree.path)
        user = await editor(repo, custom=True, settings=QUIET)
        assert user.row("done")["actions"][0] == "stop"
        [(uri, [warning])] = [each for each in user.client.diagnostics.items() if each[1]]
        assert "leftover" in warning.message

        fixes = await user.fixes(uris.to_path(uri), warning.range.start.line)
        result = await user.take(fixes["Stop and remove worktree done"])

        assert [each["pid"] for each in result["stopped"]] == [server.pid]
        assert (runs(server), tree.path.exists()) == (False, False)
