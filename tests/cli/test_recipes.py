"""Each recipe of the manual, taken from its page and run as it stands."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from contract import sample
from support.repo import WORKTIDY, Repo
from support.verdicts import backdate

DOCS = Path(__file__).parents[2] / "docs"


def recipe(language, page="guide.md", heading="Let it run by itself"):
    section = (DOCS / page).read_text("utf-8").partition(f"## {heading}\n")[2]
    [text] = re.findall(f"```{language}\n(.+?)```", section, re.DOTALL)
    return text


def in_a_shell(command, cwd, env):
    done = subprocess.run(["sh", "-c", command], cwd=cwd, env=env, input=b"{}", capture_output=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(autouse=True)
def programs(repo, home, monkeypatch):
    """The folder into which pipx installs."""
    folder = home / ".local/bin"
    repo.write(folder / "worktidy", f'#!/bin/sh\nexec {shlex.join(WORKTIDY)} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder


def test_an_agents_hook_spares_its_own_session_and_says_nothing(repo, home):
    old, new, resumed = (
        repo.worktree(name, f"worktree-{name}", at=repo.path / ".claude/worktrees" / name, **options)
        for name, options in {
            "a": {"merged": "squash"},
            "b": {"commit": False},
            "c": {"merged": "squash"},
        }.items()
    )
    command = json.loads(recipe("json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]

    for folder in (home, resumed.path):
        assert in_a_shell(command, folder, {**os.environ, "CLAUDE_PROJECT_DIR": str(folder)}) == (0, b"")

    assert [tree.path.exists() for tree in (old, new, resumed)] == [False, True, True]


def test_a_pull_clears_what_was_merged_on_the_server(repo, tmp_path):
    tree = repo.worktree("done", phase=3)
    repo.git("clone", "-q", repo.path, tmp_path / "server")
    Repo(tmp_path / "server").land("origin/done")
    repo.write(".git/hooks/post-merge", recipe("sh")).chmod(0o755)

    assert in_a_shell("git pull -q ../server main", repo.path, os.environ) == (0, b"")

    assert (tree.path.exists(), repo.branches()) == (False, ["main"])


@pytest.mark.slow
def test_the_nightly_job_clears_the_machine_and_can_be_undone(home):
    repos = [Repo.create(home / "code" / name) for name in ("shop", "blog")]
    trees = [each.worktree(f"{each.path.name}-done", phase=3, merged="squash") for each in repos]
    running = repos[0].worktree("running", phase=4)
    backdate(trees[0].write("PR_BODY.md"), days=2)
    trees.append(repos[1].worktree("merged-on-the-server", phase=5))
    repos[1].git("clone", "-q", ".", home / ".server")
    Repo(home / ".server").land("origin/merged-on-the-server")
    repos[1].git("remote", "add", "origin", home / ".server")
    command = recipe("crontab").split(maxsplit=5)[5]
    assert "%" not in command  # cron would end the command there

    assert in_a_shell(command, home, {"HOME": str(home), "PATH": "/usr/bin:/bin"}) == (0, b"")

    assert [tree.path.exists() for tree in (*trees, running)] == [False, False, False, True]
    assert "The last unattended cleanup" in repos[0].run("status").out
    assert repos[0].run("undo", "--everywhere").code == 0 and all(tree.path.exists() for tree in trees)


# Two containers of one Compose project, as with `name: shop`. Compose labels each with its folder.
# The script holds no whole path, or the worktree would stay as one that a script needs.
DOCKER = """#!/bin/sh
case "$*" in
  "ps -q --filter label=com.docker.compose.project.working_dir="*/{main}) echo in-main;;
  "ps -q --filter label=com.docker.compose.project.working_dir="*/{web}) echo in-web;;
  "ps -q --filter label=com.docker.compose.project.working_dir="*) ;;
  *) echo "$*" >> ~/calls;;
esac
"""


def test_the_sample_before_remove_stops_only_what_the_worktree_started(repo, home, programs):
    repo.commit({"compose.yaml": "name: shop\nservices: {}\n"})
    repo.worktree("plain", phase=3, merged="merge")
    web = repo.worktree("web", phase=3, merged="merge")
    repo.write(programs / "docker", DOCKER.format(main=repo.path.name, web=web.path.name)).chmod(0o755)
    sample.user_settings(recipe("toml", "settings.md", "before_remove"))

    assert repo.run("cleanup", "--yes").code == 0

    assert ((home / "calls").read_text(), repo.branches()) == ("stop in-web\n", ["main"])
