from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from lsp import records
from lsp.client import FIRST, line_of
from support.repo import Tree

pytestmark = pytest.mark.slow


async def test_a_plan_is_started_and_closed_from_its_lens(repo, editor):
    records.plan(repo, "pending", "login")
    user = await editor(repo, custom=True)

    started = await user.run("start", plan=True)
    tree, plan = Tree(Path(started["path"])), Path(started["plan"])
    tree.commit({"login.py": "pass\n"}, "Add login")
    tree.write("scratch.txt")
    await user.run("refresh")
    user.open(plan)
    [lens] = await user.lenses(plan)
    assert lens.range.start.line == line_of(plan, "Worktree Path")
    result = await user.take(lens)

    [question] = user.questions
    assert question["summary"].startswith("Squash 1 commit of ")
    assert "scratch.txt" in question["summary"]
    assert result["commit"] == repo.git("rev-parse", "main")
    assert (repo.path / "login.py").exists()
    assert (tree.path.exists(), (repo.path / ".pilot/plan/done/login.md").exists()) == (False, True)

    _, answer = await user.offer("Squashed")
    answer(None)
    await user.run("undo")
    assert (plan.exists(), (tree.path / "scratch.txt").exists()) == (True, True)


async def test_close_takes_the_worktree_that_is_the_workspace(repo, editor):
    user = await editor(repo)
    tree = Tree(Path((await user.run("start", phase=3, name="login"))["path"]))
    await user.stop()
    tree.commit({"login.py": "pass\n"})
    inside = await editor(tree, answer=None)
    before = repo.git("rev-parse", "main")

    assert (await inside.run("close", dryRun=True))["dry_run"]
    assert (await inside.run("close"))["declined"]
    assert repo.git("rev-parse", "main") == before
    inside.answer = FIRST
    await inside.run("close", message="Add login")

    assert repo.git("log", "-1", "--format=%s") == "Add login"
    assert (tree.path.exists(), repo.registry) == (False, {"version": 1})


@pytest.mark.parametrize("way", [None, "resolve", "keep"])
async def test_a_conflict_offers_three_ways_on(repo, editor, way):
    tree = repo.worktree("login", phase=3)
    before = repo.commit({"login.txt": "another\n"})
    user = await editor(repo, custom=True, answer=lambda _: FIRST if user.questions[1:] else {"action": way})

    result = await user.run("close", subject=str(tree.path))

    assert [action["id"] for action in user.questions[0]["actions"]] == ["resolve", "keep"]
    assert "login.txt" in user.questions[0]["summary"]
    assert (repo.git("rev-parse", "main"), repo.branches()) == (before, ["login", "main"])
    assert result["conflicts"] == ([] if way == "keep" else ["login.txt"])
    assert tree.path.exists() == (way != "keep")
    if way != "keep":
        assert ("<<<<<<<" in (tree.path / "login.txt").read_text()) == (way == "resolve")


async def test_arguments_that_do_not_go_together_are_refused(repo, editor):
    user = await editor(repo)

    for values in ({}, {"phase": 3}, {"plan": True, "name": "x"}, {"phase": 3, "name": "x", "file": "y"}):
        with pytest.raises(JsonRpcException, match="takes name, phase and name"):
            await user.run("start", **values)
    with pytest.raises(JsonRpcException, match="no message"):
        await user.run("close", merge=False, message="Add login")

    assert repo.branches() == ["main"]


async def test_a_second_close_in_a_worktrees_window_takes_no_other_plan(repo, editor):
    mine, other = repo.worktree("mine"), repo.worktree("other")
    records.plan(repo, "in_progress", "other", other)
    user = await editor(mine, answer=FIRST)
    await user.run("close")

    with pytest.raises(JsonRpcException, match="name the one to close"):
        await user.run("close")

    assert (mine.path.exists(), other.path.exists()) == (False, True)
