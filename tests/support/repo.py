"""Real repositories, and the real command line, for tests."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support import forked
from support.systems import require, require_name

WORKTIDY = [sys.executable, "-m", "worktidy"]
AFRESH = "TEST_STARTS_PYTHON_AFRESH"  # set it to do without `forked`
_STARTS_A_SHELL = re.compile(r"clone|fetch|push|pull|submodule|--exec|filter\.\w+\.(clean|smudge)")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def names(self, key):
        """The branches, and the folder or file names, of one list in the JSON result."""
        return sorted(
            item["branch"] if item["kind"] == "branch" else Path(item["path"]).name for item in self.json[key]
        )


def worktidy(*args, cwd, env=None):
    run = (
        _afresh(args, cwd, env)
        if env or AFRESH in os.environ or not forked.IS_POSSIBLE
        else Run(*forked.run(list(map(str, args)), cwd))
    )
    assert "Traceback" not in run.err, run.err
    return run


def _afresh(args, cwd, env):
    done = subprocess.run(
        [*WORKTIDY, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return Run(done.returncode, done.stdout, done.stderr)


def days_ago(days):
    """An environment that dates commits and reflog entries in the past."""
    date = f"{int(time.time() - days * 86400)} +0000"
    return {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}


@dataclass
class Tree:
    """A checkout: the main one, or a linked worktree."""

    path: Path
    branch: str | None = None

    def git(self, *args, env=None, check=True, input=None):
        words = [str(word) for word in args]
        if words[0] != "stash" and any(_STARTS_A_SHELL.fullmatch(word) for word in words):
            require("sh")
        done = subprocess.run(
            ["git", "-C", str(self.path), *words],
            env={**os.environ, "GIT_EDITOR": "true", **(env or {})},
            input=(input or "").encode(errors="surrogateescape"),  # as text, Windows would add \r
            capture_output=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode(errors="surrogateescape").replace("\r\n", "\n").strip()

    def write(self, name, content="text\n"):
        file = require_name(self.path / name)
        if file.parent.name == "hooks":
            require("sh")
        if file.parent.name == "bin" and str(content).startswith("#!/bin/sh"):
            require("scripts")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def commit(self, files, message="Change", env=None):
        """Commit {name: content}, where None deletes."""
        for name, content in files.items():
            if content is None:
                (self.path / name).unlink()
            else:
                self.write(name, content)
        self.git("add", "--force", "--", *files)
        # In this zone, it cannot be the very commit that a squash of it makes within the same second.
        self.git(
            "commit", "-qm", message, env={"GIT_AUTHOR_DATE": f"{int(time.time())} +0001", **(env or {})}
        )
        return self.git("rev-parse", "HEAD")

    @property
    def entry(self):
        return Path(self.git("rev-parse", "--absolute-git-dir"))


class Repo(Tree):
    @classmethod
    def create(cls, path, *init_options):
        require_name(path).mkdir(parents=True)
        repo = cls(path.resolve())
        repo.git("init", "-q", *init_options)
        repo.commit({"README.md": "shop\n", ".gitignore": "node_modules/\n.env\n"}, "Begin", days_ago(30))
        repo.branch = repo.git("branch", "--show-current")
        return repo

    def worktree(self, name, branch=None, *, phase=None, merged=None, commit=True, at=None, env=None):
        """Add a worktree beside the repository, with one commit. `merged` is "merge" or "squash"."""
        tree = Tree(require_name(at or self.path.parent / name), branch or name)
        self.git("worktree", "add", "-q", "-b", tree.branch, tree.path, env=env)
        if commit:
            tree.commit({f"{name}.txt": f"{name}\n"}, f"Add {name}", env)
        if merged:
            self.land(tree.branch, merged)
        if phase:
            self.register(phase, tree.path, tree.branch)
        return tree

    def land(self, branch, how="squash"):
        if how == "squash":
            self.git("merge", "-q", "--squash", branch)
            self.git("commit", "-qm", f"Squash {branch}")
        else:
            self.git("merge", "-q", "--no-ff", "-m", f"Merge {branch}", branch)
        return self.git("rev-parse", "HEAD")

    @property
    def registry_file(self):
        return self.path / ".ralph/worktree-registry.json"

    @property
    def registry(self):
        return json.loads(self.registry_file.read_text()) if self.registry_file.exists() else {"version": 1}

    def register(self, phase, path, branch):
        """Append an entry as gsd-ralph does."""
        registry = self.registry
        entry = {"worktree_path": str(path), "branch": branch, "created_at": "2026-03-01T09:00:00Z"}
        registry.setdefault(str(phase), []).append(entry)
        self.write(self.registry_file, json.dumps(registry, indent=2) + "\n")

    def complete(self, phase):
        signal = f'{{"phase": {phase}, "completed_at": "2026-03-01T10:00:00Z"}}\n'
        return self.write(f".ralph/merge-signals/phase-{phase}-complete", signal)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def run(self, *args, cwd=None, env=None):
        return worktidy(*args, cwd=cwd or self.path, env=env)

    def items(self):
        run = self.run("status", "--json")
        assert run.code == 0, run.err
        return run.json["items"]

    def item(self, subject):
        """The status of a worktree (a Tree or a Path) or of a branch (a name)."""
        if isinstance(subject, str):
            [found] = [i for i in self.items() if i["kind"] == "branch" and i["branch"] == subject]
        else:
            path = str(getattr(subject, "path", subject))
            [found] = [i for i in self.items() if i["kind"] != "branch" and i["path"] == path]
        return found
