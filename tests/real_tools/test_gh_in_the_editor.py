"""Needs gh on the PATH. The server's `fetch` and `pullRequests`, against a local remote and a stand-in."""

import pytest

from lsp.client import names, until
from lsp.conftest import editor  # noqa: F401
from support import github as stand_in
from support.verdicts import clone, user_settings


@pytest.fixture
def github(home, monkeypatch):
    with stand_in.serving(home, monkeypatch) as server:
        yield server


@pytest.fixture
def shop(repo, github):
    """Its origin is on GitHub to gh, and `repo` to git."""
    mine = clone(repo, "mine")
    mine.git("remote", "set-url", "origin", "https://github.com/acme/shop")
    mine.git("config", f"url.{repo.path.as_uri()}.insteadOf", "https://github.com/acme/shop")
    mine.worktree("vat")
    github.add(mine, "vat", title="Fix [the](command:x) VAT")
    return mine


async def test_the_keys_ask_once_and_a_later_command_goes_by_the_answer(repo, shop, github, editor):  # noqa: F811
    newest = repo.commit({"news.txt": "news"})
    user = await editor(shop, custom=True)
    assert github.requests == [] and shop.git("rev-parse", "origin/main") != newest

    await user.run("refresh", fetch=True, pullRequests=True)

    row = user.row("vat")
    assert (row["verdict"], "#1" in row["tooltip"]) == ("safe", True)
    assert shop.git("rev-parse", "origin/main") == newest
    assert names(await user.run("cleanup", unowned=True)) == ["branch vat", "worktree vat"]
    assert len(github.requests) == 1


async def test_the_setting_asks_at_the_start_and_no_rescan_does(shop, github, home, editor):  # noqa: F811
    user_settings(home, "pull_requests = true\n")
    user = await editor(shop, custom=True, wait=False)
    await until(lambda: user.repositories and user.row("vat")["verdict"] == "safe")

    shop.worktree("cart")
    await until(lambda: "cart" in str(user.repositories))
    await user.run("status", pullRequests=False)
    assert len(github.requests) == 1

    github.tamper = lambda _: (401, {"message": "Bad credentials"})
    await user.run("status")
    assert len([said for said in user.messages if "gh auth login" in said]) == 1


async def test_a_hanging_server_holds_up_neither_a_command_nor_the_end(shop, github, home, editor):  # noqa: F811
    user_settings(home, "pull_requests = true\n")
    github.is_hanging = True
    user = await editor(shop, wait=False, env={"WORKTIDY_GIT_TIMEOUT": "3600"})
    await until(lambda: github.requests)
    assert (await user.run("status", pullRequests=False))["items"]
    await user.shut_down()
