import json
import os
from pathlib import Path

import psutil
import pytest

from contract import sample
from lsp.client import until
from lsp.conftest import editor  # noqa: F401
from support.dialogue import converse
from support.mounts import in_namespace

NOTE = 'printf "%s|%s|%s\\n" "$PWD" "$WORKTIDY_PATH" "$WORKTIDY_BRANCH" >> ~/ran; echo noise'


@pytest.fixture
def ran(home):
    hook(NOTE)
    return lambda: (home / "ran").read_text().splitlines() if (home / "ran").exists() else []


@pytest.fixture
def done(repo):
    return repo.worktree("done", phase=3, merged="squash")


def hook(command):
    sample.user_settings(f"before_remove = {json.dumps(command)}")


@pytest.mark.parametrize(
    "call", ["cleanup", "cleanup --under ..", "remove done", "archive done", "close done"]
)
def test_it_runs_once_in_each_worktree_that_goes(repo, done, ran, call):
    preview = repo.run(*call.split(), "--dry-run")
    assert "before_remove" in preview.err and ran() == []

    run = repo.run(*call.split(), "--yes", "--json")

    assert (run.code, run.json["schema"], done.path.exists()) == (0, 1, False)
    assert ran() == [f"{done.path}|{done.path}|done"]


def test_names_reach_it_as_text_and_a_git_hooks_variables_do_not(repo, ran, home):
    tree = repo.worktree("a b; $(touch x)", "$(touch${IFS}x)", merged="merge")
    hook(f"{NOTE}; git branch --show-current >> ~/ran")

    assert repo.run("remove", tree.path, "-y", env={"GIT_DIR": str(repo.path / ".git")}).code == 0

    assert ran() == [f"{tree.path}|{tree.path}|{tree.branch}", tree.branch]


def test_it_does_not_run_where_nothing_goes(repo, done, ran, sleeper):
    assert "before_remove" in converse(repo, "cleanup", answers=["n"]).err
    converse(repo, "cleanup", answers=["y"], meanwhile=lambda: sleeper(done.path))

    assert done.path.exists() and ran() == []


def test_a_failure_keeps_that_worktree_and_its_branch_and_says_why(repo, done):
    other = repo.worktree("other", phase=3, merged="merge")
    hook('[ "$WORKTIDY_BRANCH" = other ] || { seq 100000; echo no daemon >&2; exit 7; }')

    run = repo.run("cleanup", "--yes", "--json")

    said = run.json["failed"][0]["reasons"][0]["message"]
    assert "exit code 7" in said and said.endswith("no daemon") and len(said) < 400
    assert (run.code, done.path.exists(), other.path.exists()) == (1, True, False)
    assert repo.branches() == ["done", "main"]


@pytest.mark.slow
async def test_a_time_out_ends_all_that_it_started(repo, done, home):
    hook("trap '' TERM; sleep 600 & echo $! > ~/pid; wait")

    run = repo.run("cleanup", "--yes", "--quiet", env={"WORKTIDY_HOOK_TIMEOUT": "1"})

    assert (run.code, "did not end within 1 s" in run.err, done.path.exists()) == (1, True, True)
    pid = int((home / "pid").read_text())
    await until(
        lambda: pid not in (p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie")
    )


@pytest.mark.parametrize("command", ["echo rows > dump.sql", "git commit -q --allow-empty -m Late"])
def test_the_last_check_comes_after_it(repo, done, command):
    hook(command)

    result = repo.run("cleanup", "--yes", "--json").json

    assert (result["kept"][0]["reasons"][0]["code"], done.path.exists()) == ("changed", True)
    assert "your before_remove command had already run in done" in result["notes"]


@pytest.mark.parametrize("line", ['before_remove = "true"', "fetch = true", "pull_requests = true"])
def test_a_repository_cannot_set_it(repo, done, line):
    repo.write(".worktidy.toml", line)

    run = repo.run("cleanup", "--yes")

    assert (run.code, "but not by a repository" in run.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("is_trusted", [False, True])
async def test_an_editor_sets_it_only_if_it_is_vouched_for(repo, done, ran, editor, is_trusted, monkeypatch):  # noqa: F811
    monkeypatch.setitem(os.environ, "WORKTIDY_TRUST_EDITOR", str(int(is_trusted)))
    user = await editor(repo, custom=True, settings={"beforeRemove": "echo editor | tee ~/ran"})

    assert (await user.run("cleanup"))["removed"]

    assert ran() == ["editor" if is_trusted else f"{done.path}|{done.path}|done"]


@pytest.mark.slow
def test_on_a_full_disk_it_runs_once_and_before_anything_is_dropped(repo, tmp_path, home):
    repo.commit({"film.bin": os.urandom(2_000_000)})
    hook("ls film.bin >> ~/ran")

    in_namespace(
        tmp_path,
        """mkdir small && mount -t tmpfs -o size=12m tmpfs small
        git clone -q --no-hardlinks shop small/shop && cd small/shop && git worktree add -q ../cart
        cat /dev/zero >../filler || true
        worktidy archive --yes cart && test ! -e ../cart""",
    )

    assert (home / "ran").read_text() == "film.bin\n"


def test_vs_code_keeps_a_workspace_from_setting_them():
    manifest = json.loads((Path(__file__).parents[2] / "client-vscode/package.json").read_text())
    settings = manifest["contributes"]["configuration"]["properties"]

    for key in ("fetch", "pullRequests", "beforeRemove"):
        assert settings[f"worktidy.{key}"]["scope"] == "machine"
