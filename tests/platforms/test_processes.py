"""Start times, processes that cannot be read, and the caller's own pipeline, on every system."""

import subprocess
import sys
import time

import psutil
import pytest

from support import systems
from support.repo import WORKTIDY
from support.verdicts import dead_pid, find, finished, reasons, scan, verdict
from worktidy.system import processes
from worktidy.system.processes import Lifetimes, ProcessState


def as_ps_prints(moment):
    return time.asctime(time.gmtime(moment))


def as_windows_counts(moment):
    return str(int((moment + 11644473600) * 10**7))


def test_a_start_time_tells_an_agent_from_a_later_process_with_its_pid(home, sleeper):
    pid = sleeper(home).pid
    began = psutil.Process(pid).create_time()
    same = ["", "soon", as_windows_counts(began), *(as_ps_prints(began + h * 3600) for h in (0, -8, 5.5))]
    unconfirmed = [str(int((began - 5) * unit)) for unit in (1, 10**3, 10**6, 10**9)]
    earlier = [as_ps_prints(began - 10**7), as_windows_counts(began - 10**7)]
    lately = [as_ps_prints(began - 200_000), as_windows_counts(began - 600)]
    if tick := processes.start_tick(pid):
        same += [tick, *lately]  # the dates that Linux gives slip while a virtual machine sleeps
        earlier.append(str(int(tick) - 1))
    else:
        earlier += lately

    assert {Lifetimes().find(pid, started) for started in (*same, *unconfirmed)} == {pid}
    assert {Lifetimes().find(pid, started) for started in earlier} == {None}


def test_a_lock_from_a_linux_container_has_not_ended_on_another_system(home, sleeper, monkeypatch):
    monkeypatch.setattr(processes, "HAS_PROC", False)
    monkeypatch.delenv("WORKTIDY_SEES_ALL_PROCESSES")
    dead, namesake = dead_pid(), sleeper(home).pid

    assert {Lifetimes().state_of(pid, "881234") for pid in (dead, namesake)} == {ProcessState.UNSEEN}
    assert {Lifetimes().state_of(dead, started) for started in ("", as_ps_prints(10**9))} == {
        ProcessState.ENDED
    }


def test_a_lock_whose_pid_has_gone_to_another_process_is_stale(repo, home, sleeper):
    tree = finished(repo)
    reason = f"claude agent agent-a1b2c3 (pid {sleeper(home).pid} start Mon Mar  2 09:15:00 2020)"
    repo.git("worktree", "lock", "--reason", reason, tree.path)
    assert "stale-lock" in reasons(find(scan(repo), tree))


@pytest.mark.parametrize("error", [OSError, SystemError, RuntimeError])
def test_a_process_that_cannot_be_read_hides_no_other(repo, home, sleeper, monkeypatch, error):
    tree, locked, free = finished(repo), finished(repo, "locked"), finished(repo, "free")
    unreadable, worker = sleeper(home).pid, sleeper(tree.path).pid
    repo.git("worktree", "lock", "--reason", f"claude agent agent-a1b2c3 (pid {unreadable})", locked.path)
    monkeypatch.setattr(processes, "HAS_PROC", False)

    def failing(name):
        real = getattr(psutil.Process, name)

        def ask(process):
            if process.pid == unreadable or (process.pid == worker and name != "cwd"):
                raise error(name)
            return real(process)

        return ask

    for name in ("cwd", "exe", "name", "cmdline", "environ", "open_files", "status", "ppid"):
        monkeypatch.setattr(psutil.Process, name, failing(name))
    items = scan(repo)

    assert [verdict(find(items, each))[1] for each in (tree, locked, free)] == [
        "live-process",
        "live-lock",
        "landed",
    ]


@pytest.mark.skipif(systems.WINDOWS, reason="Windows will not move a folder in which a pipeline stands")
@pytest.mark.parametrize("has_proc", [False, *([] if systems.lacks("proc") else [True])])
@pytest.mark.slow
def test_the_callers_pipeline_is_spared_and_its_background_job_is_not(repo, has_proc):
    switch = f"from worktidy.system import processes; processes.HAS_PROC = {has_proc}"
    program = [sys.executable, "-c", f"{switch}; import {WORKTIDY[-1]}.__main__"]
    tree = repo.worktree("login")

    def close(script):
        done = subprocess.run(
            ["sh", "-c", script, "sh", *program], cwd=tree.path, capture_output=True, text=True
        )
        return done.stdout

    assert "in use by sleep" in close('sleep 600 >&- & "$@" close --yes 2>&1 | cat; kill $!')
    close('"$@" close --yes | cat | tail')
    assert not tree.path.exists()
