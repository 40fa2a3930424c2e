"""What an agent left running is told from live work, and only that is ever stopped."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from support import apps
from support.orc import Orc
from support.orphans import Orphans, family_of, make_quiet, quiet_worktree, runs
from support.repo import Tree, days_ago
from support.trash import perform, wait_until
from support.verdicts import backdate, cases, clean_up, find, reasons, scan, verdict
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.project import Project
from worktidy.core.selection import AllOwned
from worktidy.system import processes
from worktidy.system.processes import orphans as stopping

pytestmark = pytest.mark.needs("posix")

LISTENER = """
import socket, time
server = socket.create_server(("127.0.0.1", 0))
print(flush=True)
time.sleep(600)
"""
STOP = CleanUp(AllOwned(), stop=True)
SPARED = {}
spared = cases(SPARED)()


@pytest.fixture
def orphans():
    with Orphans() as started:
        yield started


def listed(entries):
    return [(each["pid"], each["path"]) for each in entries]


def with_child(orphans, tree, script):
    """Start a shell, and wait until its child has become `sleep`."""
    shell = orphans.start(tree.path, "sh", "-c", f"{script} & wait")
    wait_until(lambda: any(each.name() == "sleep" for each in family_of(shell)))
    return shell


def test_a_leftover_server_from_the_status_to_the_undo(repo, orphans):
    tree = quiet_worktree(repo)
    log = tree.write("node_modules/out.log", "")
    server = orphans.start(tree.path, sys.executable, tree.write("node_modules/serve", LISTENER), output=log)
    wait_until(log.read_text)
    make_quiet(tree)

    status = repo.run("status", "--json").json
    item = find(status["items"], tree)
    assert item["verdict"] == "in-use"
    assert reasons(item) == {
        "leftover-process": f"merged; held by a leftover server: serve (pid {server.pid})"
    }
    assert item["next_command"] is None
    assert listed(status["processes"]) == [(server.pid, str(tree.path))]
    assert status["processes"][0]["command"].endswith(" node_modules/serve")

    assert clean_up(repo, "--force").json["stopped"] == []
    preview = repo.run("cleanup", "--stop", "--dry-run")
    said = " ".join((preview.out + preview.err).split())
    assert f"pid {server.pid}" in said and "ndo cannot start it again" in said
    assert runs(server) and tree.path.exists()

    result = repo.run("remove", "--stop", "--yes", "--json", tree.path)
    assert (result.code, result.json["stopped"]) == (0, status["processes"])
    assert not runs(server) and not tree.path.exists()
    assert repo.run("undo").code == 0 and tree.path.exists()


def test_only_the_processes_of_what_goes_are_stopped(repo, orphans):
    trees = [quiet_worktree(repo, name) for name in ("named", "with-work", "other")]
    trees[1].write("PR_BODY.md")
    make_quiet(trees[1])
    named, with_work, other = (with_child(orphans, tree, "sleep 600") for tree in trees)
    family = family_of(named)

    result = repo.run("remove", "--stop", "--yes", "--json", trees[0].path, trees[1].path).json

    assert sorted(each["pid"] for each in result["stopped"]) == sorted(each.pid for each in family)
    assert [runs(each) for each in (*family, with_work, other)] == [False, False, True, True]
    assert len(clean_up(repo, "--deep", "--no-fetch").json["stopped"]) == 4
    assert not any(tree.path.exists() for tree in trees)


def test_a_person_is_told_the_command_that_gets_past_a_leftover_process(repo, orphans):
    trees = [quiet_worktree(repo, name) for name in ("clean", "with-work")]
    trees[1].write("PR_BODY.md")
    for tree in trees:
        orphans.start(make_quiet(tree).path)

    def hints(*args):
        return re.findall(r"(?:try: |or: |`)(worktidy [^`\n]*)", repo.run(*args, "--dry-run").out)

    for_work = ["worktidy archive --stop with-work", "worktidy remove --stop --force with-work"]
    assert hints("remove", "clean", "with-work") == ["worktidy remove --stop clean", *for_work]
    assert hints("remove", "--stop", "with-work") == for_work
    assert hints("cleanup", "--stop") == ["worktidy cleanup --stop --archive"]
    kept = repo.run("remove", "clean", "with-work", "--json").json["kept"]
    assert [item["next_command"] for item in kept] == [None] * 4
    assert repo.run(*for_work[0].split()[1:], "--yes", "--json").json["stopped"]
    assert [tree.path.exists() for tree in trees] == [True, False]


def test_a_worktree_that_its_tool_calls_finished_need_not_be_merged(repo, orphans):
    tree = quiet_worktree(repo, merged=None)
    orphans.start(tree.path)
    assert reasons(find(scan(repo), tree))["leftover-process"].startswith(
        "finished; held by a leftover process"
    )


def forced_into_the_trash(repo, tree):
    assert repo.run("remove", "--force", "--even-if-in-use", tree.path).code == 0


def deleted_by_hand(repo, tree):
    shutil.rmtree(tree.path)


def deleted_and_cleaned_up(repo, tree):
    shutil.rmtree(tree.path)
    assert clean_up(repo).json["removed"]


def removed_by_git_but_registered(repo, tree):
    repo.git("worktree", "remove", tree.path)
    repo.git("branch", "-D", tree.branch)


@pytest.mark.needs("proc")
@pytest.mark.parametrize(
    "remove", [forced_into_the_trash, deleted_by_hand, deleted_and_cleaned_up, removed_by_git_but_registered]
)
def test_a_process_whose_worktree_has_gone(repo, orphans, remove):
    tree = quiet_worktree(repo)
    process = orphans.start(tree.path)
    remove(repo, tree)

    assert listed(repo.run("status", "--json").json["processes"]) == [(process.pid, str(tree.path))]
    assert runs(process)
    assert listed(clean_up(repo, "--stop").json["stopped"]) == [(process.pid, str(tree.path))]
    assert not runs(process)


@pytest.mark.needs("proc")
def test_without_any_record_only_an_agents_folder_ties_a_process_to_the_repository(repo, orphans, tmp_path):
    tree = repo.worktree("login", at=repo.path / ".claude/worktrees/login")
    unrelated = Tree(tmp_path).write("shop-notes/file").parent
    ours, other = orphans.start(tree.path), orphans.start(unrelated)
    repo.git("worktree", "remove", tree.path)
    shutil.rmtree(unrelated)

    assert "cleanup --stop" in repo.run("status").out
    run = repo.run("cleanup", "--stop", "--yes")

    assert f"sleep (pid {ours.pid})" in run.out + run.err
    assert "othing" not in run.out
    assert (runs(ours), runs(other)) == (False, True)


@spared
def its_parent_lives(repo, tree, orphans):
    starter = (
        "import subprocess, sys; subprocess.run(['sleep', '600'], cwd=sys.argv[1], start_new_session=True)"
    )
    agent = orphans.start(repo.path, sys.executable, "-c", starter, tree.path)
    wait_until(lambda: any(each.name() == "sleep" for each in family_of(agent)))
    return agent


@spared
def it_belongs_to_another_user(repo, tree, orphans):
    if os.geteuid():
        pytest.skip("only root can start another user's process")
    return orphans.start(tree.path, user=65534)


@spared
def it_has_a_terminal(repo, tree, orphans):
    # The terminal's holder stands elsewhere, and the shell that started `sleep` has ended.
    holder = """if 1:
        import os, pty, sys, time
        if pty.fork()[0] == 0:
            tree, note = sys.argv[1:]
            os.system(f"cd '{tree}'; sleep 600 </dev/null >/dev/null 2>&1 & echo $! >'{note}'")
        time.sleep(600)
    """
    note = Tree(repo.path.parent).write("pid", "")
    orphans.start(repo.path, sys.executable, "-c", holder, tree.path, note)
    wait_until(lambda: note.read_text().endswith("\n"))
    return orphans.adopt(note.read_text())


@spared
def systemd_runs_it(repo, tree, orphans):
    process = orphans.start(tree.path, "sh", "-c", "SYSTEMD_EXEC_PID=$$ exec sleep 600")
    wait_until(lambda: process.name() == "sleep")
    return process


@spared
def launchd_runs_it(repo, tree, orphans):
    return orphans.start(tree.path, env=os.environ | {"XPC_SERVICE_NAME": "com.example.shop"})


@spared
def its_worktree_is_locked(repo, tree, orphans):
    repo.git("worktree", "lock", tree.path)


@spared
def a_session_is_open_in_its_worktree(repo, tree, orphans):
    session = {"pid": os.getpid(), "cwd": str(tree.path), "sessionId": "a1"}
    Tree(repo.path.parent).write(f"home/.claude/sessions/{os.getpid()}.json", json.dumps(session))


@spared
def a_file_changed_within_the_hour(repo, tree, orphans):
    backdate(tree.write("node_modules/.cache/deep/built.js"), 50 / (24 * 60))


@spared
def something_needs_its_worktree(repo, tree, orphans):
    Tree(repo.path.parent).write("home/bin/serve", f"cd {tree.path}\n")


@spared
def a_descendant_stands_elsewhere(repo, tree, orphans):
    return with_child(orphans, tree, "(cd / && exec sleep 600)")


@spared
def a_descendant_writes_elsewhere(repo, tree, orphans):
    return with_child(orphans, tree, f"sleep 600 >>'{repo.path.parent}/training.log'")


@pytest.mark.parametrize("case", SPARED)
def test_if_one_condition_fails_none_is_signalled(repo, orphans, case):
    tree = quiet_worktree(repo)
    innocent = orphans.start(tree.path)
    assert verdict(find(scan(repo), tree)) == ("in-use", "leftover-process")
    other = SPARED[case][0](repo, tree, orphans) or innocent
    family = family_of(other)

    assert "leftover-process" not in reasons(find(scan(repo), tree))
    result = clean_up(repo, "--stop", "--force").json

    assert (result["stopped"], find(result["kept"], tree)["verdict"]) == ([], "in-use")
    assert all(map(runs, (innocent, *family)))


@pytest.mark.needs("proc")
def test_a_pinned_session_spares_the_processes_of_a_worktree_in_the_trash(repo, orphans):
    tree = make_quiet(apps.merged_worktree(repo, "codex"))
    process = orphans.start(tree.path)
    forced_into_the_trash(repo, tree)
    assert listed(repo.run("status", "--json").json["processes"]) == [(process.pid, str(tree.path))]

    apps.record("codex", repo.path, tree, "Fix VAT rounding", "pinned")

    assert clean_up(repo, "--stop").json["stopped"] == [] and runs(process)


LASTING = [
    "zellij",
    "nvim",
    "emacs29",
    "ssh-agent",
    "claude",
    "share/claude/versions/2.1.358",
    "@google/gemini-cli/index.js",
    "ralph_loop.sh",
]


def test_programs_that_are_meant_to_last(repo, orphans):
    trees = [quiet_worktree(repo, f"done{number}") for number in range(len(LASTING))]
    shells = {}
    for tree, script in zip(trees, LASTING, strict=True):
        program = Tree(repo.path.parent).write(f"tools/node_modules/{script}", "sleep 600; :\n")
        shells[script] = with_child(orphans, tree, f"sh '{program}'")

    assert repo.run("remove", "--stop", "--force", *(tree.path for tree in trees)).code == 3

    for script, shell in shells.items():
        assert len(list(filter(runs, family_of(shell)))) == 3, script


def test_unfinished_work_has_no_leftovers_even_if_it_is_named(repo, home, orphans):
    trees = [repo.worktree("unmerged", env=days_ago(20)), Orc(repo, home).task("TASK-001", "running")]
    started = [orphans.start(make_quiet(tree).path) for tree in trees]
    assert repo.run("remove", "--stop", "--force", *(tree.path for tree in trees)).code == 3
    assert all(map(runs, started))


def test_without_proc_as_on_macos(repo, orphans, monkeypatch):
    monkeypatch.setattr(processes, "HAS_PROC", False)
    goes, stays = quiet_worktree(repo, "goes"), quiet_worktree(repo, "stays")
    leftover, in_a_terminal = orphans.start(goes.path), it_has_a_terminal(repo, stays, orphans)
    assert [each.pid for each in perform(repo, STOP).stopped] == [leftover.pid]
    assert (runs(leftover), runs(in_a_terminal)) == (False, True)


def test_a_quiet_log_elsewhere_keeps_nothing(repo, orphans, tmp_path):
    tree, log = quiet_worktree(repo, at=repo.path / ".claude/worktrees/done"), Tree(tmp_path).write("dev.log")
    process = orphans.start(tree.path, output=log)
    backdate(log, 1)
    assert listed(clean_up(repo, "--stop").json["stopped"]) == [(process.pid, str(tree.path))]


def test_a_daemon_with_its_own_session(repo, orphans):
    tree = quiet_worktree(repo)
    starter = "from subprocess import *; print(Popen(['sleep', '600'], stdout=2, start_new_session=True).pid)"
    daemon = orphans.adopt(
        subprocess.check_output(
            [sys.executable, "-c", starter],
            cwd=tree.path,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    )
    if daemon.ppid() != 1:
        pytest.skip("something other than pid 1 adopts processes here")
    assert verdict(find(scan(repo), tree)) == ("in-use", "leftover-process")


@pytest.mark.slow
def test_a_process_that_will_not_end_keeps_only_its_own_worktree(repo, orphans):
    stays, goes = quiet_worktree(repo, "stays"), quiet_worktree(repo, "goes")
    stubborn = orphans.start(stays.path, "sh", "-c", "trap '' TERM; exec sleep 600")
    wait_until(lambda: stubborn.name() == "sleep")
    willing = orphans.start(goes.path)

    result = clean_up(repo, "--stop").json

    assert listed(result["stopped"]) == [(willing.pid, str(goes.path))]
    assert f"sleep (pid {stubborn.pid})" in reasons(find(result["kept"], stays))["live-process"]
    assert (runs(stubborn), stays.path.exists(), goes.path.exists()) == (True, True, False)


@pytest.mark.parametrize("change", ["a new process", "a new file", "a lock"])
def test_nothing_is_signalled_after_a_change_since_the_preview(repo, orphans, change):
    tree = quiet_worktree(repo)
    started = [orphans.start(tree.path)]
    changes = {
        "a new process": lambda: started.append(orphans.start(tree.path)),
        "a new file": lambda: tree.write("node_modules/deep/new.js"),
        "a lock": lambda: repo.git("worktree", "lock", tree.path),
    }
    result = perform(repo, STOP, meanwhile=changes[change])
    assert (result.stopped, result.removed) == ((), ())
    assert all(map(runs, started))


def test_the_last_check_spares_a_later_owner_of_the_pid_and_a_process_that_has_changed(
    repo, orphans, tmp_path
):
    tree, log = quiet_worktree(repo), Tree(tmp_path).write("dev.log")
    process = orphans.start(tree.path, output=log)
    backdate(log, 1)
    [seen] = Project.open(repo.path).status().processes

    stopping.terminate([replace(seen, started="1")])
    log.touch()
    assert not stopping.terminate([seen])

    assert stopping.wait_for([seen], cancelled=lambda: True) == [seen] and runs(process)


def test_stop_is_refused_for_state_files(repo):
    run = repo.run("cleanup", "--state", "--stop")
    assert run.code == 2 and "--stop" in run.err
