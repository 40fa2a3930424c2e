"""Needs gh on the PATH. It talks to a stand-in on a local socket."""

import os
import shutil
import subprocess

import psutil
import pytest

from cli.test_pick import picking
from support import github as stand_in
from support import trash
from support.agent import agent_of
from support.repo import WORKTIDY, Repo, Tree, days_ago, worktidy
from support.verdicts import text, user_settings
from worktidy.app import automatic
from worktidy.app.project import Project
from worktidy.core.model import Owner

ASK = "--pull-requests"


@pytest.fixture
def github(home, monkeypatch):
    with stand_in.serving(home, monkeypatch) as server:
        server.pulls["acme/shop"] = []
        yield server


def on_github(repo, url="https://github.com/acme/shop.git"):
    repo.git("remote", "add", "origin", url)
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    return repo


@pytest.fixture
def shop(repo, github):
    return on_github(repo)


def branches(run):
    assert run.code == 0, run.err
    return {item["name"]: item for item in run.json["items"] if item["kind"] == "branch"}


def status(repo, *flags):
    run = repo.run("status", "--json", ASK, *flags)
    assert run.err == ""
    return branches(run)


def branch(repo, name, start="main", commits=1):
    repo.git("switch", "-qc", name, start)
    for number in range(commits):
        repo.commit({f"{name}-{number}.txt": name}, env=days_ago(10))
    repo.git("switch", "-q", "main")
    return repo.git("rev-parse", name)


def test_only_a_head_that_holds_the_tip_and_a_base_that_lasts_prove_a_merge(shop, github):
    shop.git("update-ref", "refs/remotes/origin/release/2", "main")
    shop.git("update-ref", "refs/remotes/origin/feature", "main")
    names = "exact backport stacked closed reused forked renamed behind dropped ahead"
    tips = {name: branch(shop, name) for name in names.split()}
    branch(shop, "upper", "exact", 2)
    shop.git("branch", "lower", "upper~", env=days_ago(10))
    for name in ("exact", "upper", "ahead"):
        github.add(shop, name)
    github.add(shop, "backport", base="release/2")
    github.add(shop, "stacked", base="feature")
    github.add(shop, "closed", "CLOSED")
    github.add(shop, "its-name-there", head="renamed", source="me/shop")
    github.add_unknown("reused", "MERGED", "1" * 40, ["1" * 40])
    github.add_unknown("forked", "OPEN", "2" * 40, ["2" * 40], source="stranger/shop")
    github.add_unknown("behind", "MERGED", "3" * 40, [*(f"{n:040}" for n in range(150)), tips["behind"]])
    github.add_unknown("dropped", "MERGED", "4" * 40, ["4" * 40], associated=[tips["dropped"]])
    shop.git("switch", "-q", "ahead")
    shop.commit({"late.txt": "late"})
    shop.git("switch", "-q", "main")

    found = status(shop)

    merged = {name for name, item in found.items() if not item["work"] and name != "main"}
    assert merged == {"exact", "upper", "lower", "backport", "renamed", "behind"}
    assert {name for name, item in found.items() if item["verdict"] == "safe"} == merged
    shown = {name: item["pull_request"]["state"] for name, item in found.items() if item["pull_request"]}
    assert shown == dict.fromkeys([*merged, "stacked"], "merged") | {"closed": "closed"}
    assert found["backport"]["landed"]["target"] == "release/2"


def test_an_open_one_keeps_its_branch_even_if_it_is_merged_here(shop, github):
    tree = shop.worktree("vat", merged="squash", phase=1)
    shop.complete(1)
    github.add_unknown("vat", "OPEN", "1" * 40)

    for flags in (["--unowned"], ["1"], ["--unowned", "--force"]):
        shop.run("cleanup", "--yes", ASK, *flags)
        assert tree.path.is_dir() and "vat" in shop.branches()
    assert shop.run("remove", "--yes", ASK, tree.path).code == 3
    assert "vat" in shop.branches()
    assert shop.run("remove", "--force", ASK, "vat").code == 0
    assert "vat" not in shop.branches()


