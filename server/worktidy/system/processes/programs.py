"""Finds, starts and stops other programs, apart from this process's terminal."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import worktidy
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.system import processes

ENV = "env" if sys.platform == "win32" else "/usr/bin/env"
_SECONDS_OF_GRACE = 2
_SECONDS_TO_ANSWER = 5
_STOP_GROUP = "kill -TERM -$0 && sleep 1 && kill -KILL -$0"
# It deletes twice, since a child of ours may write until it is stopped in turn.
_DELETE_FOLDER = 'rm -rf -- "$0"; sleep 2; rm -rf -- "$0"'
_RUN_MODULE = """
import runpy, sys
sys.path.append(sys.argv.pop(1))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
_ISOLATION = {"-I": "isolated", "-E": "ignore_environment", "-s": "no_user_site", "-S": "no_site"}
_BYTES_KEPT = 2000
_CHARACTERS_SHOWN = 300
_SECONDS_FOR_LAST_OUTPUT = 2


def on_path(name: str) -> str | None:
    """Find a program on the PATH. Unlike `shutil.which`, it never looks in the current folder."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    return next(filter(is_program, (os.path.join(folder, file) for folder in os.get_exec_path())), None)


def is_program(path: str) -> bool:
    return os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)


def seconds_set_by(variable: str, default: float) -> float:
    """Return the time limit that an environment variable sets, or raise BadInput if it is none."""
    text = os.environ.get(variable)
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text or default)) < math.inf:
            return seconds
    raise BadInput(f"{variable} must be a positive number of seconds, not {text!r}")


class ShortLivedProcess(subprocess.Popen[bytes]):
    """A child process that `stop_unfinished` stops, unless its `with` block has ended."""

    def __init__(self, *args: Any, **options: Any) -> None:
        # It is listed first, since the program may run for long before this thread has its turn again.
        self.starting = threading.Lock()
        with self.starting:
            _unfinished.add(self)
            try:
                if _ending.is_set():
                    raise InterruptedError("worktidy is ending")
                with _delaying_ctrl_c():  # or it could come before the new process's id is known
                    super().__init__(*args, **options)
            except Exception:
                _unfinished.discard(self)
                raise

    def wait(self, timeout: float | None = None) -> int:
        # With a time limit, Popen polls between sleeps. A process that has closed both pipes is ending.
        is_ending = all(pipe and pipe.closed for pipe in (self.stdout, self.stderr))
        return super().wait(None if is_ending else timeout)

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        _unfinished.discard(self)


@contextlib.contextmanager
def _delaying_ctrl_c() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt


_unfinished: set[ShortLivedProcess] = set()
_ending = threading.Event()


def stop_unfinished() -> None:
    """Stop every short-lived process, and let no more start. Call it as this process ends."""
    _ending.set()
    for process in _unfinished.copy():
        with process.starting:
            if getattr(process, "pid", None) and process in _unfinished:
                stop(process)


def detached_options() -> dict[str, Any]:
    """Return the `Popen` options with which Ctrl-C does not reach a process, and it opens no window."""
    if sys.platform == "win32":
        # With no console at all, each program that it starts would open one. This gives it a hidden one.
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def start_detached(name: str, arguments: Sequence[str | Path], folder: Path) -> None:
    """Start a module of this package in a process that outlives this one."""
    _start_module(name, arguments, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def start_with_pipes(name: str) -> subprocess.Popen[bytes]:
    """Start a module of this package as a child, which no scan takes for a process at work."""
    env = os.environ | processes.child_mark()
    return _start_module(name, (), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _start_module(name: str, arguments: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    """Start a Python that is as isolated as this one."""
    isolation = [option for option, flag in _ISOLATION.items() if getattr(sys.flags, flag)]
    libraries = Path(worktidy.__file__).parent.parent  # the editor's bundle is on no path that Python knows
    command = [sys.executable, "-P", *isolation, "-c", _RUN_MODULE, str(libraries), name, *arguments]
    options = {"cwd": libraries.anchor, "stderr": subprocess.DEVNULL, **detached_options(), **options}
    return subprocess.Popen(command, **options)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Stop a process and all that it has started. SIGTERM comes first, so that git removes its locks."""
    if sys.platform == "win32":
        processes.end_children(process.pid, recursive=True)
        process.kill()
    else:
        deadline = time.monotonic() + _SECONDS_OF_GRACE
        try:
            os.killpg(process.pid, signal.SIGTERM)
            while time.monotonic() < deadline:
                time.sleep(0.02)
                process.poll()
                os.killpg(process.pid, 0)
            os.killpg(process.pid, signal.SIGKILL)
        except OSError:  # its group is empty by now, or it has none of its own
            process.terminate()
    try:
        process.wait(_SECONDS_OF_GRACE)
    except subprocess.TimeoutExpired:
        process.kill()


@contextlib.contextmanager
def stopped_on_failure(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Stop the process if the block raises, or, except on Windows, if this process is killed."""
    with contextlib.ExitStack() as watchdog:
        try:
            watchdog.enter_context(_if_killed(_STOP_GROUP, str(process.pid)))
            yield
        except BaseException:
            stop(process)
            raise


@contextlib.contextmanager
def temporary_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Make a folder that is deleted after the block, or, except on Windows, if this process is killed."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as path, _if_killed(_DELETE_FOLDER, path):
        yield Path(path)


@contextlib.contextmanager
def _if_killed(script: str, argument: str) -> Iterator[None]:
    """Have a shell run the script, with the argument as `$0`, if this process ends inside the block."""
    if sys.platform == "win32":
        yield
        return
    # The shell's input ends when we do, however that happens.
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", f'trap "" HUP INT TERM; read -r _ || {{ {script}; }}', argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        **detached_options(),
    )
    try:
        yield
    finally:
        watchdog.communicate(b"\n")


def output_of(name: str, *arguments: str) -> str:
    """Return what a quick program on the PATH prints, or "" if it is missing, fails or hangs."""
    if program := on_path(name):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            output = subprocess.check_output(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | processes.child_mark(),
                timeout=_SECONDS_TO_ANSWER,
            )
            return output.decode(errors="surrogateescape")
    return ""


def run_user_command(
    command: str, folder: Path, env: Mapping[str, str], seconds: float, cancelled: Callable[[], bool]
) -> str | None:
    """Run the command. Return None on success, or else a clause on how it ended and its last output."""
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**env, **processes.child_mark()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            **detached_options(),
        )
    except OSError as error:
        return f"could not be started: {wording.cause(error)}"
    tail = bytearray()
    # What it leaves running may hold the pipe open, so nothing waits for the pipe's end.
    reader = threading.Thread(target=_keep_tail, args=(process, tail), daemon=True)
    reader.start()
    code, deadline = None, time.monotonic() + seconds
    try:
        while code is None and time.monotonic() < deadline and not cancelled():
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(0.1)
    finally:
        if code != 0:
            stop(process)
    if code == 0:
        return None
    reader.join(_SECONDS_FOR_LAST_OUTPUT)
    ending = f"did not end within {seconds:g} s" if code is None else f"failed with exit code {code}"
    output = " ".join(tail.decode(errors="replace").split())
    if len(output) > _CHARACTERS_SHOWN:
        output = f"...{output[-_CHARACTERS_SHOWN:]}"
    return f"{ending}: {output}" if output else ending


def _keep_tail(process: subprocess.Popen[bytes], tail: bytearray) -> None:
    assert process.stdout
    with process.stdout as pipe:
        while piece := pipe.read(2**16):
            tail[:] = (tail + piece)[-_BYTES_KEPT:]
