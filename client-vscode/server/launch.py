"""Starts the bundled server. With --check, says instead why this Python cannot run it.

Any Python 3 must be able to parse this file. The extension runs it with -I -S, so that only the standard
library and the bundle can be imported.
"""

import importlib
import os
import sys

OLDEST = (3, 11)
COMPILED = ("sqlite3", "psutil")


def obstacle() -> str:
    if sys.version_info < OLDEST:
        return "is Python " + ".".join(map(str, sys.version_info[:3]))
    for module in COMPILED:
        try:
            importlib.import_module(module)
        except Exception as error:
            return "cannot import " + module + " (" + str(error) + ")"
    return ""


sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "libs"))

if sys.argv[1:] == ["--check"]:
    print("worktidy: " + (obstacle() or "ok"))
else:
    from worktidy.lsp.server import serve

    # package.json gives machine scope to the settings that this unlocks, so no workspace can set them.
    os.environ["WORKTIDY_TRUST_EDITOR"] = "1"
    serve()
