"""The custom messages that feed a view."""

from pathlib import Path

from lsp import records
from lsp.client import until


async def test_the_inventory_groups_items_by_unit_with_their_actions(repo, phase, editor):
    repo.worktree("going", phase=1)
    repo.worktree("mine")
    records.ralph_cycle(repo, complete=True)
    user = await editor(repo, custom=True)

    [shop] = user.repositories

    assert (shop["root"], shop["name"]) == (str(repo.path), "shop")
    assert [(each["label"], each["phase"], each["names"]) for each in shop["phases"]] == [
        ("phase 3", "3", ["login", "search"]),
        ("phase 1", "1", ["going"]),
    ]
    assert [(each["label"], each["action"]) for each in shop["byOwner"]] == [
        ("gsd-ralph", "cleanup"),
        ("ralph", "cleanupState"),
        ("No owner", "refresh"),
    ]
    assert user.row("login")["actions"] == ["remove", "archive", "open"]
    assert user.row("search")["actions"] == ["archive", "forceRemove", "open"]
    assert user.row("going")["actions"] == ["archive", "forceRemove", "open", "close"]
    assert "notes.md" in user.row("search")["reason"]
    assert "- 1 untracked file: notes.md" in user.row("search")["tooltip"]


async def test_a_tidy_repository_shows_nothing(repo, editor):
    user = await editor(repo, custom=True)

    [inventory] = user.inventories
    [shop] = inventory["repositories"]

    assert (shop["cleanable"], shop["rows"], shop["trash"], shop["problems"]) == (0, [], [], [])
    assert (user.client.diagnostics, user.messages, user.offers) == ({}, [], [])


async def test_sizes_follow_once_they_are_wanted(repo, phase, editor):
    phase[0].write("node_modules/big.js", "x" * 500_000)
    user = await editor(repo, custom=True)
    assert user.row("login")["size"] is None

    user.notify("worktidy/wantSizes", {"wanted": True})
    assert await until(lambda: user.row("login")["size"]) >= 500_000
    await user.run("remove", ids=["login"])

    assert await until(lambda: user.repositories[0]["trash"][0]["held"]) >= 500_000


async def test_the_log_lies_in_the_users_log_folder_and_rotates(repo, phase, editor, home):
    first = await editor(repo)
    log = Path((await first.request("worktidy/logFile"))["uri"].removeprefix("file://"))
    await first.stop()
    assert log.is_relative_to(home)
    log.write_text("old\n" * 300_000)

    second = await editor(repo)
    await second.run("cleanup")

    assert "Removed worktree login" in log.read_text()
    assert log.with_name("server.log.1").read_text().startswith("old")