def test_an_open_one_keeps_a_branch_that_only_looks_like_a_phases(shop, github):
    for name in ("phase/3/plan-01", "phase/3/plan-02"):
        shop.git("branch", name, branch(shop, name[-2:]))
    github.add(shop, "phase/3/plan-01", "OPEN")
    run = shop.run("cleanup", "3", "--force", "--yes", "--json", ASK)
    assert (run.names("removed"), run.names("kept")) == (["phase/3/plan-02"], ["phase/3/plan-01"])


def merged_with_a_fix(repo, github, name):
    """A reviewer rewrote it on the server, so git alone has no proof."""
    branch(repo, name)
    commit = repo.commit({f"{name}-0.txt": f"{name}, reviewed\n"})
    github.add(repo, name, mergeCommit={"oid": commit})
    return commit


def test_a_merge_that_was_taken_back_proves_nothing(shop, github):
    names = ["reverted", "rewritten", "restored", "edited", "moved"]
    commits = {name: merged_with_a_fix(shop, github, name) for name in names}
    shop.git("revert", "--no-edit", commits["reverted"], commits["rewritten"], commits["restored"])
    shop.git("revert", "--no-edit", "HEAD")
    shop.git("mv", "moved-0.txt", "elsewhere.txt")
    shop.commit({"edited-0.txt": "edited again\n", "rewritten-0.txt": "another way\n"})
    merged_with_a_fix(shop, github, "dropped")
    shop.git("reset", "-q", "--hard", "HEAD~")
    shop.git("update-ref", "refs/remotes/origin/main", shop.commit({"news.txt": "news"}))
    merged_with_a_fix(shop, github, "ahead")
    shop.git("reset", "-q", "--hard", "HEAD~")

    found = status(shop)

    assert {name for name, item in found.items() if item["work"]} == {"reverted", "rewritten", "dropped"}
    assert (
        found["reverted"]["reasons"][1]["message"] == "main has since undone all or part of pull request #1"
    )


def test_a_merge_that_was_partly_taken_back_proves_nothing(shop, github):
    def merge(name, *, by_rebase=False):
        shop.commit({f"{name}.txt": text()})
        branch(shop, name)
        shop.git("switch", "-q", name)
        shop.commit({f"{name}.txt": text(l5="mine")}, env=days_ago(10))
        shop.git("switch", "-q", "main")
        edit = {f"{name}.txt": text(l5="mine")}
        if by_rebase:
            shop.commit(edit)
        github.add(shop, name, mergeCommit={"oid": shop.commit(edit | {f"{name}-0.txt": "reviewed\n"})})

    for name in ("squashed", "rebased", "restored", "edited", "tidied"):
        merge(name, by_rebase=name == "rebased")
    for name in ("squashed", "rebased", "restored"):
        shop.commit({f"{name}.txt": text()})
    shop.commit({"restored.txt": text(l5="mine")})
    shop.commit({"edited.txt": text(l15="later")})
    shop.commit({"tidied-0.txt": None})

    assert {name for name, item in status(shop).items() if item["work"]} == {"squashed", "rebased"}


def test_a_commit_from_before_the_merge_arrived_is_no_revert(shop, github):
    shop.commit({"list.txt": text()})
    branch(shop, "vat")
    shop.git("switch", "-qc", "pulled")
    github.add(shop, "vat", mergeCommit={"oid": shop.commit({"list.txt": "vat\n" + text()})})
    shop.commit({"list.txt": "vat, edited\n" + text()})
    shop.git("switch", "-q", "main")
    shop.commit({"list.txt": text() + "mine\n"})
    shop.land("pulled", "merge")
    assert status(shop)["vat"]["verdict"] == "safe"


