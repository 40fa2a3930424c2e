"""Helpers for tests of verdicts and merge proofs."""

import os
import subprocess
import sys
import time

from support.repo import Repo, Tree
from support.trash import perform
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.project import Project
from worktidy.core.selection import AllOwned
from worktidy.present import json_output


def cases(table):
    """A decorator that adds a function to a table, with what is expected of it."""

    def expecting(*expected):
        def add(function):
            table[function.__name__] = (function, *expected)
            return function

        return add

    return expecting


def finished(repo, name="done", **options):
    """A worktree that a cleanup would take: merged, and of a complete phase."""
    repo.complete(1)
    return repo.worktree(name, **{"phase": 1, "merged": "merge", **options})


def clean_up(repo, *flags, **options):
    run = repo.run("cleanup", "--yes", "--json", *flags, **options)
    assert run.code in (0, 3), run.err + run.out
    return run


def scan(repo):
    """The items of `status --json`, without the cost of starting Python: for long tables."""
    return json_output.result_to_json(Project.open(repo.path).status())["items"]


def sweep(repo):
    """The result of `cleanup --yes --json`, likewise."""
    return json_output.result_to_json(perform(repo, CleanUp(AllOwned())))


def find(items, subject):
    """The item of a worktree (a Tree or a Path) or of a branch (a name)."""
    if isinstance(subject, str):
        found = [i for i in items if i["kind"] == "branch" and i["branch"] == subject]
    else:
        path = str(getattr(subject, "path", subject))
        found = [i for i in items if i["kind"] in ("worktree", "folder") and i["path"] == path]
    assert len(found) == 1, f"{subject} is not among {[(i['name'], i['reasons']) for i in items]}"
    return found[0]


def reasons(item):
    return {reason["code"]: reason["message"] for reason in item["reasons"]}


def verdict(item):
    """With the code of the first reason."""
    return item["verdict"], item["reasons"][0]["code"]


def backdate(path, days):
    moment = time.time() - days * 86400
    os.utime(path, (moment, moment), follow_symlinks=os.utime not in os.supports_follow_symlinks)


def backdate_files(folder, days):
    for path in (folder, *folder.rglob("*")):
        backdate(path, days)


def dead_pid():
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        return process.pid


def exclude(repo, *patterns):
    repo.write(".git/info/exclude", "".join(f"{pattern}\n" for pattern in patterns))


def user_settings(home, text):
    return Tree(home).write(".config/worktidy/config.toml", text)


def add_submodule(repo):
    object_format = repo.git("rev-parse", "--show-object-format")
    library = Repo.create(repo.path.parent / "library", f"--object-format={object_format}")
    repo.git("submodule", "add", "-q", library.path, "lib")
    repo.git("commit", "-qm", "Add the library")


def check_out_submodule(tree):
    tree.git("submodule", "update", "-q", "--init")
    return Tree(tree.path / "lib")


def clone(repo, name, *options):
    path = repo.path.parent / name
    repo.git("clone", "-q", *options, repo.path.as_uri(), path)
    return Repo(path, "main")


def text(**edits):
    """Twenty numbered lines. `l5="x"` replaces the fifth, and None drops it."""
    rows = (edits.get(f"l{number}", f"line {number}") for number in range(1, 21))
    return "".join(f"{row}\n" for row in rows if row is not None)
