"""Processes, locks, executors and unsaved buffers keep an item, with --force too."""

import os
import shutil
import subprocess
import sys

import pytest

from support.repo import days_ago
from support.verdicts import backdate, clean_up, dead_pid, find, finished, reasons, verdict
from worktidy.app.project import Context, Project
from worktidy.core.selection import AllOwned, Selection


def assert_in_use(repo, tree, code, named):
    run = clean_up(repo, "1", "--force")
    item = find(run.json["kept"], tree)
    assert (run.code, item["verdict"], run.json["removed"]) == (3, "in-use", [])
    assert named in reasons(item)[code]
    assert verdict(find(run.json["kept"], tree.branch)) == ("in-use", "checked-out")
    return item


def lock_as_agent(repo, tree, pid):
    repo.git("worktree", "lock", "--reason", f"claude agent agent-a1b2c3 (pid {pid})", tree.path)


def test_a_program_that_was_started_through_a_link_inside(repo):
    tree = finished(repo)
    program = tree.path / "node_modules/.bin/cat"
    program.parent.mkdir(parents=True)
    program.symlink_to(shutil.which("cat"))
    with subprocess.Popen([program], stdin=subprocess.PIPE) as process:
        assert_in_use(repo, tree, "live-process", f"pid {process.pid}")


@pytest.mark.needs("posix")
@pytest.mark.parametrize(("options", "is_relative"), [(["-u"], False), ([], True)])
def test_a_script_inside_that_was_started_from_elsewhere(repo, options, is_relative):
    tree = finished(repo)
    script = tree.write("node_modules/job.py", "print(flush=True); input()\n")
    command = [sys.executable, *options, os.path.relpath(script, repo.path) if is_relative else script]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert_in_use(repo, tree, "live-process", f"job.py (pid {process.pid})")
        process.communicate(b"\n")


@pytest.mark.parametrize("folder", [".", "node_modules/deep/inside"])
def test_a_process_anywhere_inside(repo, sleeper, folder):
    tree = finished(repo)
    (tree.path / folder).mkdir(parents=True, exist_ok=True)
    assert_in_use(repo, tree, "live-process", f"pid {sleeper(tree.path / folder).pid}")


def test_a_process_elsewhere_with_a_file_open_inside(repo, sleeper, tmp_path):
    tree = finished(repo)
    with (tree.path / "README.md").open() as file:
        process = sleeper(tmp_path, pass_fds=[file.fileno()])
    assert_in_use(repo, tree, "live-process", f"pid {process.pid}")


def test_a_process_in_a_folder_with_a_longer_name_keeps_nothing(repo, sleeper):
    tree = finished(repo)
    sleeper(repo.worktree("done-2").path)
    assert find(clean_up(repo).json["removed"], tree)


@pytest.mark.parametrize("reason", ["", "on a stick", "pid 999999999 of something"])
def test_a_hand_made_lock(repo, reason):
    tree = finished(repo)
    repo.git("worktree", "lock", "--reason", reason, tree.path)
    assert "unlock" not in assert_in_use(repo, tree, "locked", reason)["next_command"]


def test_a_huge_reason_for_a_lock_is_cut(repo):
    tree = finished(repo)
    repo.git("worktree", "lock", "--reason", "x" * 20_000, tree.path)
    assert len(reasons(assert_in_use(repo, tree, "locked", "xxx"))["locked"]) < 300


def test_the_lock_of_a_live_agent(repo, sleeper, tmp_path):
    tree, agent = finished(repo), sleeper(tmp_path)
    lock_as_agent(repo, tree, agent.pid)
    assert_in_use(repo, tree, "live-lock", str(agent.pid))


def test_the_lock_of_a_dead_agent_keeps_nothing(repo):
    tree = finished(repo)
    lock_as_agent(repo, tree, dead_pid())
    assert "stale-lock" in reasons(find(clean_up(repo).json["removed"], tree))


def test_an_index_lock_keeps_it_unless_it_is_days_old(repo):
    tree = finished(repo)
    lock = tree.write(tree.entry / "index.lock", "")
    assert_in_use(repo, tree, "index-lock", "index.lock")
    backdate(lock, 2)
    assert find(clean_up(repo).json["removed"], tree)


def test_only_both_flags_take_a_worktree_that_is_in_use(repo, sleeper):
    tree = finished(repo)
    sleeper(tree.path)
    assert repo.run("remove", "--force", tree.path).code == 3
    run = repo.run("remove", "--force", "--even-if-in-use", "--json", tree.path)
    assert find(run.json["removed"], tree)["work"] == [] and "in use by" in run.out
    assert not tree.path.exists() and "work," not in repo.run("trash", "list").out


def test_the_caller_keeps_a_worktree_from_cleanup_but_not_from_remove(repo, monkeypatch):
    tree = finished(repo)
    lock_as_agent(repo, tree, os.getpid())
    monkeypatch.chdir(tree.path)
    assert_in_use(repo, tree, "live-process", f"pid {os.getpid()}")
    assert repo.run("remove", "--yes", ".", cwd=tree.path).code == 0
    assert not tree.path.exists()


def test_worktidys_children_keep_nothing(repo, sleeper):
    tree = finished(repo)
    sleeper(tree.path, env={**os.environ, "WORKTIDY_CHILD": str(os.getpid())})
    assert find(clean_up(repo).json["removed"], tree)


def test_a_process_that_has_outlived_the_worktidy_that_started_it(repo, sleeper):
    tree = finished(repo)
    server = sleeper(tree.path, env={**os.environ, "WORKTIDY_CHILD": str(dead_pid())})
    assert_in_use(repo, tree, "live-process", f"pid {server.pid}")


def test_an_unsaved_buffer(repo):
    tree = finished(repo)
    project = Project.open(
        repo.path, Context(busy=lambda: {tree.path / "README.md": "README.md is not saved"})
    )
    preview = project.plan(Selection(AllOwned(), force=True)).preview
    [item] = [item for item in preview.kept if item.path == tree.path]
    assert (item.verdict, item.reasons[0].message, preview.removed) == (
        "in-use",
        "README.md is not saved",
        (),
    )


def test_an_executor_keeps_its_task_only_while_it_lives(repo, sleeper, tmp_path):
    tree = repo.worktree(
        "task", "orc/TASK-007", at=repo.path / ".orc/worktrees/orc-TASK-007", env=days_ago(9)
    )
    executor = sleeper(tmp_path)
    repo.write(".orc/tasks/TASK-007/task.yaml", "id: TASK-007\nstatus: running\nbranch: orc/TASK-007\n")
    repo.write(".orc/tasks/TASK-007/state.yaml", f"execution:\n  pid: {executor.pid}\n")
    kept = clean_up(repo, "--task", "TASK-007", "--force").json["kept"]
    assert verdict(find(kept, tree)) == ("in-use", "live-executor")
    executor.kill()
    executor.wait()
    item = find(clean_up(repo, "--force").json["kept"], tree)
    assert item["verdict"] == "active"
    assert "dead-executor" in reasons(item)
