"""`--stop` beside a real Vite server, a real watcher and a real tmux server."""

import subprocess
import tempfile

import pytest

from support.orphans import Orphans, family_of, make_quiet, quiet_worktree, runs
from support.repo import Tree
from support.trash import wait_until
from support.verdicts import clean_up, find, reasons

PACKAGES = "vite@6.3.5 nodemon@3.1.10"
FILES = {
    "package.json": '{"scripts": {"dev": "vite --host 127.0.0.1 --port 0", "watch": "nodemon job.js"}}',
    "index.html": "<h1>Shop</h1>\n",
    "job.js": "console.log('ready'); setInterval(() => {}, 1000)\n",
}


@pytest.fixture
def orphans():
    with Orphans() as started:
        yield started


@pytest.mark.parametrize(("script", "noun"), [("dev", "server"), ("watch", "process")])
def test_what_npm_run_left_behind_is_stopped(repo, shell, orphans, script, noun):
    repo.commit(FILES)
    tree = quiet_worktree(repo)
    shell(tree, f"npm install --no-save --no-audit --no-fund {PACKAGES}")
    log = tree.write("node_modules/out.log", "")
    npm = orphans.start(tree.path, "npm", "run", "--logs-max=0", "--no-update-notifier", script, output=log)
    wait_until(lambda: "ready" in log.read_text())

    def is_leftover():  # Vite writes its cache a moment after it is ready
        make_quiet(Tree(tree.path / "node_modules"))
        return f"merged; held by a leftover {noun}" in reasons(repo.item(tree)).get("leftover-process", "")

    wait_until(is_leftover)
    family = family_of(npm)
    result = clean_up(repo, "--stop").json

    assert {npm.pid} < {each["pid"] for each in result["stopped"]}
    assert find(result["removed"], tree) and not any(map(runs, family))


@pytest.mark.parametrize("server_stands_in_it", [True, False])
def test_a_tmux_session_keeps_its_worktree_and_is_named(repo, orphans, server_stands_in_it):
    tree = quiet_worktree(repo)
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        start = ["new-session", "-d", "-P", "-F", "#{pid}", "-s", "payments", "-c", tree.path, "sleep 600"]
        tmux = ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null"]
        server = orphans.adopt(
            subprocess.check_output([*tmux, *start], cwd=tree.path if server_stands_in_it else "/")
        )
        wait_until(lambda: any(each.name() == "sleep" for each in family_of(server)))
        family = family_of(server)

        result = clean_up(repo, "--stop", "--force").json

        assert "in tmux session payments" in reasons(find(result["kept"], tree))["live-process"]
        assert result["stopped"] == [] and all(map(runs, family))
