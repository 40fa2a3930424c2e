"""Kills, signals and errors at a chosen step of worktidy's work. The product has no hooks for them.

A step is anything that changes the disk: a rename, a write, a delete, or the start of a git that writes.
Run as a script, `faults.py SIGNAL STEP ARGS...` is the command line, which signals itself before that step.
STEP is a number, or text to look for in the step.
"""

import contextlib
import errno
import itertools
import os
import runpy
import signal
import subprocess
import sys
import traceback

import psutil

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")
_WRITING_GIT = {
    *("update-ref", "pack-objects", "hash-object", "--add", "--remove-section", "write"),
    *("add", "commit-tree", "update-index", "read-tree", "reset", "checkout-index", "merge"),
}
_BESIDE_THE_POINT = ("__pycache__", "/home/.cache", "/worktidy/Cache", "/worktidy/lock")
_listeners = []


def _require(feature):
    from support.systems import require  # as a script, this file cannot import its neighbours

    require(feature)


def _step(event, args):
    if event == "subprocess.Popen":
        words = args[1].split() if isinstance(args[1], str) else args[1]  # Windows has joined them
        return " ".join(map(str, words)) if _WRITING_GIT.intersection(words) else None
    is_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(args[0], int)
    if not (is_write or event in _CHANGES) or any(
        word in str(args[0]).replace(os.sep, "/") for word in _BESIDE_THE_POINT
    ):
        return None
    if args[0] == os.devnull or (event == "os.mkdir" and os.path.isdir(args[0])):
        return None
    return f"{event} {args[0]} -> {args[1]}" if event == "os.rename" else f"{event} {args[0]}"


def _audit(event, args):
    if _listeners and (step := _step(event, args)):
        _listeners[-1](step)


sys.addaudithook(_audit)


@contextlib.contextmanager
def before_step(which, action):
    """Call `action(step)` once, before the step with this number or text, or that this function picks.

    Yields a list that will hold the step.
    """
    hit = []
    numbers = itertools.count(1)

    def is_meant(step):
        if callable(which):
            return which(step)
        return which in step if isinstance(which, str) else next(numbers) == which

    def listen(step):
        if not hit and is_meant(step):
            hit.append(step)
            action(step)

    _listeners.append(listen)
    try:
        yield hit
    finally:
        _listeners.pop()


def _error_at(number, which):
    def fail(step):
        raise OSError(number, os.strerror(number))

    return before_step(which, fail)


def refusal_at(which):
    return _error_at(errno.EACCES, which)


def no_room_at(which):
    return _error_at(errno.ENOSPC, which)


@contextlib.contextmanager
def full_disk_from(which):
    """From that step on, no file can grow: the kernel refuses each write, and git's too."""
    _require("posix")
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Blocked, the signal does not end git, which gets an error as it would on a full disk.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    try:
        with before_step(
            which, lambda step: resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        ) as hit:
            yield hit
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGXFSZ])


def start(repo, number, which, *args):
    """Start the command line, which sends itself the signal before that step."""
    _require("posix")
    from support.repo import Running

    return Running([sys.executable, "-P", __file__, int(number), which, *args], repo.path)


def killed_at(repo, which, *args):
    """Whether the command came as far as that step, and was killed there."""
    _require("posix")
    run = start(repo, signal.SIGKILL, which, *args).finish()
    assert run.code in (0, -signal.SIGKILL), run
    return run.code != 0


def died_at(which, action):
    """Like `killed_at` for a call, in a fork, which is far quicker. No `finally` runs."""
    _require("posix")
    if (pid := os.fork()) == 0:
        try:
            with before_step(which, lambda _: os.kill(os.getpid(), signal.SIGKILL)):
                action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def steps_of(action, describe=str):
    steps = []
    _listeners.append(lambda step: steps.append(describe(step)))
    try:
        action()
    finally:
        _listeners.pop()
    return steps


def paused_at(repo, which, *args):
    """A command that stands still before that step, until it gets SIGCONT."""
    from support.trash import wait_until

    running = start(repo, signal.SIGSTOP, which, *args)

    def is_paused():
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(running.process.pid).status() == psutil.STATUS_STOPPED
        raise AssertionError(running.finish())

    wait_until(lambda: is_paused() or running.process.poll() is not None)
    assert is_paused()
    return running


def run_bound_by_permissions(repo, *args):
    """Run the command line. Root first gives up its right to ignore file modes."""
    from support.repo import WORKTIDY, Run

    _require("modes")
    rights = "-dac_override,-dac_read_search,-fowner"
    prefix = ["setpriv", f"--bounding-set={rights}", f"--inh-caps={rights}"] if os.geteuid() == 0 else []
    command = [*prefix, *WORKTIDY, *map(str, args)]
    done = subprocess.run(command, cwd=repo.path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


if __name__ == "__main__":
    _, number, which, *sys.argv[1:] = sys.argv
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    with before_step(int(which) if which.isdigit() else which, lambda _: os.kill(os.getpid(), int(number))):
        runpy.run_module("worktidy", run_name="__main__")
