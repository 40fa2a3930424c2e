"""Pieces of a repository in which agent tools have been at work, and the items that each piece makes."""

import os
import shutil
import time
from pathlib import Path

from lsp.records import ralph_cycle
from support import pilot
from support.files import settled
from support.orc import Orc
from support.repo import Repo, days_ago

LOGIN = {"worktree login", "branch phase-3/login"}
SEARCH = {"worktree search", "branch phase-3/search"}
SIGNAL = {"state phase-3-complete"}
CART = {"worktree cart", "branch phase-4/cart"}
STALE_ENTRY = {"entry of 2"}
COMPLETED_TASK = {"worktree orc-TASK-001", "branch orc/TASK-001"}
FAILED_TASK = {"worktree orc-TASK-002", "branch orc/TASK-002"}
CYCLE = {"state state.json", "state implementation_plan.json", "state injections.json"}
MEMORY = {"state MEMORY.md"}
SPIKE = {"worktree spike", "branch spike"}
OWNED_AND_SAFE = LOGIN | STALE_ENTRY | COMPLETED_TASK


def complete_phase(repo):
    """Both of phase 3's worktrees are merged, but `search` holds notes."""
    repo.worktree("login", "phase-3/login", phase=3, merged="squash")
    repo.worktree("search", "phase-3/search", phase=3, merged="merge").write("notes.md", "only here\n")
    repo.complete(3)


def running_phase(repo):
    return repo.worktree("cart", "phase-4/cart", phase=4)


def conflicting_phase(repo):
    running_phase(repo)
    repo.commit({"cart.txt": "another cart\n"})


def stale_entry(repo):
    repo.register(2, "__MAIN_WORKTREE__", "phase-2/gone")


def damaged_registry(repo):
    repo.registry_file.write_text(repo.registry_file.read_text().removesuffix("}\n"))
    settled(repo.registry_file)


def tasks(repo):
    orc = Orc(repo, Path.home(), "yaml")
    orc.task("TASK-001", "completed")
    orc.task("TASK-002", "failed")


def complete_cycle(repo):
    ralph_cycle(repo, complete=True)


def pending_plan(repo):
    pilot.plan(repo, "add_wishlist")


def unowned(repo):
    return repo.worktree("spike", merged="squash")


def installed_packages(repo):
    """`web` is merged, and has a node_modules as npm leaves it, untouched for a month."""
    package = '{"name": "left-pad", "version": "1.3.0"}\n'
    lock = '{"lockfileVersion": 3, "packages": {"node_modules/left-pad": {"version": "1.3.0"}}}\n'
    repo.commit({"package.json": '{"dependencies": {"left-pad": "1.3.0"}}\n', "package-lock.json": lock})
    tree = repo.worktree("web", "phase-1/web", phase=1, merged="squash")
    repo.complete(1)
    tree.write("node_modules/left-pad/package.json", package)
    tree.write("node_modules/left-pad/index.js", "// padding\n" * 30_000)
    tree.write("node_modules/.package-lock.json", lock)
    backdate(tree.path / "node_modules", 30)
    return tree


def agent_worktree(repo, name, merged="squash"):
    """Add a Claude Code worktree whose commit is nine days old."""
    place = repo.path / ".claude/worktrees" / name
    return repo.worktree(name, f"worktree-{name}", at=place, merged=merged, env=days_ago(9))


def with_old_notes(repo):
    """Add the merged worktree `vat`, with notes that nobody has touched for nine days."""
    tree = agent_worktree(repo, "vat")
    tree.write("notes.md", "only here\n")
    for folder in (tree.path, tree.entry):
        backdate(folder, 9)
    return tree


def stray(place):
    """Make a worktree with notes at this place, and delete its repository."""
    gone = Repo.create(Path.home() / "gone")
    tree = gone.worktree(place.name, at=place)
    tree.write("notes.md", "only here\n")
    shutil.rmtree(gone.path)
    return tree.path.resolve()


def everything(repo):
    for piece in (complete_phase, running_phase, stale_entry, tasks, complete_cycle, pending_plan, unowned):
        piece(repo)
    return repo


def backdate(folder, days):
    then = time.time() - days * 86400
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (then, then))


def user_settings(text):
    file = Path.home() / ".config/worktidy/config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return settled(file)
