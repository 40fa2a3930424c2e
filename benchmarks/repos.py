"""Generates the repositories that the benchmark measures. The same arguments give the same history."""

import json
import os
import random
import re
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_START = 1_700_000_000


def git(folder: Path, *args: object, input: str = "", env: dict[str, str] | None = None) -> str:
    argv = ["git", "-C", str(folder), *map(str, args)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        argv, input=input, env=environment, check=True, capture_output=True, text=True
    ).stdout


class History:
    """A script for `git fast-import`."""

    def __init__(self) -> None:
        self._script: list[str] = []
        self._marks = 0

    def commit(self, branch: str, files: dict[str, str], parent: int | None = None) -> int:
        self._marks += 1
        message = f"Change {self._marks}"
        self._script += [
            f"commit refs/heads/{branch}\nmark :{self._marks}\n",
            f"committer Bench <bench@example.invalid> {_START + 60 * self._marks} +0000\n",
            f"data {len(message)}\n{message}\n" + (f"from :{parent}\n" if parent else ""),
            *(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items()),
        ]
        return self._marks

    def write(self, root: Path) -> Path:
        root.mkdir(parents=True)
        git(root, "init", "--quiet", "--initial-branch=main")
        git(
            root,
            "fast-import",
            "--quiet",
            input="".join(self._script),
            env={"GIT_COMMITTER_DATE": f"{_START} +0000"},
        )
        git(root, "reset", "--quiet", "--hard")
        # The peer finds the target through a remote. Nothing is ever fetched from it.
        git(root, "remote", "add", "origin", root)
        git(root, "update-ref", "refs/remotes/origin/main", "main")
        git(root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
        return root


def _source(seed: object, lines: int = 20) -> str:
    return "".join(f"value_{line} = '{seed} {line}'\n" for line in range(lines))


def fleet(
    folder: Path, count: int, *, refreshed: bool = True, scale: float = 1
) -> tuple[Path, dict[Path, str]]:
    """Phase 3: squash-merged worktrees of 5,000 files, a third of them with 3,000 more in node_modules.

    `scale` multiplies both numbers.
    """
    tracked, packages = round(5000 * scale), round(150 * scale)
    history = History()
    files = {f"src/part{number // 50}/file{number}.py": _source(number) for number in range(tracked - 1)}
    base = history.commit("main", {**files, ".gitignore": "node_modules/\n.ralph/\n"})
    worktrees = {folder / f"shop-p3-{n:03}": f"phase/3/plan-{n:03}" for n in range(count)}
    for name, branch in zip(files, worktrees.values(), strict=False):
        history.commit(branch, {name: _source(branch)}, base)
        history.commit("main", {name: _source(branch)})
    root = history.write(folder / "shop")
    for path, branch in worktrees.items():
        git(root, "worktree", "add", "--quiet", "--no-checkout", path, branch)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda path: git(path, "reset", "--quiet", "--hard"), worktrees))
    for path in list(worktrees)[::3]:
        for package in range(packages):
            (path / f"node_modules/package{package}").mkdir(parents=True)
            for number in range(20):
                (path / f"node_modules/package{package}/file{number}.js").write_text("export {};\n")
        installed = {f"node_modules/package{package}": {} for package in range(packages)}
        (path / "node_modules/.package-lock.json").write_text(json.dumps({"packages": installed}))
    entries = [{"worktree_path": str(path), "branch": branch} for path, branch in worktrees.items()]
    _complete_phase(root, entries)
    if refreshed:
        time.sleep(1.1)  # git distrusts a file from the same second as the index
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda path: git(path, "status"), worktrees))
    return root, worktrees


def machine(folder: Path, count: int, *, all_merged: bool = False) -> None:
    """Repositories of 300 files, each with four squash-merged Claude Code worktrees.

    Unless `all_merged`, the third has been edited since, and the fourth was never merged.
    """

    def make(number: int) -> None:
        history = History()
        files = {f"src/part{n // 20}/file{n}.py": _source((number, n)) for n in range(299)}
        base = history.commit("main", {**files, ".gitignore": ".claude/\n"})
        for task, name in enumerate(list(files)[:4]):
            history.commit(f"worktree-task{task}", {name: _source(task)}, base)
            if task < 3 or all_merged:
                history.commit("main", {name: _source(task)})
        root = history.write(folder / f"project{number:03}")
        for task in range(4):
            git(root, "worktree", "add", "--quiet", f".claude/worktrees/task{task}", f"worktree-task{task}")
        if not all_merged:
            (root / ".claude/worktrees/task2/notes.md").write_text("notes\n")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(make, range(count)))
        time.sleep(1.1)
        checkouts = [*folder.iterdir(), *folder.glob("*/.claude/worktrees/*")]
        list(pool.map(lambda path: git(path, "status"), checkouts))


