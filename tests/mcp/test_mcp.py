import asyncio
import json
import os
import subprocess
import sys

import pytest

from contract import sample
from lsp.client import until
from support import snapshot
from support.agent import agent_of
from support.repo import Repo, days_ago

pytestmark = pytest.mark.slow


def names(items):
    return sorted(f"{item['kind']} {item['name']}" for item in items)


def why(result, kind="worktree"):
    return {i["name"]: i["reasons"][0]["code"] for i in result["kept"] if i["kind"] == kind}


async def test_geminis_own_argument_is_ignored_and_a_diff_has_no_control_characters(repo):
    repo.worktree("w").write("notes.md", "a\u009bb\u202ec\n\td\n")
    async with agent_of(repo) as agent:
        shown = await agent("show", item="w", diff=True, wait_for_previous=True)
    assert "+a\\x9bb\\u202ec\n+\td\n" in shown["diff"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_looks_cleans_up_and_undoes(repo, mode):
    done = repo.worktree("done", phase=3, merged="squash")
    sample.user_settings('trash_days = 0\nbefore_remove = "echo noise; echo noise >&2; cat"\n')

    async with agent_of(repo, mode=mode) as agent:
        tools = (await agent.client.list_tools()).tools
        hints = {t.name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for t in tools}
        assert hints == {
            **dict.fromkeys(["status", "show"], (True, False)),
            **dict.fromkeys(["cleanup", "archive"], (False, True)),
            "undo": (False, False),
        }
        assert all("repository" in tool.output_schema["required"] for tool in tools)
        first = (await agent("status", verdict="safe"))["items"][0]
        assert (await agent("show", item=first["id"]))["commits"][0]["subject"] == "Add done"
        assert (await agent("cleanup", dry_run=True))["removed"] and done.path.exists()

        result = await agent("cleanup", ids=[first["id"]])

        assert names(result["removed"]) == ["branch done", "worktree done"] and not done.path.exists()
        assert repo.run("trash", "list", "--json").json["operations"][0]["agent"] == "test-agent"
        assert "by the agent test-agent" in repo.run("trash", "list").out
        assert len((await agent("undo", operation=result["operation"]))["restored"]) == 2
    assert done.path.exists()


async def test_an_agent_undoes_its_own_cleanup_and_not_a_later_one(repo):
    mine, theirs = (repo.worktree(name, merged="merge") for name in ("mine", "theirs"))

    async with agent_of(repo) as agent:
        await agent("cleanup", ids=["mine"])
        assert repo.run("remove", "--yes", "theirs").code == 0
        await agent("undo")
        assert "must be named" in (await agent("undo"))["notes"][0]
        assert (mine.path.exists(), theirs.path.exists()) == (True, False)
        await agent("undo", operation="2")

    assert theirs.path.exists()


async def test_naming_waives_nothing(repo, home, sleeper):
    trees = {
        name: repo.worktree(name, merged="merge") for name in ("busy", "started-in", "asked-from", "dirty")
    }
    sleeper(trees["busy"].path)
    trees["dirty"].write("notes.md")
    repo.worktree("fresh", commit=False)
    repo.worktree("running", phase=4)
    repo.git("branch", "staging", "main~1", env=days_ago(30))
    sample.complete_cycle(repo)
    before = snapshot.contents(repo.path.parent, skip=[repo.path / ".git", home]), repo.branches()
    reasons = {
        **dict.fromkeys(["busy", "started-in", "asked-from"], "live-process"),
        "fresh": "recently-touched",
        "running": "recently-touched",
        "shop": "main-checkout",
    }

    async with agent_of(repo, cwd=trees["started-in"].path) as agent:
        agent.path = trees["asked-from"].path
        items = (await agent("status"))["items"]
        result = await agent("cleanup", ids=[item["id"] for item in items])
        assert (result["removed"], names(result["kept"])) == ([], names(items))
        assert why(result) == reasons | {"dirty": "untracked-files"}
        assert why(result, "branch")["staging"] == "long-lived"
        assert "--force" not in json.dumps([items, result])

        result = await agent("archive", ids=list(reasons))
        assert (result["removed"], why(result)) == ([], reasons)

    assert (snapshot.contents(repo.path.parent, skip=[repo.path / ".git", home]), repo.branches()) == before


async def test_what_is_empty_or_wrong_takes_nothing(repo, home):
    done = repo.worktree("done", phase=3, merged="squash")

    async with agent_of(repo) as agent:
        for tool in ("cleanup", "archive"):
            assert (await agent(tool, ids=[]))["removed"] == []
            assert "nope is no worktree" in await agent(tool, ids=["done", "nope"])
            assert "* is no worktree" in await agent(tool, ids=["*"])
            assert "no argument force" in await agent(tool, ids=["done"], force=True)
        assert "no argument dryRun" in await agent("cleanup", dryRun=True)
        for ids in ("", "null", None, [""]):
            assert isinstance(await agent("cleanup", ids=ids), str)
        assert "ids" in await agent("archive")
        assert "not inside a git repository" in await agent("cleanup", path=str(home))
        assert "path must be" in await agent("cleanup", path="")
        assert "99" in await agent("undo", operation="99")

    assert done.path.exists()


async def test_results_stay_small_and_say_what_is_left_out(repo):
    lines = "".join(f"create refs/heads/old-{number} HEAD\n" for number in range(400))
    repo.git("update-ref", "--stdin", input=lines, env=days_ago(30))
    big = repo.worktree("big")
    for number in range(50):
        big.write(f"{number}.txt", "line\n" * 500)
    big.write(os.fsdecode(b"0\xff.txt"), b"\xff\n")

    async with agent_of(repo) as agent:
        first, second = await agent("status"), await agent("status", offset=30)
        shown = await agent("show", item="big", diff=True)
        result = await agent("cleanup", ids=[f"old-{number}" for number in range(400)])

    assert (first["counts"]["safe"], first["left_out"]) == (400, {"items": 374})
    assert "offset 30" in first["more"] and not {*names(first["items"])} & {*names(second["items"])}
    assert shown["left_out"] == {"files_at_risk": 21} and "cut short" in shown["gaps"][-1]
    assert (result["left_out"], repo.branches()) == ({"removed": 370}, ["big", "main"])
    assert max(len(json.dumps(each)) for each in (first, shown, result)) < 35_000


async def test_it_fetches_only_if_the_user_has_set_that_and_says_so(repo, tmp_path):
    tree = repo.worktree("done", phase=3)
    repo.git("clone", "-q", repo.path, tmp_path / "server")
    repo.git("remote", "add", "origin", tmp_path / "server")
    repo.git("fetch", "-q", "origin")
    Repo(tmp_path / "server").land("origin/done")

    for is_set in (False, True):
        async with agent_of(repo) as agent:
            hints = (await agent.client.list_tools()).tools[0].annotations
            assert (hints.open_world_hint, hints.read_only_hint) == (is_set, not is_set)
            sample.user_settings("fetch = true")
            await agent("cleanup")
            assert tree.path.exists() != is_set
            if is_set:
                repo.git("remote", "set-url", "origin", tmp_path / "missing")
                assert "could not fetch" in (await agent("status"))["warnings"][0]


async def test_calls_at_once_take_each_item_once(repo):
    for name in "abc":
        repo.worktree(name, phase=3, merged="merge")

    async with agent_of(repo) as agent:
        results = await asyncio.gather(*(agent("cleanup") for _ in range(3)))

    assert sum(len(each["removed"]) for each in results) == 6
    assert [each["failed"] for each in results] == [[]] * 3


async def test_a_cancelled_call_ends_the_hook_and_keeps_the_worktree(repo, home):
    done = repo.worktree("done", phase=3, merged="merge")
    hook = "trap 'touch ~/ended; exit' TERM; touch ~/began; sleep 600 & wait"
    sample.user_settings(f'before_remove = "{hook}"')

    async with agent_of(repo) as agent:
        call = asyncio.create_task(agent("cleanup"))
        await until((home / "began").exists)
        call.cancel()
        await until((home / "ended").exists)
        assert (await agent("undo"))["restored"] == []

    assert done.path.exists()


def test_without_the_extra_one_sentence_says_how_to_install_it():
    code = "import sys; sys.modules['mcp'] = None; from worktidy.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "mcp"], capture_output=True, text=True)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "worktidy[mcp]" in done.stderr
