"""Sandboxes, containers and bind mounts, made with Linux's namespaces."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest

from support import faults
from support.mounts import in_namespace
from support.orc import Orc
from support.orphans import quiet_worktree
from support.repo import WORKTIDY, days_ago
from support.verdicts import backdate, dead_pid, find, finished, reasons, verdict
from worktidy.system import processes

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "proc")]
UNSHARE = ["unshare", "--map-root-user"]
OWN_PIDS = [*UNSHARE, "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture(autouse=True)
def _namespaces():
    if not shutil.which("unshare") or subprocess.run([*OWN_PIDS, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")


@pytest.fixture
def waiting():
    """Start a shell script behind a prefix. It then waits until the test ends."""
    started = []

    def start(prefix, script):
        command = [*prefix, "sh", "-ec", f"{script}; echo ready; exec cat"]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1]

    yield start
    for process in started:
        process.communicate()


def sandboxed(repo, *args, prefix=OWN_PIDS, **env):
    inherited = {k: v for k, v in os.environ.items() if k != "WORKTIDY_SEES_ALL_PROCESSES"}
    command = [*prefix, *WORKTIDY, *map(str, args), "--json"]
    return json.loads(
        subprocess.run(command, cwd=repo.path, env=inherited | env, stdout=subprocess.PIPE).stdout
    )


def lock(repo, tree, holder):
    repo.git("worktree", "lock", "--reason", f"claude agent agent-a1b2c3 (pid {holder})", tree.path)


def test_a_lock_whose_process_is_invisible_holds_against_force(repo, home, sleeper):
    tree = finished(repo)
    lock(repo, tree, sleeper(home).pid)

    result = sandboxed(repo, "remove", "--force", tree.path)

    assert (result["removed"], verdict(find(result["kept"], tree))) == ([], ("in-use", "unseen-process"))


def test_a_sandbox_that_shows_the_hosts_table_sees_the_agent(repo, home, sleeper):
    tree = finished(repo)
    lock(repo, tree, sleeper(home).pid)
    found = sandboxed(repo, "status", prefix=OWN_PIDS[:-1])
    assert verdict(find(found["items"], tree)) == ("in-use", "live-lock")


def test_a_namesake_in_the_sandbox_is_not_taken_for_the_agents_end(repo):
    tree = finished(repo)
    lock(repo, tree, "1 start 5")
    assert verdict(find(sandboxed(repo, "status")["items"], tree)) == ("in-use", "unseen-process")


def test_it_goes_once_it_has_long_been_quiet(repo):
    tree = finished(repo, env=days_ago(20))
    lock(repo, tree, dead_pid())
    assert sandboxed(repo, "cleanup", "--yes")["removed"] == []

    backdate(tree.entry / "locked", 20)
    edit = tree.write("notes.txt")
    assert sandboxed(repo, "cleanup", "--force")["removed"] == []

    edit.unlink()
    for path in (tree.path, *tree.path.iterdir(), *tree.entry.iterdir()):
        backdate(path, 20)
    assert "unseen-process" in reasons(find(sandboxed(repo, "cleanup", "--yes")["removed"], tree))


def test_a_container_that_holds_every_agent_can_say_so(repo):
    tree = finished(repo)
    lock(repo, tree, dead_pid())
    found = sandboxed(repo, "status", WORKTIDY_SEES_ALL_PROCESSES="1")
    assert "stale-lock" in reasons(find(found["items"], tree))


def test_an_invisible_executor_and_session_have_not_ended(repo, home, sleeper):
    pid = sleeper(home).pid
    task = Orc(repo, home).task("TASK-001", "running", executor_pid=pid)
    tree = finished(repo)
    session = {"pid": pid, "cwd": str(tree.path), "procStart": processes.start_tick(pid)}
    repo.write(home / f".claude/sessions/{pid}.json", json.dumps(session))

    items = sandboxed(repo, "status")["items"]

    assert {verdict(find(items, each)) for each in (task, tree)} == {("in-use", "unseen-process")}


@pytest.mark.parametrize("step", ["worktidy/entry-", ".tar.gz"], ids=["moving", "packing"])
def test_a_cleanup_that_a_sandbox_hides_was_not_interrupted(repo, step):
    finished(repo)
    running = faults.paused_at(repo, step, "cleanup", "--yes", "--free")
    try:
        assert os.listdir(repo.path / ".git/worktidy/pending")
        assert sandboxed(repo, "status")["problems"] == []
    finally:
        running.process.send_signal(signal.SIGKILL)
        running.finish()

    assert {"interrupted" in each["message"] for each in sandboxed(repo, "status")["problems"]} == {True}


def test_an_agent_in_a_container_is_found_from_the_host(repo, waiting):
    tree = finished(repo)
    container = waiting(OWN_PIDS, "cd /")
    [agent] = [pid for pid in processes.by_inner_pid()[1] if processes.parent(pid) == container.pid]
    lock(repo, tree, f"1 start {processes.start_tick(agent)}")
    assert verdict(repo.item(tree)) == ("in-use", "live-lock")


@pytest.mark.parametrize(("bound", "inside"), [("done", ""), ("", "done"), ("done/src", "")])
def test_a_process_in_another_namespaces_bind_mount_is_seen(repo, tmp_path, waiting, bound, inside):
    tree, other = finished(repo), finished(repo, "done2")
    (tree.path / "src").mkdir()
    (alias := tmp_path / "an alias").mkdir()
    source, target = (shlex.quote(str(path)) for path in (tmp_path / bound, alias))
    waiting([*UNSHARE, "--mount"], f"mount --bind {source} {target}; cd {target}/{inside}")

    items = repo.items()

    assert (verdict(find(items, tree)), find(items, other)["verdict"]) == (("in-use", "live-process"), "safe")


def test_a_repository_is_the_same_through_a_bind_mount(repo, tmp_path):
    beside = finished(repo)
    nested = repo.worktree("a", "worktree-a", at=repo.path / ".claude/worktrees/a", merged="squash")
    kept = finished(repo, "kept", branch="topic")
    repo.write(".worktidy.toml", f'protect = ["{tmp_path}/also/kept"]\n')
    for name in ("alias", "also/kept"):
        (tmp_path / name).mkdir(parents=True)
    mounts = "mount --bind shop alias; mount --bind kept also/kept"
    script = f"{mounts}; worktidy -C shop status --json; worktidy -C alias status --json"

    direct, indirect, machine = map(
        json.loads, in_namespace(tmp_path, f"{script}; worktidy status --under . --json").splitlines()
    )

    def verdicts(result):
        return {
            item["id"]: item["verdict"] for item in result["items"] if item["name"] not in ("shop", "alias")
        }

    assert verdicts(direct) == verdicts(indirect)
    assert [find(direct["items"], each)["verdict"] for each in (beside, nested, kept)] == [
        "safe",
        "safe",
        "protected",
    ]
    assert len(machine["repositories"]) == 1

    in_namespace(
        tmp_path, f"{mounts}; cd alias; worktidy cleanup --yes; test ! -e .claude/worktrees/a; worktidy undo"
    )
    assert [each.git("branch", "--show-current") for each in (beside, nested)] == ["done", "worktree-a"]


def test_a_locked_worktree_inside_another_is_seen_through_a_mount(repo, tmp_path):
    outer = finished(repo, "outer")
    (tmp_path / "alias").mkdir()
    script = """mount --bind outer alias; git -C shop worktree add -q --lock "$PWD/alias/inner"
        worktidy -C shop remove --force outer --json || true"""
    assert json.loads(in_namespace(tmp_path, script))["removed"] == []
    assert (outer.path / "inner").is_dir()


@pytest.mark.parametrize(
    ("pid_1", "start", "is_leftover"),
    [
        ("entrypoint", "sleep 600 &", False),
        ("claude", "setsid sleep 600 &", False),
        ("entrypoint", "setsid sh -c 'sleep 600 &' &", True),
    ],
    ids=["its own child", "an agent's detached child", "an orphan"],
)
def test_a_pid_1_that_is_no_init_may_be_the_parent_that_started_it(repo, home, pid_1, start, is_leftover):
    tree = quiet_worktree(repo)
    script = home / pid_1
    script.write_text(
        f"cd '{tree.path}'\n{{ {start} }} </dev/null >/dev/null 2>&1\ncd '{repo.path}'\n"
        'until grep -qs "(sleep)" /proc/[0-9]*/stat; do :; done\n"$@"; :\n'
    )
    status = sandboxed(repo, "status", prefix=[*OWN_PIDS, "sh", script])
    assert verdict(find(status["items"], tree))[1] == ("leftover-process" if is_leftover else "live-process")