def transcripts(worktrees: Iterable[Path], count: int, *, large: int = 0) -> None:
    """Claude Code's, in the home folder. The newest of the first `large` worktrees has 100 MB."""
    worktrees = list(worktrees)
    for number in range(count):
        path = worktrees[number % len(worktrees)]
        folder = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(path))
        folder.mkdir(parents=True, exist_ok=True)
        turn = json.dumps({"type": "user", "cwd": str(path), "message": {"content": "Go on. " * 140}}) + "\n"
        turns = 100_000 if count - number <= large else 20
        title = json.dumps({"type": "ai-title", "aiTitle": f"Session {number}"})
        (folder / f"{number:08x}.jsonl").write_text(f"{turn * turns}{title}\n")


def finished_phase(folder: Path, branches: int, *, registered: bool) -> Path:
    """Merged branches of phase 3, with upstreams, whose worktrees are long gone."""
    history = History()
    history.commit("main", {".gitignore": ".ralph/\n"})
    root = history.write(folder / "shop")
    names = [f"phase/3/plan-{number:04}" for number in range(branches)]
    git(root, "update-ref", "--stdin", input="".join(f"create refs/heads/{name} main\n" for name in names))
    with (root / ".git/config").open("a") as config:
        config.writelines(
            f'[branch "{name}"]\nremote = origin\nmerge = refs/heads/{name}\n' for name in names
        )
    entries = [{"worktree_path": str(folder / name[-9:]), "branch": name} for name in names if registered]
    _complete_phase(root, entries)
    return root


def one_worktree(folder: Path, ignored: str) -> tuple[Path, Path]:
    history = History()
    history.commit("main", {".gitignore": f"{ignored}\n", "pyproject.toml": ""})
    root = history.write(folder / "shop")
    git(root, "worktree", "add", "--quiet", folder / "task")
    return root, folder / "task"


def _complete_phase(root: Path, entries: list[dict[str, str]]) -> None:
    (root / ".ralph/merge-signals").mkdir(parents=True)
    (root / ".ralph/merge-signals/phase-3-complete").write_text('{"phase": 3}\n')
    (root / ".ralph/worktree-registry.json").write_text(json.dumps({"version": 1, "3": entries}, indent=2))


def loose_branches(folder: Path, count: int, commits: int, *, conflicting: bool = False) -> Path:
    """Branches of two commits, spread over the history. Every other one is squash-merged.

    With `conflicting`, each rewrites a line of one of 20 files that the target keeps rewriting.
    """
    chance = random.Random(1)
    history = History()
    files = {f"src/part{number // 20}/file{number}.py": _source(number) for number in range(200)}
    busy = list(files)[:20] if conflicting else list(files)
    head = history.commit("main", files)

    def edit(name: str, line: int, text: str) -> dict[str, str]:
        rows = files[name].splitlines(keepends=True)
        return {name: "".join([*rows[:line], f"{text}\n", *rows[line + 1 :]])}

    for number in range(commits - count // 2):
        change = edit(chance.choice(busy), chance.randrange(20), f"edited = {number}")
        files |= change
        head = history.commit("main", change)
        branch, is_due = divmod(number, (commits - count // 2) // count)
        if is_due == 0 and branch < count:
            own = f"features/group{branch // 50}/feature{branch}.py"
            first = {own: _source(own)}
            second = {own: _source(own, 25)}
            if conflicting:
                second |= edit(chance.choice(busy), chance.randrange(20), f"feature = {branch}")
            history.commit(f"topic/{branch}", second, history.commit(f"topic/{branch}", first, head))
            if branch % 2 == 0:
                files |= second
                head = history.commit("main", second)
    return history.write(folder / "shop")
