"""Runs the command line in a real process that is forked with its modules already imported.

Starting Python takes longer than most commands do. tests/contract starts it afresh, so it covers the imports.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import pkgutil
import sys
import tempfile
import traceback
from unittest import mock

import worktidy

IS_POSSIBLE = hasattr(os, "fork")
_CONTEXT = multiprocessing.get_context("forkserver" if IS_POSSIBLE else "spawn")
_LIBRARIES = ("cattrs", "filelock", "psutil", "rich.cells", "yaml", "markdown_it", "tomllib")


def start_server():
    """Call it before any test changes the folder or the environment."""
    if not IS_POSSIBLE:
        return
    own = (module.name for module in pkgutil.walk_packages(worktidy.__path__, "worktidy."))
    unwanted = ("worktidy.lsp", "worktidy.mcp", "worktidy.cli.picker", "worktidy.__main__")
    wanted = [name for name in own if not name.startswith(unwanted)]
    _CONTEXT.set_forkserver_preload([*wanted, *_LIBRARIES, __name__, "support.warm_up"])
    # The server does not inherit sys.path, and says nothing of a module that it cannot find.
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        multiprocessing.forkserver.ensure_running()


def run(arguments, cwd):
    """The exit code, stdout and stderr."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        code = _run(arguments, cwd, (os.devnull, out.name, err.name))
        return code, out.read(), err.read()


def run_at_keyboard(arguments, cwd, typed):
    """The exit code, and stdout mixed with stderr. Only stdin is a terminal, so no progress bar is drawn."""
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, typed.encode() + b"\x04")
        with tempfile.NamedTemporaryFile("r") as shown:
            code = _run(arguments, cwd, (os.ttyname(terminal), shown.name, shown.name))
            return code, shown.read()
    finally:
        os.close(keyboard)
        os.close(terminal)


def _run(arguments, cwd, streams):
    process = _CONTEXT.Process(target=_command, args=(arguments, os.fspath(cwd), dict(os.environ), streams))
    process.start()
    process.join()
    return process.exitcode


def _command(arguments, cwd, environment, streams):
    from worktidy.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(streams):
        os.dup2(os.open(name, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin = open(0)  # noqa: SIM115 (multiprocessing has replaced it)
    sys.argv = ["worktidy", *arguments]
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(1)