def test_expiry_sees_a_revert_that_came_after_the_cleanup(shop, github):
    commits = [merged_with_a_fix(shop, github, name) for name in ("vat", "cart")]
    assert shop.run("cleanup", "--unowned", "--yes", ASK).code == 0
    shop.git("revert", "--no-edit", commits[0])

    expired = trash.expire(shop, 8)

    assert ([i.name for i in expired.kept], [i.name for i in expired.removed]) == (["vat"], ["cart"])


def test_no_branch_with_a_pull_request_is_folded_away(shop, github):
    for name in "abc":
        branch(shop, name)
        github.add(shop, name, "OPEN")
    out = shop.run("status", ASK).out
    assert all(f"#{number} (open): About {name}" in out for number, name in enumerate("abc", 1))


@pytest.mark.parametrize("state", ["OPEN", "MERGED"])
def test_the_row_shows_it_and_its_title_stays_text(shop, github, state, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shop.worktree("vat")
    github.add(shop, "vat", state, title="Fix\nthe \x1b[2J\u202eVAT")

    for command in (["status"], ["show", "vat", "--diff"]):
        run = shop.run(*command, ASK)
        assert f"pull request #1 ({state.lower()}): Fix the " in run.out
        assert "could not" not in run.out and "\x1b" not in run.out and "\u202e" not in run.out
    assert "https://github.com/acme/shop/pull/1" in run.out and "Add vat" in run.out


def test_cleanup_asks_once_and_expiry_trusts_the_journal(shop, github):
    tree, detached = shop.worktree("vat"), shop.worktree("loose")
    github.add(shop, "vat")
    github.add(shop, "loose")
    detached.git("switch", "-q", "--detach")
    shop.git("branch", "-D", "loose")
    shop.run("cleanup", "--unowned", "-n", ASK)
    for_the_preview, github.requests = github.requests, []

    assert shop.run("cleanup", "--unowned", "--yes", ASK).code == 0
    assert not tree.path.exists() and not detached.path.exists() and shop.branches() == ["main"]
    assert github.requests == for_the_preview

    expired = trash.expire(shop, 8)
    assert (len(expired.removed), expired.kept) == (3, ())
    assert github.requests == for_the_preview


async def test_the_picker_shows_it_and_removes_without_asking_again(shop, github):
    tree = shop.worktree("vat")
    github.add(shop, "vat")
    async with picking(shop.path, pull_requests=True) as user:
        await user.sees("#1 merged: About")
        await user.ask("r")
        await user.finish("y")
        await user.until(lambda: not tree.path.exists())
    assert len(github.requests) == 1


def test_it_is_off_unless_asked_for_or_set(shop, github, home):
    branch(shop, "vat")
    github.add(shop, "vat")
    assert shop.item("vat")["work"]
    user_settings(home, "pull_requests = true\n")
    assert branches(shop.run("status", "--json", "--no-pull-requests"))["vat"]["work"]
    assert github.requests == []
    assert shop.item("vat")["verdict"] == "safe"


def test_many_branches_take_few_requests_and_a_named_one_takes_one(shop, github):
    tip = branch(shop, "vat")
    shop.git("update-ref", "--stdin", input="".join(f"create refs/heads/b{n} {tip}\n" for n in range(249)))
    github.add(shop, "vat")
    for number in range(30):
        github.add_unknown("vat", "CLOSED", f"{number:040}", source="stranger/shop")

    assert sum(bool(item["pull_request"]) for item in status(shop).values()) == 250
    assert len(github.requests) == 5  # three of names, one second page, one of commits
    github.requests.clear()
    shop.run("show", "vat", ASK)
    assert all('"b1"' not in query for _, query in github.requests)


def test_a_forks_parent_is_asked_too(repo, github):
    on_github(repo, "git@github.com:me/shop")
    github.pulls["me/shop"], github.parents["me/shop"] = [], "acme/shop"
    branch(repo, "vat")
    branch(repo, "cart")
    github.add(repo, "vat", source="me/shop")
    github.add_unknown("cart", "OPEN", "1" * 40, source="me/shop")
    found = status(repo)
    assert (found["vat"]["verdict"], found["cart"]["verdict"]) == ("safe", "active")


def test_only_a_host_that_gh_knows_is_asked(repo, github, home, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "not-a-token")
    on_github(repo, "https://code.example.invalid/acme/shop")
    branch(repo, "vat")
    github.add(repo, "vat")
    assert "no remote is on a GitHub" in repo.run("status", ASK).err
    assert github.requests == []

    Tree(home).write("gh/hosts.yml", "code.example.invalid:\n  user: me\n")
    assert status(repo)["vat"]["verdict"] == "safe"
    assert {host for host, _ in github.requests} == {"code.example.invalid"}


def test_an_ssh_alias_leads_to_its_host(repo, github, home, monkeypatch):
    ssh = Tree(home).write("bin/ssh", '#!/bin/sh\n[ "$*" = "-G work" ] && echo hostname github.com\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{ssh.parent}{os.pathsep}{os.environ['PATH']}")
    branch(on_github(repo, "git@work:acme/shop.git"), "vat")
    github.add(repo, "vat")
    assert status(repo)["vat"]["verdict"] == "safe"


def test_an_automatic_cleanup_spares_an_open_one(shop, github, home):
    user_settings(home, "pull_requests = true\nauto_cleanup = true\n")
    trees = [shop.worktree(name, merged="squash", phase=1) for name in ("vat", "cart")]
    shop.complete(1)
    github.add(shop, "vat", "OPEN")
    automatic.clean_up_unit(Project.open(shop.path), Owner("gsd-ralph", "1"))
    assert [tree.path.exists() for tree in trees] == [True, False]


async def test_an_agent_takes_a_merged_one_and_never_an_open_one(shop, github, home):
    user_settings(home, "pull_requests = true\n")
    trees = shop.worktree("vat", merged="squash"), shop.worktree("cart")
    github.add(shop, "vat", "OPEN")
    github.add(shop, "cart")

    async with agent_of(shop) as agent:
        for tool, ids in (("cleanup", ["vat", "cart"]), ("archive", ["vat"])):
            kept = (await agent(tool, ids=ids))["kept"]
            assert kept[0]["reasons"][0]["message"] == "pull request #1 (open): About vat"
        github.tamper = FAULTS["rate limit"][0]
        assert "rate limit" in (await agent("status"))["warnings"][0]

    assert [tree.path.exists() for tree in trees] == [True, False]


def test_strays_have_nothing_to_ask(github, tmp_path):
    gone = Repo.create(tmp_path / "src/gone")
    strays = [gone.worktree(name).path for name in ("one", "two")]
    shutil.rmtree(gone.path)
    for stray in strays:  # the first makes the repository that holds their trash
        assert worktidy("remove", "--force", "--fetch", ASK, stray, cwd=tmp_path).code == 0
        run = worktidy("status", "--under", "src", "--fetch", ASK, cwd=tmp_path)
        assert run.code == 0 and "could not" not in run.err and not stray.exists()
    assert github.requests == []


def _changed(change):
    def tamper(reply):
        change(reply["data"]["repository"]["q0"] or {})
        return 200, reply

    return tamper


RATE_LIMITED = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
FAULTS = {
    "bad token": (lambda _: (401, {"message": "Bad credentials"}), "gh auth login"),
    "rate limit": (lambda _: (200, RATE_LIMITED), "rate limit"),
    "errors beside data": (lambda reply: (200, reply | {"errors": [{"message": "Timed out"}]}), "Timed out"),
    "bad gateway": (lambda _: (502, b"<html>"), "could not ask gh"),
    "empty": (lambda _: (200, b""), "could not ask gh"),
    "no data": (lambda _: (200, {"data": {"repository": None}}), "cannot be read"),
    "cut short": (lambda _: (200, b'{"data": {"repos'), "could not ask gh"),
    "a null node": (_changed(lambda page: page.update(nodes=[None])), "cannot be read"),
    "no commit id": (_changed(lambda page: page["nodes"][0].update(headRefOid="--all")), "cannot be read"),
    "endless pages": (
        _changed(lambda page: page.get("found", page)["pageInfo"].update(hasNextPage=True)),
        "too long",
    ),
}


@pytest.mark.parametrize("fault", [*FAULTS, "no gh", "no login", "hang"])
def test_a_failure_is_one_warning_for_all_repositories_and_proves_nothing(
    github, tmp_path, monkeypatch, fault
):
    for name in ("one", "two"):
        branch(repo := on_github(Repo.create(tmp_path / "src" / name)), "vat")
    github.add(repo, "vat")
    github.tamper, cause = FAULTS.get(fault, (None, None))
    if fault == "no gh":
        (tmp_path / "git").symlink_to(shutil.which("git"))
        monkeypatch.setenv("PATH", str(tmp_path))
        cause = "no gh on the PATH"
    elif fault == "no login":
        monkeypatch.delenv("GH_TOKEN")
        cause = "gh auth login"
    elif fault == "hang":
        monkeypatch.setenv("WORKTIDY_GIT_TIMEOUT", "5")
        github.is_hanging, cause = True, "gave no answer in 5 seconds"

    run = worktidy("cleanup", "--under", "src", "--unowned", "--yes", "--json", ASK, cwd=tmp_path)

    assert run.code == 0 and "vat" in repo.branches()
    [warning] = [row for row in run.err.splitlines() if row.startswith("warning: ")]
    assert cause in warning


@pytest.mark.parametrize(
    "fault", ["a 502 about another branch", "errors beside data", "a 502 about the first batch"]
)
def test_what_was_learnt_before_a_failure_still_counts(shop, github, fault):
    tree = shop.worktree("vat", merged="squash", phase=1)
    github.add(shop, "vat", "OPEN")
    tip = branch(shop, "another")
    if fault == "errors beside data":
        errors = [{"message": "Timed out", "path": ["repository", "q0"]}]

        def tamper(reply):
            reply["data"]["repository"]["q0"] = None
            return 200, reply | {"errors": errors}

        shop.worktree("first", at=shop.path.parent / "a-first")
        github.tamper = tamper
    else:
        failing = 1 if "first batch" in fault else 2
        if failing == 1:
            shop.git("worktree", "remove", tree.path)
            shop.git(
                "update-ref", "--stdin", input="".join(f"create refs/heads/b{n} {tip}\n" for n in range(100))
            )
        github.tamper = lambda reply: (502, b"<html>") if len(github.requests) == failing else (200, reply)

    run = shop.run("cleanup", "--yes", "--json", ASK)

    assert "could not ask gh" in run.err and run.names("removed") == []
    assert "pull request #1 (open): About vat" in run.out


@pytest.mark.parametrize(("host", "is_warned"), [("code.example.invalid", True), ("gitlab.com", False)])
def test_a_missing_gh_is_a_warning_for_a_host_that_may_be_github(
    repo, github, home, tmp_path, monkeypatch, host, is_warned
):
    branch(on_github(repo, f"https://{host}/acme/shop"), "vat")
    user_settings(home, "pull_requests = true\n")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    run = repo.run("status")
    assert (run.code, "no gh on the PATH" in run.err, github.requests) == (0, is_warned, [])


def test_no_gh_outlives_a_ctrl_c(shop, github):
    branch(shop, "vat")
    github.is_hanging = True
    with subprocess.Popen([*WORKTIDY, "status", ASK], cwd=shop.path, start_new_session=True) as command:
        trash.wait_until(lambda: github.requests)
        children = psutil.Process(command.pid).children(recursive=True)
        os.killpg(command.pid, 2)
    assert command.returncode == 130
    assert children and not any(child.is_running() for child in children)
