"""Cleanups and undos without the cost of a process each, and things to clean."""

import contextlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from worktidy.core.model import Selection
from worktidy.service.project import Project


def remove(repo, *subjects, force=True, **options):
    """Remove worktrees (each a Tree or a Path) and branches (each a name)."""
    project = Project.open(repo.path)
    ids = project.resolve([str(getattr(each, "path", each)) for each in subjects], repo.path)
    return project.apply(project.plan(Selection(ids=ids, force=force, **options)), "remove")


def remove_all(repo, *subjects, **options):
    outcome = remove(repo, *subjects, **options)
    assert outcome.removed and not outcome.kept and not outcome.failed, outcome
    return outcome.operation


def cleanup(repo, phase, force=True):
    project = Project.open(repo.path)
    return project.apply(project.plan(Selection(phase=str(phase), force=force)), "cleanup")


def undo(repo, operation=None):
    return Project.open(repo.path).undo(operation)


def undo_all(repo, operation=None):
    outcome = undo(repo, operation)
    assert outcome.restored and not outcome.kept and not outcome.failed, outcome
    return outcome


def names(items):
    return sorted(f"{item.kind} {item.name}" for item in items)


def states(repo):
    """The state of each item that was ever removed. The newest operation counts."""
    operations = reversed(Project.open(repo.path).operations())
    return {f"{item.kind} {item.branch or item.name}": state for o in operations for item, state in o.items}


def folder(repo):
    return Path(repo.git("rev-parse", "--path-format=absolute", "--git-common-dir")) / "worktidy"


def trashed_tree(repo):
    """Where the one trashed worktree is."""
    [tree] = [path for path in (folder(repo) / "files").iterdir() if (path / ".git").exists()]
    return tree


def age(repo, days):
    """Date every operation so far that many days earlier."""
    for file in (folder(repo) / "journal").iterdir():
        journal = json.loads(file.read_bytes())
        file.write_text(json.dumps(journal | {"time": journal["time"] - days * 86400}))


def add_work(tree):
    """Leave one of each common kind of work: a commit reset away, and staged, edited and new files."""
    name = tree.path.name
    tree.commit({"dropped.txt": f"dropped in {name}\n"}, "Try something")
    tree.git("reset", "-q", "--hard", "HEAD~")
    tree.write("README.md", f"staged in {name}\n")
    tree.git("add", "README.md")
    tree.write("README.md", f"edited in {name}\n")
    tree.write("notes.md", f"notes of {name}\n")
    tree.write(".env", f"SECRET={name}\n").chmod(0o600)
    return tree


def finished_phase(repo):
    """Phase 3, with something for each kind of step: two worktrees, branch config, signals, entries."""
    trees = [add_work(repo.worktree("cart", phase=3)), repo.worktree("login", phase=3, merged="squash")]
    repo.git("config", "branch.cart.description", "The cart")
    repo.register(4, "__MAIN_WORKTREE__", "later")
    repo.complete(3)
    return trees


@contextlib.contextmanager
def other_file_system(near):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == os.stat(near).st_dev:
        pytest.skip("there is no second file system at /dev/shm")
    top = Path(tempfile.mkdtemp(dir="/dev/shm")).resolve()
    try:
        yield top
    finally:
        shutil.rmtree(top)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def backdate(file):
    """A damaged record that was written just now is given time to settle. This one needs none."""
    os.utime(file, (time.time() - 60,) * 2)
