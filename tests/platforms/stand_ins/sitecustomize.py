"""Loaded by every Python on a stand-in: what makes it one, and the ways round its own quirks."""

import importlib.machinery
import os
import sys


class WithoutProc:
    """Has worktidy ask psutil about processes, as it does on macOS."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "worktidy.system.processes":
            return None
        if spec := importlib.machinery.PathFinder.find_spec(name, path):
            execute = spec.loader.exec_module

            def execute_and_switch(module):
                execute(module)
                module.HAS_PROC = False

            spec.loader.exec_module = execute_and_switch
        return spec


def start_git_without_a_console():
    """Wine starts a second program for each hidden console, which takes longer than git does."""
    import _winapi

    create = _winapi.CreateProcess

    def create_process(program, command, process, thread, inherits, flags, *more):
        if command.split()[0].endswith(("git", "git.exe")):
            flags = flags & ~_winapi.CREATE_NO_WINDOW | _winapi.DETACHED_PROCESS
        return create(program, command, process, thread, inherits, flags, *more)

    _winapi.CreateProcess = create_process


if os.environ.get("TEST_STAND_IN") == "fuse":
    sys.meta_path.insert(0, WithoutProc)
elif sys.platform == "win32":
    # Wine finds Linux's /dev/shm, which worktidy then prefers to the temporary folder.
    os.environ.setdefault("TMPDIR", os.environ["PYTEST_DEBUG_TEMPROOT"])
    start_git_without_a_console()
