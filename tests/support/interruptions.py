"""Each command that changes the trash, and what must hold after it was killed or failed at one step."""

import contextlib
import shutil
import subprocess

from support import faults, snapshot, trash
from worktidy.core.errors import WorktidyError


class Phase:
    """A cleanup with every kind of step, and its undo. Each check leaves all as it was."""

    def __init__(self, repo):
        self.repo, self.trees = repo, trash.finished_phase(repo)
        self.cleanup()
        trash.undo_all(repo)  # the trash's own folders exist from here on
        self.before = self.picture()

    def cleanup(self):
        return trash.cleanup(self.repo, 3)

    def picture(self):
        return snapshot.project(self.repo, *self.trees)

    def assert_undo_restores(self):
        # The object pack must do without the entry, which git prunes if it can.
        snapshot.collect_garbage(self.repo, expire_reflogs=False)
        outcome = trash.undo(self.repo)
        assert (outcome.kept, outcome.failed) == ((), ())
        assert self.picture() == self.before
        snapshot.assert_sound(self.trees[0])

    def kill_cleanup(self, step):
        """Returns whether it came that far."""
        was_killed = faults.died_at(step, self.cleanup)
        self.assert_undo_restores()
        return was_killed

    def kill_undo(self, step):
        self.cleanup()
        was_killed = faults.died_at(step, lambda: trash.undo(self.repo))
        self.assert_undo_restores()
        return was_killed

    def fail_cleanup(self, fault, step):
        """Returns whether it came that far, and whether an item failed."""
        outcome = None
        # Only putting the finished journal in its place can fail the whole command.
        with fault(step) as hit, contextlib.suppress(PermissionError):
            outcome = self.cleanup()
        assert outcome or "/journal/" in hit[0]
        for tree in self.trees if outcome else ():
            if any(item.path == tree.path for item in outcome.removed):
                assert not tree.path.exists()
            else:
                assert snapshot.worktree(self.repo, tree) == self.before[str(tree.path)], hit
        trash.undo(self.repo)
        assert self.picture() == self.before, hit
        return bool(hit), bool(outcome and outcome.failed)

    def fail_undo(self, fault, step):
        operation, outcome = self.cleanup().operation, None
        with fault(step) as hit, contextlib.suppress(PermissionError):
            outcome = trash.undo(self.repo)
        trash.undo(self.repo, operation)
        assert self.picture() == self.before, hit
        return bool(hit), bool(outcome and outcome.failed)


# By name: whether the worktree holds work, what is done to it beforehand, and the command.
FREEING = {
    "slim in place": (True, None, lambda repo, tree: trash.slim(repo, tree)),
    "slim the trash": (True, "trashed", lambda repo, tree: trash.slim(repo)),
    "remove --free": (True, None, lambda repo, tree: trash.remove(repo, tree, free=True)),
    "archive": (True, None, trash.archive),
    "trash empty": (False, "trashed", lambda repo, tree: trash.empty(repo)),
    "expiry": (False, "trashed", lambda repo, tree: trash.expire(repo, trash_days=0)),
    "undo": (True, "packed", lambda repo, tree: trash.undo(repo)),
}


class Freeing:
    """One of `FREEING`. Each check starts from a copy of the same repository."""

    def __init__(self, repo, name):
        has_work, stage, command = FREEING[name]
        self.repo, self.top = repo, repo.path.parent / "trees"
        self.tree = tree = trash.with_build(repo.worktree("cart", at=self.top / "cart"), 300_000)
        tree.write("target/by-hand.log", "by hand\n")
        if has_work:
            trash.add_work(tree)
            if name == "archive":
                tree.git("switch", "-q", "--detach")
                tree.git("commit", "-qm", "Detached")
        else:
            repo.land("cart")
        self.may_go, self.before = not has_work, self.picture()
        if stage:
            trash.take_to(stage, repo, tree)
        self.run = lambda: command(repo, tree)
        self.saved = repo.path.parent / "saved"
        self.saved.mkdir()
        subprocess.run(["cp", "-a", repo.path, self.top, self.saved], check=True)
        self.run()  # it fills the proof cache, which takes steps that later runs lack
        self.reset()
        self.steps = faults.steps_of(self.run)

    def picture(self):
        tree = self.tree
        files = snapshot.contents(tree.path, skip=[tree.path / "target/debug"])
        return files, snapshot.contents(tree.entry), snapshot.branch(self.repo, "cart"), self.repo.branches()

    def reset(self):
        for folder in (self.repo.path, self.top):
            shutil.rmtree(folder)
        subprocess.run(["cp", "-a", *self.saved.iterdir(), self.top.parent], check=True)

    def number_of(self, text):
        return next(number for number, step in enumerate(self.steps, 1) if text in step)

    def kill(self, number, *, then_slim=False):
        self.reset()
        assert faults.died_at(number, self.run)
        if number > self.number_of("/pending/"):
            assert any("interrupted" in message for message in trash.problems(self.repo))
        if then_slim:
            assert not trash.slim(self.repo).failed
            assert not trash.problems(self.repo)
            assert not [
                name for name in trash.stored(self.repo) if not name.endswith((".tar.gz", "-objects"))
            ]
        self.assert_undo_restores()

    def fail(self, fault, number):
        self.reset()
        with fault(number), contextlib.suppress(OSError, WorktidyError, AssertionError):
            self.run()
        self.assert_undo_restores()

    def assert_undo_restores(self):
        repo, tree = self.repo, self.tree
        snapshot.collect_garbage(repo, expire_reflogs=False)
        outcome = trash.undo(repo)
        if self.may_go and not tree.path.exists():
            assert trash.states(repo)["worktree cart"] == "deleted"
            assert trash.get(repo, tree, "target/by-hand.log") == b"by hand\n"
        else:
            assert (outcome.kept, outcome.failed) == ((), ())
            assert self.picture() == self.before
        assert not trash.problems(repo)
        assert not trash.expire(repo, 91).failed
        assert trash.stored(repo) == []
