"""How the time grows with the input, and what is paid only once."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import repos
from measure import (
    WORKTIDY,
    Peer,
    forget_proofs,
    peak_megabytes,
    report,
    require,
    seconds,
    seconds_and_megabytes,
    seconds_to_first_row,
    side_by_side,
    verdicts,
    worktidy,
)

from worktidy.app.commands.cleanup import Remove
from worktidy.app.project import Project
from worktidy.core.model import Control


def _status_under(top: Path, **options: bool) -> str:
    return worktidy(top, "status", "--under", ".", "--json", **options)


def _worktrees_under(top: Path) -> list[dict]:
    items = (item for each in json.loads(_status_under(top))["repositories"] for item in each["items"])
    return [item for item in items if item["kind"] == "worktree"]


def under(folder: Path, peer: Peer) -> None:
    repos.machine(folder, 30, all_merged=True)
    merged = [item for item in _worktrees_under(folder) if item["verdict"] == "safe"]
    require(len(merged) == 120 and len(peer.list_below(folder)) == 150, "both to find every worktree")
    cold, warm = partial(_status_under, folder), partial(_status_under, folder, cold=False)
    taken = side_by_side(9, peer=partial(peer.list_below, folder), cold=cold, warm=warm)
    report("status --under / git-roost", taken["cold"], taken["peer"], "under 1x")
    report("status --under, warm / git-roost", taken["warm"], taken["peer"], "under 1x")


def machine(folder: Path, peer: Peer) -> None:
    small, large = folder / "30", folder / "300"
    repos.machine(small, 30)
    repos.machine(large, 300)
    require(sum(bool(item["work"]) for item in _worktrees_under(small)) >= 30, "work in each repository")
    taken = side_by_side(3, small=partial(_status_under, small), large=partial(_status_under, large))
    report("300 repositories / 30", taken["large"], taken["small"], "at most 11x")
    report(
        "the first row of 300 / the run", *seconds_to_first_row(large, "status", "--under", "."), "under 0.1x"
    )
    peak = peak_megabytes(large, "status", "--under", ".")
    print(f"  peak memory with 300: {peak:.0f} MB; target: under 200 MB")


def hook(folder: Path, peer: Peer) -> None:
    root, _ = repos.one_worktree(folder, "")
    quiet = partial(worktidy, root, "cleanup", "--yes", "--quiet", cold=False)
    require(quiet() == "", "no output")
    taken = side_by_side(21, python=partial(subprocess.run, [sys.executable, "-c", "pass"]), ours=quiet)
    report("cleanup --yes --quiet / python -c pass", taken["ours"], taken["python"])


def undo(folder: Path, peer: Peer) -> None:
    for label, registered in (("branches", False), ("registry entries", True)):
        taken = {}
        for count in (400, 4000):
            root = repos.finished_phase(folder / f"{label}{count}", count, registered=registered)
            turns = []
            for _ in range(3):
                worktidy(root, "cleanup", "3", "--yes", "--force")
                require(len(repos.git(root, "branch").splitlines()) == 1, "every branch to go")
                turns.append(seconds(partial(worktidy, root, "undo")))
                require(len(repos.git(root, "branch").splitlines()) == count + 1, "every branch to be back")
            taken[count] = statistics.median(turns)
        report(f"undo of 4,000 {label} / 400", taken[4000], taken[400], "at most 11x")


def freeing(folder: Path, peer: Peer) -> None:
    def of_files(top: Path, times: int) -> Path:
        root, _ = repos.fleet(top, 4, scale=times)
        return root

    def of_operations(top: Path, times: int) -> Path:
        root, worktrees = repos.fleet(top, 10 * times, scale=0.04)
        for path in worktrees:
            removal = Remove([str(path)], root).removal(Project.open(root))
            require(len(removal.run(removal.plan, Control()).removed) == 2, "a worktree and its branch to go")
        return root

    cases = {
        "--free, 4 worktrees of 50,000 files": (of_files, ("cleanup", "3", "--yes", "--free")),
        "trash empty, 100 operations": (of_operations, ("trash", "empty", "--yes")),
    }
    for label, (make, command) in cases.items():
        taken = []
        for times in (1, 10):
            root = make(folder / str(times), times)
            taken.append(seconds_and_megabytes(root, *command))
            left = (*root.parent.glob("shop-*"), *root.glob(".git/worktidy/files/*/src"))
            require(not left, "all the space to be freed")
            shutil.rmtree(root.parent)
        report(f"{label} / a tenth", taken[1][0], taken[0][0], "at most 11x")
        print(f"  peak memory of all processes: {taken[1][1]:.0f} MB; target: under 200 MB")


def litter(folder: Path, peer: Peer) -> None:
    def littered(caches: int) -> Path:
        root, tree = repos.one_worktree(folder / str(caches), "__pycache__/")
        for number in range(caches):
            (tree / f"part{number}/__pycache__").mkdir(parents=True)
            (tree / f"part{number}/__pycache__/module.cpython-311.pyc").write_text("compiled")
            for each in range(40):
                (tree / f"part{number}/module{each}.py").write_text(f"value = {number, each}\n")
        require(f"{caches * 40:,} untracked" in worktidy(root, "status", "--json"), "every file to count")
        return root

    small, large = littered(100), littered(1000)
    taken = side_by_side(
        5, small=partial(worktidy, small, "status"), large=partial(worktidy, large, "status")
    )
    report("1,000 caches and 40,000 files / a tenth", taken["large"], taken["small"], "at most 11x")


def large_copy(folder: Path, peer: Peer) -> None:
    root, tree = repos.one_worktree(folder, "model.bin")
    with (root / "model.bin").open("wb") as file:
        file.writelines([os.urandom(10**6)] * 2000)
    shutil.copy(root / "model.bin", tree)
    time.sleep(3)  # nothing is remembered of a file that has only just been written
    forget_proofs()
    first, second = (seconds(partial(worktidy, root, "status", cold=False)) for _ in range(2))
    require("has-work" not in verdicts(root, "worktree"), "the copy to count as no work")
    report("the second status / the first", second, first, "read once")


def titles(folder: Path, peer: Peer) -> None:
    root, worktrees = repos.fleet(folder, 30)
    repos.transcripts(worktrees, 5000, large=5)
    require(worktidy(root, "status", "--json").count('"title": "Session ') >= 30, "30 titles")

    def without_titles() -> None:
        forget_proofs()
        elsewhere = {**os.environ, "CLAUDE_CONFIG_DIR": str(folder / "none")}
        subprocess.run([*WORKTIDY, "status"], cwd=root, env=elsewhere, check=True, capture_output=True)

    taken = side_by_side(15, bare=without_titles, titled=partial(worktidy, root, "status"))
    report("what titles add / the scan", taken["titled"] - taken["bare"], taken["titled"], "under 0.1x")
