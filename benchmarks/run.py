"""Measures worktidy beside plain git and two peers: `npm run bench [-- CASE...]`."""

import argparse
import os
import platform
import tempfile
from functools import partial
from pathlib import Path

import cases
import growth
import watching
from measure import Peer, isolate
from repos import git

_CHECKOUT = Path(__file__).resolve().parent.parent
_CASES = {
    "status": ("30 squash-merged worktrees of 5,000 files", cases.status),
    "fresh": ("The same, with indexes that were never refreshed", partial(cases.status, refreshed=False)),
    "cleanup": ("Cleaning up those 30", partial(cases.cleanup, target="under 1x")),
    "cleanup-on-disk": ("Cleaning up 6 of them, on disk", partial(cases.cleanup, count=6)),
    "freeing": ("Freeing ten times the files, and ten times the operations", growth.freeing),
    "branches": (
        "200 loose branches over 1,200 commits",
        partial(cases.branches, count=200, commits=1200, targets=("", "over 20x")),
    ),
    "many-branches": (
        "2,000 loose branches over 12,000 commits",
        partial(cases.branches, count=2000, commits=12000, targets=("under 5x", "")),
    ),
    "conflicts": (
        "400 old branches that conflict with the target, over 2,400 commits",
        partial(cases.branches, count=400, commits=2400, targets=("", ""), conflicting=True),
    ),
    "scale": ("300 worktrees against 30", cases.scale),
    "rescan": ("One of 30 worktrees changes", cases.rescan),
    "server": ("A running server with 30 worktrees", cases.server),
    "deep-edits": ("Deep edits in 30 worktrees, with the view visible", watching.deep_edits),
    "under": ("30 repositories of 300 files, each with 4 squash-merged worktrees", growth.under),
    "machine": ("30 and 300 repositories with 4 worktrees each", growth.machine),
    "hook": ("A cleanup with nothing to do", growth.hook),
    "undo": ("Undoing a cleanup of many branches", growth.undo),
    "litter": ("Many cache folders and untracked files", growth.litter),
    "copy": ("A 2 GB ignored file that equals the main checkout's", growth.large_copy),
    "titles": ("5,000 transcripts, five of them of 100 MB", growth.titles),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The cases: {', '.join(_CASES)}.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all by default")
    parser.add_argument("--tmpfs", default="/dev/shm", help="a folder in memory, with 8 GB free")
    parser.add_argument("--disk", default="/var/tmp", help="a folder on disk")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - _CASES.keys():
        parser.error(f"there is no case {unknown.pop()}")
    for option, folder in (("--tmpfs", arguments.tmpfs), ("--disk", arguments.disk)):
        if not os.path.isdir(folder):
            parser.error(f"{folder} is not a folder; name another with {option}")
    peer = Peer(_CHECKOUT / ".tools" / "peer")
    versions = f"Python {platform.python_version()}, {git(_CHECKOUT, 'version').strip()}"
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {versions}")
    for name in arguments.cases or _CASES:
        title, case = _CASES[name]
        print(f"\n{title} ({name})", flush=True)
        place = arguments.disk if name.endswith("on-disk") else arguments.tmpfs
        with isolate(), tempfile.TemporaryDirectory(prefix="worktidy-bench-", dir=place) as folder:
            case(Path(folder).resolve(), peer)


if __name__ == "__main__":
    main()
