"""Unpacks the trashes that release 8e71233 wrote. tests/fixtures/README.md says what each holds."""

import json
import subprocess
import time
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
_JOURNALS = ("**/worktidy/journal/*.json", "**/worktidy/pending/*.json")
# A repository's own trash moves with it. These files name places that lie outside it.
_WITH_ABSOLUTE_PATHS = (
    "shop/.git/worktrees/*/gitdir",
    "shop/.worktrees/*/.git",
    "home/.local/state/worktidy/*.json",
    "home/.local/share/worktidy/strays.git/worktidy/journal/*.json",
)


def unpack(name, folder, *, days_old=0):
    """Unpack a fixture as if it had been made in this folder, so many days ago. Return the folder."""
    folder = folder.resolve()
    subprocess.run(["tar", "-xpzf", FIXTURES / name, "--no-same-owner", "-C", folder], check=True)
    for file in _matching(folder, _WITH_ABSOLUTE_PATHS):
        file.write_text(file.read_text().replace("/srv/", f"{folder}/"))
    journals = {file: json.loads(file.read_text()) for file in _matching(folder, _JOURNALS)}
    shift = time.time() - days_old * 86400 - max(journal["time"] for journal in journals.values())
    for file, journal in journals.items():
        file.write_text(json.dumps(journal | {"time": journal["time"] + shift}))
    return folder


def _matching(folder, patterns):
    return [file for pattern in patterns for file in folder.glob(pattern)]
