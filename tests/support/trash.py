"""Cleanups and undos without the cost of a process each, and things to clean."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from support.kinds import PROGRAM, next_tick
from worktidy.app import expiry
from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.cleanup import Archive, CleanUp, Remove, scope_from_options
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Answer, Proposal
from worktidy.app.project import Context, Project
from worktidy.core.model import Control
from worktidy.core.results import Result


def project(repo, settings=None):
    """Open the repository as an editor with these settings would."""
    return Project.open(repo.path, Context(editor_settings=lambda _: settings or {}))


def perform(repo, request, settings=None, *, meanwhile=None, control=None):
    """Take a request to its result, saying yes. `meanwhile` is called while the question is open."""
    stage = request.begin(project(repo, settings))
    while not isinstance(stage, Result):
        if isinstance(stage, Proposal):
            if meanwhile:
                meanwhile()
            stage = stage.accept(Answer())
        stage = stage.run(control or Control())
    return stage


def names_of(subjects):
    return [str(getattr(each, "path", each)) for each in subjects]


def remove(repo, *subjects, force=True, **options):
    """Remove worktrees (each a Tree or a Path) and branches (each a name)."""
    return perform(repo, Remove(names_of(subjects), repo.path, force=force, **options))


def remove_all(repo, *subjects, **options):
    outcome = remove(repo, *subjects, **options)
    assert outcome.removed and not outcome.kept and not outcome.failed, outcome
    return outcome.operation


def archive(repo, *subjects):
    outcome = perform(repo, Archive(names_of(subjects), repo.path))
    assert outcome.removed and not outcome.kept and not outcome.failed, outcome
    return outcome.operation


STAGES = ("trashed", "packed", "archived")


def take_to(stage, repo, tree):
    """Returns the operation. Only what holds no work can be "deleted"."""
    if stage == "archived":
        return archive(repo, tree)
    operation = remove_all(repo, tree, free=stage == "packed")
    if stage == "deleted":
        assert not empty(repo, operation).kept
    return operation


def expire(repo, days=0, **settings):
    """Let that many days pass first."""
    if days:
        age(repo, days)
    return expiry.expire(project(repo, settings))


def problems(repo):
    return [problem.message for problem in Project.open(repo.path).status().problems]


def cleanup(repo, phase, force=True):
    return perform(repo, CleanUp(scope_from_options(phase=str(phase)), force=force))


def empty(repo, operation=None, force=False, **options):
    return perform(repo, EmptyTrash(operation, force=force), **options)


def slim(repo, *subjects, **options):
    return perform(repo, Slim(names_of(subjects) or None, repo.path), **options)


def get(repo, subject, name):
    return b"".join(perform(repo, GetTrashed(*names_of([subject]), name, repo.path)).pieces)


def show(repo, subject):
    """The kind of each file that is kept of it."""
    return {
        file.name: file.kind for file in perform(repo, ShowTrashed(*names_of([subject]), repo.path)).files
    }


def operations(repo):
    return perform(repo, ListTrash()).operations


def undo(repo, operation=None, only=(), dry_run=False):
    return perform(repo, Undo(operation, names_of(only), repo.path, dry_run=dry_run))


def undo_all(repo, operation=None, only=()):
    outcome = undo(repo, operation, only)
    assert (outcome.restored or outcome.dropped) and not outcome.kept and not outcome.failed, outcome
    return outcome


def names(items):
    return sorted(f"{item.kind} {item.name}" for item in items)


def states(repo):
    """The state of each item that was ever removed. The newest operation counts."""
    members = (each for operation in reversed(operations(repo)) for each in operation.items)
    return {f"{each.item.kind} {each.item.branch or each.item.name}": each.state for each in members}


def folder(repo):
    return Path(repo.git("rev-parse", "--path-format=absolute", "--git-common-dir")) / "worktidy"


def stored(repo):
    """The names of all that the trash holds, but for journals and locks."""
    found = (
        path.name
        for pattern in ("files/*", "node_modules/*", "*-work", "packs/*", "entry-*")
        for path in folder(repo).glob(pattern)
    )
    return sorted(found)


def trashed_tree(repo):
    """Where the one trashed worktree is."""
    [tree] = [pointer.parent for pointer in folder(repo).glob("*/*/.git")]
    return tree


def age(repo, days):
    """Date every operation so far that many days earlier."""
    for file in folder(repo).glob("journal/*.json"):
        journal = json.loads(file.read_bytes())
        file.write_bytes(journal_text(journal | {"time": journal["time"] - days * 86400}).encode())


def journal_text(journal):
    """A journal as it is stored, with a right checksum if it had one."""
    if "sha256" not in journal:
        return json.dumps(journal)
    start = json.dumps({key: value for key, value in journal.items() if key != "sha256"})[:-1]
    return f'{start}, "sha256": "{hashlib.sha256(start.encode()).hexdigest()}"}}\n'


def with_modules(tree, size=1_000_000):
    """A node_modules as npm leaves it: its record is written last."""
    tree.write("node_modules/left-pad/package.json", '{"name": "left-pad"}')
    tree.write("node_modules/left-pad/index.js", os.urandom(size))
    next_tick(tree.write("node_modules/.package-lock.json", '{"packages": {"node_modules/left-pad": {}}}'))
    return tree


def with_build(tree, size=1_000_000):
    """A target/ as cargo leaves it, with a large file that can be made again."""
    tree.write("target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    tree.write("target/.gitignore", "*\n")
    tree.write("target/.rustc_info.json", "{}")
    tree.write("target/debug/app", PROGRAM + os.urandom(size))
    return tree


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
    places = filter(os.path.isdir, ("/dev/shm", tempfile.gettempdir()))
    others = [place for place in places if os.stat(place).st_dev != os.stat(near).st_dev]
    if not others:
        pytest.skip("there is no second file system")
    top = Path(tempfile.mkdtemp(dir=others[0])).resolve()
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
