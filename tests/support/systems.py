"""What some systems lack. A test that needs one of these is skipped there, with the reason.

Mark a test with `@pytest.mark.needs("sh")`, call `require("sh")` in a helper, or list it in `needs.py`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

STAND_IN = os.environ.get("TEST_STAND_IN")  # "fuse" or "wine", from `npm run test:platforms`
WINDOWS = sys.platform == "win32"
MAC = sys.platform == "darwin"
WINE = STAND_IN == "wine"
LIKE_A_MAC = MAC or STAND_IN == "fuse"

# On Windows, a virtual environment's python.exe only starts the real one, and keeps its folder in use.
if WINDOWS and sys.executable != sys._base_executable:
    os.environ["__PYVENV_LAUNCHER__"], sys.executable = sys.executable, sys._base_executable

# name: (whether this system lacks it, the reason)
_FEATURES = {
    "linux": (sys.platform != "linux", "it uses a feature that only Linux has"),
    "proc": (WINDOWS or LIKE_A_MAC, "it is about what Linux shows in /proc"),
    "posix": (WINDOWS, "Windows has no signals, forks, named pipes in folders or resource limits"),
    "terminal": (WINDOWS, "Windows has no pseudo-terminal that Python can open"),
    "modes": (WINDOWS, "Windows has no file modes"),
    "scripts": (WINDOWS, "it runs a POSIX shell script or tool, which Windows does not have"),
    "any-name": (WINDOWS, "Windows forbids a character in this file name"),
    "byte-names": (WINDOWS or LIKE_A_MAC, "this file system refuses a name that is not Unicode"),
    "case": (
        WINDOWS or LIKE_A_MAC,
        "this file system cannot hold two names that differ only in case or form",
    ),
    "sh": (WINE, "the git built for Wine has no shell, which hooks, filters, clones and submodules need"),
    "tar": (WINE, "Wine has no tar"),
    "symlinks": (WINE, "Wine cannot make symbolic links or junctions"),
}


def lacks(feature):
    """The reason, if this system lacks it."""
    is_lacking, reason = _FEATURES[feature]
    return reason if is_lacking else None


def require(*features):
    for reason in filter(None, map(lacks, features)):
        pytest.skip(reason)


def require_name(path):
    """Returns the path, if this system can hold a file of that name."""
    for name in Path(path).relative_to(Path(path).anchor).parts:
        if re.search("[\udc80-\udcff]", name):
            require("byte-names")
        if name != ".." and re.search(r'[\0-\x1f<>:"|?*]|[ .]$', name):
            require("any-name")
    return path


def skip_at_calls_that_cannot_work():
    if WINDOWS:
        os.mkfifo = lambda *_, **__: require("posix")
        subprocess.Popen.__init__ = _checking(subprocess.Popen.__init__)
    if WINE:  # it reports success, and makes nothing
        os.symlink = _symlink


def _checking(start):
    def checked(self, args, *more, **options):
        if args[0] in ("sh", "bash", "cp", "sleep"):
            require("scripts")
        if args[0] == "tar":
            require("tar")
        if args[0] == "unshare":
            require("linux")
        if options.get("pass_fds") or options.get("preexec_fn"):
            require("posix")
        start(self, args, *more, **options)

    return checked


def _symlink(target, link, *_, **__):
    if not os.fspath(link).endswith("current"):  # pytest's own, beside each temporary folder
        require("symlinks")
