"""Loaded by every Python on a stand-in: what makes it one, and the ways round its own quirks."""

import importlib.machinery
import os
import sys


class WithoutProc:
    """Has worktidy ask psutil about processes, as it does on macOS."""

    @staticmethod
    def find_spec(name, path, target=None):
        if not name.startswith("worktidy.system."):
            return None
        if spec := importlib.machinery.PathFinder.find_spec(name, path):
            execute = spec.loader.exec_module

            def execute_and_switch(module):
                execute(module)
                for switch in {"_HAS_PROC", "HAS_PROC"} & vars(module).keys():
                    setattr(module, switch, False)

            spec.loader.exec_module = execute_and_switch
        return spec


if os.environ.get("TEST_STAND_IN") == "fuse":
    sys.meta_path.insert(0, WithoutProc)
elif sys.platform == "win32":
    # Wine finds Linux's /dev/shm, which worktidy then prefers to the temporary folder.
    os.environ.setdefault("TMPDIR", os.environ["PYTEST_DEBUG_TEMPROOT"])
