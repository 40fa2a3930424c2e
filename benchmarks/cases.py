"""The measurements. docs/performance.md explains them, and holds the current results."""

import os
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import psutil
import repos
from client import Client
from measure import Peer, floor, peak_megabytes, report, require, seconds, side_by_side, verdicts, worktidy
from repos import git

from worktidy.app.project import Project

_PEERS_PATIENCE = 45
_IDLE_SECONDS = 40


def status(folder: Path, peer: Peer, *, refreshed: bool = True) -> None:
    root, worktrees = repos.fleet(folder, 30, refreshed=refreshed)
    repos.transcripts(worktrees, 30)
    require(verdicts(root, "worktree").count("safe") == 30, "30 safe worktrees")
    # The peer's `git status` would refresh the indexes, so it sits out the case that needs them stale.
    peers = {"peer": partial(peer.run, root, "gws")} if refreshed else {}
    taken = side_by_side(9, floor=partial(floor, worktrees), ours=partial(worktidy, root, "status"), **peers)
    report("status / floor", taken["ours"], taken["floor"], "under 1.5x" if refreshed else "")
    if refreshed:
        report("status / peer", taken["ours"], taken["peer"], "under 1x")


def cleanup(folder: Path, peer: Peer, target: str = "", count: int = 30) -> None:
    def loop(root: Path, worktrees: dict[Path, str]) -> None:
        for path, branch in worktrees.items():
            git(root, "worktree", "remove", "--force", path)
            git(root, "branch", "-D", branch)

    ways = {
        "loop": loop,
        "ours": lambda root, _: worktidy(root, "cleanup", "3", "--yes"),
        "free": lambda root, _: worktidy(root, "cleanup", "3", "--yes", "--free"),
        "deep": lambda root, _: worktidy(root, "cleanup", "--deep", "--yes"),
        "peer": lambda root, _: peer.run(root, "gwp", "--yes", "--delete-ignored"),
    }
    times: dict[str, list[float]] = {name: [] for name in (*ways, "empty")}
    # Each turn uses up its worktrees, so a way that has no target gets only one.
    for name in ("peer", *("ours", "loop", "free", "deep") * (3 if target else 1)):
        root, worktrees = repos.fleet(folder / name, count)
        os.sync()
        times[name].append(seconds(partial(ways[name], root, worktrees)))
        require(not any(path.exists() for path in worktrees), f"{name} to remove every worktree")
        if name == "ours":
            times["empty"].append(seconds(partial(worktidy, root, "trash", "empty", "--yes")))
        require(not any(root.glob(".git/worktidy/files/*/src")), f"{name} to free the space")
        shutil.rmtree(root.parent)
    taken = {name: statistics.median(each) for name, each in times.items()}
    report("cleanup 3 --yes / plain loop", taken["ours"], taken["loop"], target)
    report("cleanup 3 --yes --free / plain loop", taken["free"], taken["loop"], target and "at most 2.5x")
    report("cleanup --deep --yes / --free", taken["deep"], taken["free"], target and "at most 1.2x")
    report("trash empty, afterwards / plain loop", taken["empty"], taken["loop"])
    report("peer / plain loop", taken["peer"], taken["loop"])


