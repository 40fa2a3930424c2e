"""Real repositories, and the real command line, for tests."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from support import forked
from support.systems import require, require_name

WORKTIDY = [sys.executable, "-m", "worktidy"]
AFRESH = forked.AFRESH
PATIENCE = 600  # seconds
_GIT_SETTINGS = ("GIT_CONFIG", "GIT_DEFAULT", "GIT_TEMPLATE", "GIT_TEST")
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


class Running:
    """A command that has been started. What it prints goes to files, so that it never waits for a reader."""

    def __init__(self, command, cwd, env=None, stdin=None):
        self._out, self._err = (tempfile.TemporaryFile("a+") for _ in range(2))  # noqa: SIM115
        with open(os.devnull) as nothing:
            self.process = forked.start(command, cwd, (stdin or nothing, self._out, self._err), env)

    def errors_so_far(self):
        return os.pread(self._err.fileno(), 2**20, 0)

    def finish(self):
        with self._out, self._err:
            try:
                code = self.process.wait(PATIENCE)
            finally:
                self.process.kill()
            self._out.seek(0)
            self._err.seek(0)
            run = Run(code, self._out.read(), self._err.read())
        assert "Traceback" not in run.err, run.err
        return run


def worktidy(*args, cwd, env=None):
    return Running([*WORKTIDY, *args], cwd, env).finish()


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
            env={**os.environ, "GIT_EDITOR": "true", "LANG": "C", **(env or {})},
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
        return self.commit_staged(message, {"GIT_AUTHOR_DATE": f"{int(time.time())} +0001", **(env or {})})

    def commit_staged(self, message, env=None):
        said = self.git("-c", "core.abbrev=no", "commit", "-m", message, env=env)
        return re.search(r"(?m)^\[.*? ([0-9a-f]{40,})\] ", said)[1]

    @property
    def entry(self):
        return Path(self.git("rev-parse", "--absolute-git-dir"))


class Repo(Tree):
    templates: ClassVar[Path]  # a folder that lasts for the session

    @classmethod
    def create(cls, path, *init_options):
        """A repository with one commit. Without options, it is a copy of one made under this git config."""
        require_name(path).mkdir(parents=True)
        if init_options:
            return cls._begin(path.resolve(), *init_options)
        settings = [value for name, value in os.environ.items() if name.startswith(_GIT_SETTINGS)]
        template = cls._template((Path.home() / ".gitconfig").read_bytes(), *settings)
        shutil.copytree(template.path, path, copy_function=shutil.copy, dirs_exist_ok=True)
        return cls(path.resolve(), template.branch)

    @classmethod
    @functools.cache
    def _template(cls, *settings):
        return cls._begin(Path(tempfile.mkdtemp(dir=cls.templates)))

    @classmethod
    def _begin(cls, path, *init_options):
        repo = cls(path)
        repo.git("init", "-q", *init_options)
        for sample in path.glob(".git/hooks/*.sample"):
            sample.unlink()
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
            return self.commit_staged(f"Squash {branch}")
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
