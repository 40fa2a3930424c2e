"""A Python that has imported worktidy, and forks a real process for each command that `forked.py` sends it.

It runs as a script: `fork_server.py FRONT_END SOCKET`. It ends when the socket does.
"""

import atexit
import contextlib
import dataclasses
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import sys
import time
import traceback
from typing import ClassVar, get_args, get_origin, get_type_hints

import attrs

import worktidy
from worktidy.core.changes import Change
from worktidy.core.value import Value
from worktidy.trash.store import codec, journal

_LIBRARIES = ("cattrs", "filelock", "markdown_it", "psutil", "rich.cells", "sqlite3", "tomllib", "yaml")


def warm_up(front_end):
    """Do once what each process would do on first use."""
    unwanted = {"lsp", "mcp", "cli.picker", "__main__"} - {front_end}
    own = (module.name for module in pkgutil.walk_packages(worktidy.__path__, "worktidy."))
    for name in (*_LIBRARIES, *own):
        if not name.removeprefix("worktidy.").startswith(tuple(unwanted)):
            importlib.import_module(name)
    for kind in _descendants(Value):
        dataclasses.fields(kind)
    _compile_hooks(codec.converter(), journal.Operation, *_descendants(journal.Record), Change)
    if front_end == "lsp":
        _warm_up_the_protocol()


def _descendants(kind):
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _compile_hooks(converter, *roots):
    kinds = list(roots)
    for kind in kinds:
        is_record = dataclasses.is_dataclass(kind) or attrs.has(kind)
        parts = get_type_hints(kind).values() if is_record else get_args(kind)
        kinds += (part for part in parts if part not in kinds and get_origin(part) is not ClassVar)
    for kind in kinds * 2:  # compiling some kinds makes cattrs forget the others
        with contextlib.suppress(Exception):  # not every part of a hint is a type
            converter.get_unstructure_hook(kind)
            converter.get_structure_hook(kind)


def _warm_up_the_protocol():
    from lsprotocol import types

    from worktidy.lsp import connection

    requests = (types.InitializeRequest, types.ExecuteCommandRequest)
    _compile_hooks(connection.message_converter(), *requests, types.PublishDiagnosticsNotification)


def serve(requests):
    """Return only in a fork, with its socket and its three streams. The socket gets its pid and exit code."""
    replies = {}

    def report_exits(*_):
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with contextlib.suppress(BrokenPipeError), replies.pop(ended[0]) as reply:
                    reply.sendall(b"%8d" % os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, report_exits)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        reply, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if pid := os.fork():
            replies[pid] = reply
            reply.sendall(b"%8d" % pid)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        if not pid:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (requests, *replies.values()):
                other.close()
            return reply, streams
        for stream in streams:
            os.close(stream)
    os._exit(0)


def become(request, streams):
    """Take on the folder, variables and streams of a new process, and return the arguments of its Python."""
    with request, request.makefile("rb") as file:
        words, folder, environment = pickle.load(file)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # The old ones have noted what kind of file they were on.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old, buffering = getattr(sys, name), 1 if name == "stderr" else -1
        new = open(number, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    return words


def run_python(option, subject, *arguments):
    """Run `-m MODULE`, `-c CODE` or `-P SCRIPT`, and return the exit code."""
    sys.argv = [subject, *arguments]
    run = {"-m": runpy.run_module, "-P": runpy.run_path, "-c": lambda code, run_name: exec(code, {})}[option]
    try:
        run(subject, run_name="__main__")
    except SystemExit as exit:
        return exit.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


@atexit.register  # the first to be registered runs last
def exit_without_freeing_the_modules():
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(exit_code)


exit_code = 1
gc.disable()
warm_up(sys.argv[1])
gc.freeze()
gc.enable()
exit_code = run_python(*become(*serve(socket.socket(fileno=int(sys.argv[2])))))