def branches(
    folder: Path, peer: Peer, count: int, commits: int, targets: tuple[str, str], **options: bool
) -> None:
    root = repos.loose_branches(folder, count, commits, **options)
    found = verdicts(root, "branch")
    require(found.count("safe") == found.count("has-work") == count // 2, "half of the branches to be safe")
    pairs = "".join(f"main topic/{number}\n" for number in range(count))

    def merge_pass() -> None:
        # Objects from an earlier pass would spare the next one their writing.
        (scratch := folder / f"objects-{time.time_ns()}").mkdir()
        env = {
            "GIT_OBJECT_DIRECTORY": str(scratch),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f"{root}/.git/objects",
        }
        git(root, "merge-tree", "--stdin", input=pairs, env=env)

    cold, warm = partial(worktidy, root, "status"), partial(worktidy, root, "status", cold=False)
    taken = side_by_side(5, merges=merge_pass, cold=cold, warm=warm)
    report("status, cold / one merge-tree pass", taken["cold"], taken["merges"], targets[0])
    report("status, warm / one merge-tree pass", taken["warm"], taken["merges"])
    try:
        theirs = seconds(partial(peer.run, root, "gwbs", timeout=_PEERS_PATIENCE))
        report("peer / status, cold", theirs, taken["cold"], targets[1])
    except subprocess.TimeoutExpired:
        report("peer, stopped before it was done / status, cold", _PEERS_PATIENCE, taken["cold"], targets[1])


def scale(folder: Path, peer: Peer) -> None:
    small, large = (repos.fleet(folder / str(count), count)[0] for count in (30, 300))
    require(verdicts(large, "worktree").count("safe") == 300, "300 safe worktrees")
    taken = side_by_side(
        5, small=partial(worktidy, small, "status"), large=partial(worktidy, large, "status")
    )
    report("status of 300 / status of 30", taken["large"], taken["small"], "at most 11x")
    print(f"  peak memory with 300: {peak_megabytes(large, 'status'):.0f} MB; target: under 150 MB")


def rescan(folder: Path, peer: Peer) -> None:
    """It times the call that the server makes, without the pause in which the server gathers changes."""
    root, worktrees = repos.fleet(folder, 30)
    project = Project.open(root)
    project.refresh()
    changes = {
        "a new file": lambda path: (path / "notes.md").write_text("notes\n"),
        "a new commit": lambda path: (git(path, "add", "notes.md"), git(path, "commit", "-qm", "Add notes")),
    }
    for label, change in changes.items():
        floors, rescans = [], []
        for path in list(worktrees)[:9]:
            floors.append(seconds(partial(floor, worktrees)))
            change(path)
            time.sleep(0.1)
            require(project.has_changed(), "the change to be noticed")
            rescans.append(seconds(project.refresh))
        report(
            f"rescan after {label} / floor",
            statistics.median(rescans),
            statistics.median(floors),
            "under 0.25x",
        )
        with_work = [item for item in project.refresh().items if item.verdict == "has-work"]
        require(len(with_work) == 9, "9 items with work")


def server(folder: Path, peer: Peer) -> None:
    root, _ = repos.fleet(folder, 30)
    trace = Path.home() / "git-trace"
    client = Client(root, {**os.environ, "GIT_TRACE": str(trace)})
    require(client.has_diagnostics.wait(60), "diagnostics")
    time.sleep(5)
    process = psutil.Process(client.process.pid)
    trace.write_text("")
    before = sum(process.cpu_times()[:4])
    time.sleep(_IDLE_SECONDS)
    share = (sum(process.cpu_times()[:4]) - before) / _IDLE_SECONDS
    calls = trace.read_text().count("built-in: git")
    print(
        f"  idle for {_IDLE_SECONDS} s: {calls} git processes, {share:.2%} of a core; target: none, under 1%"
    )
    registry = root / ".ralph/worktree-registry.json"
    _answer_times(client, registry)  # the first request of a kind sets up its parsing
    for command, argument in (("worktidy.status", {}), ("worktidy.cleanupPhase", {"phase": "3"})):
        started = time.perf_counter()
        work = client.request("workspace/executeCommand", {"command": command, "arguments": [argument]})
        slowest = 0.0
        while not work.done():
            slowest = max(slowest, *_answer_times(client, registry))
            time.sleep(0.02)
        report(f"slowest hover or action / {command}", slowest, time.perf_counter() - started, "no waiting")
    require(len(work.result()["removed"]) > 60, "the server to clean up the phase")
    client.close()


def _answer_times(client: Client, file: Path) -> list[float]:
    document, position = {"uri": file.as_uri()}, {"line": 4, "character": 8}
    requests = {
        "textDocument/hover": {"textDocument": document, "position": position},
        "textDocument/codeAction": {
            "textDocument": document,
            "range": {"start": position, "end": position},
            "context": {"diagnostics": []},
        },
    }
    return [seconds(lambda asked=asked: client.request(*asked).result()) for asked in requests.items()]
