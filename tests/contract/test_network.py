"""`--fetch` and `--pull-requests`, and their settings. The remote is a folder, and `gh` is a script."""

import json
import os
import sys
from pathlib import Path

import pytest

from contract import sample, shapes
from contract.shapes import codes, find, labels, printed
from support.github import GitHubStandIn
from support.repo import Repo

GH = """#!{python}
import json, sys
sys.path.insert(0, {tests!r})
from support.github import GitHubStandIn
github = GitHubStandIn()
github.pulls = json.loads({pulls!r})
print(json.dumps(github.reply(json.load(sys.stdin)["query"])))
"""


@pytest.fixture
def clone(repo, tmp_path):
    """A clone whose branch `vat` has been merged on the remote since the last fetch."""
    repo.worktree("vat")
    repo.git("clone", repo.path, tmp_path / "clone")
    (clone := Repo((tmp_path / "clone").resolve())).git("branch", "--no-track", "vat", "origin/vat")
    repo.land("vat")
    return clone


def vat(repo, *flags):
    return find(printed(repo.run("status", *flags, "--json"), shapes.STATUS)["items"], "branch vat")


def test_the_flag_fetches_even_in_a_dry_run(clone):
    main = clone.git("rev-parse", "main")
    assert vat(clone)["landed"] is None

    run = clone.run("remove", "vat", "--fetch", "--dry-run", "--json")

    assert labels(printed(run, shapes.REMOVAL)["removed"]) == {"branch vat"}
    assert clone.git("rev-parse", "main") == main


def test_the_setting_fetches_unless_the_flag_says_no(clone):
    sample.user_settings("fetch = true\n")
    assert vat(clone, "--no-fetch")["landed"] is None
    assert vat(clone)["landed"]


def test_a_fetch_that_fails_is_a_warning(clone, tmp_path):
    clone.git("remote", "set-url", "origin", tmp_path / "nowhere")
    run = clone.run("status", "--fetch", "--json")
    assert (bool(printed(run, shapes.STATUS)["items"]), bool(run.err)) == (True, True)


async def test_the_server_fetches_when_asked(clone, editor):
    user = await editor(clone)
    assert find((await user.run("status"))["items"], "branch vat")["landed"] is None
    assert find((await user.run("status", fetch=True))["items"], "branch vat")["landed"]


@pytest.mark.needs("scripts")
def test_pull_requests(repo, tmp_path, monkeypatch):
    repo.git("remote", "add", "origin", "https://github.com/acme/shop.git")
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    github = GitHubStandIn()
    for name, state in {"vat": "MERGED", "cart": "OPEN"}.items():
        repo.git("worktree", "remove", repo.worktree(name).path)
        github.add(repo, name, state)
    (gh := tmp_path / "bin/gh").parent.mkdir()
    tests = str(Path(__file__).parents[1])
    gh.write_text(GH.format(python=sys.executable, tests=tests, pulls=json.dumps(github.pulls)))
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{gh.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")

    assert vat(repo)["pull_request"] is None
    items = printed(repo.run("status", "--pull-requests", "--json"), shapes.STATUS)["items"]
    merged, still_open = find(items, "branch vat"), find(items, "branch cart")
    shapes.checked(merged["pull_request"], {"number": 1}, state="merged", title="About vat")
    assert (merged["work"], "pull-request" in codes(merged)) == ([], True)
    assert (still_open["pull_request"]["state"], "open-pull-request" in codes(still_open)) == ("open", True)

    sample.user_settings("pull_requests = true\n")
    assert vat(repo, "--no-pull-requests")["pull_request"] is None
    assert vat(repo)["pull_request"] == merged["pull_request"]
