"""Timing, and the commands that are timed."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from repos import git

from worktidy.system.files import own_folders

WORKTIDY = [sys.executable, "-m", "worktidy"]
_PEERS = ("git-worktrees==0.5.1", "git-roost==0.10.0")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(rounds: int, **works: Callable[[], object]) -> dict[str, float]:
    """Median seconds. The works take turns, so that a slow spell of the machine hits them all."""
    taken = [{name: seconds(work) for name, work in works.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in taken) for name in works}


def report(label: str, value: float, base: float, target: str = "") -> None:
    times = f"{value:.3f} s / {base:.3f} s"
    print(
        f"  {label:<46}{value / base:7.2f}x  {times:<22}{f'target: {target}' if target else ''}", flush=True
    )


def require(holds: bool, expectation: str) -> None:
    """A fast wrong answer is no result."""
    if not holds:
        sys.exit(f"The benchmark expected {expectation}.")


def floor(worktrees: Iterable[Path]) -> None:
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(lambda path: git(path, "--no-optional-locks", "status", "--ignored=matching"), worktrees)
        )


def worktidy(root: Path, *args: str, cold: bool = True) -> str:
    if cold:
        forget_proofs()
    return subprocess.run([*WORKTIDY, *args], cwd=root, check=True, capture_output=True, text=True).stdout


def seconds_to_first_row(folder: Path, *args: str) -> tuple[float, float]:
    """And to the end."""
    forget_proofs()
    started = time.perf_counter()
    with subprocess.Popen([*WORKTIDY, *args], cwd=folder, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        first = time.perf_counter() - started
        process.stdout.read()
    return first, time.perf_counter() - started


def verdicts(root: Path, kind: str) -> list[str]:
    items = json.loads(worktidy(root, "status", "--json"))["items"]
    return [item["verdict"] for item in items if item["kind"] == kind]


def forget_proofs() -> None:
    shutil.rmtree(own_folders.in_home("cache"), ignore_errors=True)


def peak_megabytes(root: Path, *args: str) -> float:
    """Of worktidy or its largest child. A fresh launcher keeps this script out of the figure."""
    forget_proofs()
    launcher = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    used = int(subprocess.check_output([sys.executable, "-c", launcher, *WORKTIDY, *args], cwd=root))
    return used / (1e6 if sys.platform == "darwin" else 1e3)


def seconds_and_megabytes(root: Path, *args: str) -> tuple[float, float]:
    """The peak is that of worktidy, its workers and its gits together. On Linux, shared pages count once."""
    forget_proofs()
    started, peak, before = time.perf_counter(), 0, set()
    with psutil.Popen(
        [*WORKTIDY, *args], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as top:
        while top.poll() is None:
            with contextlib.suppress(psutil.Error):
                # For a moment, a process that is just starting shows its parent's memory.
                now = {top, *top.children(recursive=True)}
                sizes, before = [each.memory_full_info() for each in now & before], now
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
            with contextlib.suppress(psutil.TimeoutExpired):
                top.wait(0.1)
    require(top.returncode == 0, f"worktidy {args[0]} to succeed")
    return time.perf_counter() - started, peak / 1e6


class Peer:
    """git-worktrees and git-roost, in an environment of their own."""

    def __init__(self, folder: Path) -> None:
        self._programs = folder / "bin"
        if not (self._programs / "git-roost").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([self._programs / "pip", "install", "--quiet", *_PEERS], check=True)

    def run(self, root: Path, program: str, *args: str, timeout: float | None = None) -> None:
        argv = [str(self._programs / program), "--no-fetch", "--no-forge", *args]
        subprocess.run(argv, cwd=root, check=True, capture_output=True, timeout=timeout)

    def list_below(self, folder: Path) -> list[object]:
        argv = [self._programs / "git-roost", "--root", folder, "--depth", "5", "--json"]
        return json.loads(subprocess.check_output(argv))["trees"]


def isolate() -> tempfile.TemporaryDirectory[str]:
    """Give every process a new home, so that the user's config and caches are neither used nor touched."""
    home = tempfile.TemporaryDirectory(prefix="worktidy-bench-")
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(HOME=home.name, GIT_CONFIG_NOSYSTEM="1")
    Path(home.name, ".gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"
    )
    return home
