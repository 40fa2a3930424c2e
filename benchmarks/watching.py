"""How soon a visible view shows a deep edit, and what the watching costs."""

import os
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import psutil
import repos
from client import Client
from measure import require

from worktidy.app.project import Project

_IDLE_SECONDS = 20


class View(Client):
    def __init__(self, root: Path) -> None:
        self._changed = threading.Condition()
        self._verdicts: dict[str, str] = {}
        super().__init__(root, dict(os.environ))

    def request(self, method: str, params: Any) -> Future[Any]:
        more = {"initializationOptions": {"customMessages": True}}
        return super().request(method, params | more if method == "initialize" else params)

    def show(self) -> None:
        self._send({"method": "worktidy/wantSizes", "params": {"wanted": True}})

    def seconds_until(self, tree: Path, verdict: str) -> float:
        started = time.perf_counter()
        with self._changed:
            require(self._changed.wait_for(lambda: self._verdicts.get(str(tree)) == verdict, 120), verdict)
        return time.perf_counter() - started

    def _receive(self, message: dict[str, Any]) -> None:
        if message.get("method") != "worktidy/inventory":
            return super()._receive(message)
        rows = (row for each in message["params"]["repositories"] for row in each["rows"])
        with self._changed:
            self._verdicts = {row["path"]: row["verdict"] for row in rows}
            self._changed.notify_all()
        return None


def deep_edits(folder: Path, peer: object) -> None:
    root, worktrees = repos.fleet(folder, 30)
    *trees, last = worktrees
    view = View(root)
    view.seconds_until(last, "safe")

    def edit(tree: Path) -> float:
        (tree / "src/part77/file3870.py").write_text("edited\n")
        return view.seconds_until(tree, "has-work")

    view.show()
    print(f"  an edit as the view opens shows after {edit(last):.1f} s; target: under 5")
    print(f"  the slowest of 9 later edits: {max(map(edit, trees[:9])):.1f} s; target: under 5")
    time.sleep(_IDLE_SECONDS)  # the sizes are measured first
    process = psutil.Process(view.process.pid)
    before = sum(process.cpu_times()[:4])
    time.sleep(_IDLE_SECONDS)
    print(f"  idle and visible: {(sum(process.cpu_times()[:4]) - before) / _IDLE_SECONDS:.2%} of a core")
    view.close()

    project = Project.open(root)
    project.refresh()
    before = sum(os.times()[:4])
    project.refresh(worktrees)
    print(f"  without inotify, each reading of all takes {sum(os.times()[:4]) - before:.2f} s of a core")
