"""Real processes whose parent has ended, and worktrees that have been quiet for long."""

import contextlib
import os
import subprocess

import psutil

from support.repo import days_ago
from support.trash import wait_until
from support.verdicts import backdate, finished


class Orphans:
    """Starts processes as an agent leaves them, and at the end of its block kills all that it started."""

    def __init__(self):
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        family = [member for process in self._started for member in family_of(process)]
        for process in (*self._started, *family):
            with contextlib.suppress(psutil.Error):
                process.kill()

    def start(self, folder, *command, output=os.devnull, **options):
        """Run a command in the background of a shell that then ends, and wait until it has begun."""
        script = 'out=$1; shift; "$@" </dev/null >>"$out" 2>&1 & echo $!'
        shell = ["sh", "-c", script, "starting-shell", output, *(command or ("sleep", "600"))]
        process = self.adopt(subprocess.check_output(shell, cwd=folder, start_new_session=True, **options))
        wait_until(lambda: process.cmdline() and "starting-shell" not in process.cmdline())
        return process

    def adopt(self, pid):
        """Take charge of a process that the test started in another way."""
        self._started.append(psutil.Process(int(pid)))
        return self._started[-1]


def family_of(process):
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def runs(process):
    """A zombie has ended: in a container, nothing may ever collect it."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def make_quiet(tree):
    for folder, _, names in os.walk(tree.path):
        for name in (*names, "."):
            backdate(os.path.join(folder, name), 1)
    return tree


def quiet_worktree(repo, name="done", **options):
    return make_quiet(finished(repo, name, env=days_ago(2), **options))
