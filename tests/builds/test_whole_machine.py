"""One command clears a machine of three real projects, and one undo brings back all that a person made."""

import json
import os
import subprocess
import sys

import pytest

from builds.test_space import NODE, PYTHON, RUST, held_alone
from support import trash
from support.orphans import Orphans, runs
from support.repo import Repo

IGNORED = "node_modules/\ndist/\ntarget/\n.claude/worktrees/\n*.log\n"
VITE = "node", "node_modules/vite/bin/vite.js"
# Setting the files' times back would make every installed package look edited, so the clock goes forward.
TWO_DAYS_LATER = (
    "import time; now = time.time; time.time = lambda: now() + 2 * 86400\n"
    "import worktidy.cli; worktidy.cli.main()"
)


def two_days_later(home, *args):
    command = [sys.executable, "-c", TWO_DAYS_LATER, *args, "--json"]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def made_by_a_person(tree):
    names = tree.git("ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    files = {name: (tree.path / name).read_bytes() for name in names}
    return files, tree.git("status", "--porcelain", "--branch"), tree.git("log", "--format=%H")


class Project:
    """A clone whose pull requests are squashed on its server."""

    def __init__(self, home, shell, name, files, install):
        self._shell, self._install = shell, install
        self.server = Repo.create(home.parent / "servers" / name)
        self.server.commit({**files, ".gitignore": IGNORED})
        self.repo = Repo(home.resolve() / "code" / name)
        self.server.git("clone", "-q", ".", self.repo.path)

    def commit_lock_file(self, command):
        self._shell(self.server, command)
        self.server.git("add", "--all")
        self.server.git("commit", "-qm", "Lock the dependencies")
        self.repo.git("pull", "-q")

    def worktree(self, name, *, at=None, merged=True, pulled=True):
        place = at or self.repo.path / ".claude/worktrees" / name
        tree = self.repo.worktree(name, name if at else f"worktree-{name}", at=place)
        self._shell(tree, self._install)
        if merged:
            self.server.git("fetch", "-q", self.repo.path, tree.branch)
            self.server.land("FETCH_HEAD")
        if pulled:
            self.repo.git("pull", "-q")
        return tree


@pytest.fixture
def orphans():
    with Orphans() as started:
        yield started


def start_vite(orphans, tree, *args, ready):
    log = tree.write("vite.log", "")
    process = orphans.start(tree.path, *VITE, *args, output=log)
    trash.wait_until(lambda: ready in log.read_text())
    return process


def test_one_deep_cleanup_finishes_the_job(home, shell, orphans):
    environments = home / ".cache/pypoetry/virtualenvs"
    poetry = f"POETRY_VIRTUALENVS_IN_PROJECT=false POETRY_VIRTUALENVS_PATH='{environments}' poetry"
    shop = Project(home, shell, "shop", NODE, "npm ci")
    shop.commit_lock_file("npm install --package-lock-only")
    api = Project(home, shell, "api", PYTHON, f"{poetry} install")
    api.commit_lock_file(f"{poetry} lock; rm -r '{environments}'")
    tool = Project(home, shell, "tool", RUST, "cargo build")
    tool.commit_lock_file("cargo generate-lockfile")

    finished = {
        "with a changed lock file": shop.worktree("lock"),
        "with a leftover server": shop.worktree("server"),
        "with a leftover watcher": shop.worktree("watcher"),
        "made by Codex": api.worktree("codex", at=home.resolve() / ".codex/worktrees/b2c3/api"),
        "with a PR_BODY.md": api.worktree("body"),
        "made by hand": tool.worktree("by-hand", at=home.resolve() / "code/tool-by-hand"),
        "merged, but not yet fetched": tool.worktree("unfetched", pulled=False),
    }
    shell(finished["with a changed lock file"], "npm install is-number@7.0.0; git checkout package.json")
    finished["with a PR_BODY.md"].write("PR_BODY.md", "Why this change is needed.\n")
    leftovers = [
        start_vite(orphans, finished["with a leftover server"], "--host", "127.0.0.1", ready="ready in"),
        start_vite(orphans, finished["with a leftover watcher"], "build", "--watch", ready="built in"),
    ]
    live = shop.worktree("live", merged=False)
    live.write("draft.js", "// under way\n")
    agent = subprocess.Popen(["sleep", "3600"], cwd=live.path)
    orphans.adopt(agent.pid)
    live_server = start_vite(orphans, live, "--host", "127.0.0.1", ready="ready in")
    work = {name: made_by_a_person(tree) for name, tree in {**finished, "live": live}.items()}
    of_poetry = [each for each in environments.iterdir() if each.is_dir()]
    alone = sum(map(held_alone, [*(tree.path for tree in finished.values()), *of_poetry]))
    before = held_alone(home)

    done = two_days_later(home, "cleanup", "--everywhere", "--deep", "--yes")

    assert [name for name, tree in finished.items() if tree.path.exists()] == [], done
    assert len(of_poetry) == 2 and not any(map(os.path.exists, of_poetry))
    assert not any(map(runs, leftovers))
    assert before - held_alone(home) >= 0.95 * alone
    assert sum(each["freed"] for each in done["repositories"]) == pytest.approx(alone, rel=0.1)
    assert [each.repo.branches() for each in (shop, api, tool)] == [["main", live.branch], ["main"], ["main"]]
    assert (agent.poll(), runs(live_server), made_by_a_person(live)) == (None, True, work.pop("live"))
    assert (live.path / VITE[1]).exists()

    two_days_later(home, "undo", "--everywhere")

    assert {name: made_by_a_person(tree) for name, tree in finished.items()} == work
    agent.kill(), agent.wait()
