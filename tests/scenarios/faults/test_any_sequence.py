"""Over random edits, commits, cleanups, crashes, gc, expiry and undos, no byte or commit is ever lost."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from support import faults, snapshot, trash
from support.repo import Repo
from worktidy.app import expiry
from worktidy.app.project import Project

NAMES = ("cart", "login")
any_tree = st.sampled_from(NAMES)


class Crash(BaseException):
    """Nothing in the product catches it, so work stops where it stands."""


def crash(step):
    raise Crash


class Sequence(RuleBasedStateMachine):
    def __init__(self, parent, init_options):
        super().__init__()
        self.repo = Repo.create(Path(tempfile.mkdtemp(dir=parent)) / "shop", *init_options)
        self.trees = {name: self.repo.worktree(name) for name in NAMES}
        self.numbers = itertools.count()
        self.removed = {}  # how each worktree in the trash was
        self.commits = {name: [tree.git("rev-parse", "HEAD")] for name, tree in self.trees.items()}
        self.blobs = {}  # what each has staged

    def present(self, name):
        """The worktree, which is restored first if need be."""
        if name in self.removed:
            self.restore(name)
        return self.trees[name]

    def restore(self, name):
        operations = Project.open(self.repo.path).operations()
        [holder] = {
            o.id for o in operations for i in o.items if (i.item.branch, i.state) == (name, "trashed")
        }
        trash.undo_all(self.repo, holder)
        self.note_returns()

    def note_returns(self):
        for name in [name for name in self.removed if self.trees[name].path.exists()]:
            assert snapshot.worktree(self.repo, self.trees[name]) == self.removed.pop(name)

    @rule(
        name=any_tree, file=st.sampled_from(["README.md", "new.txt", ".env"]), content=st.binary(max_size=9)
    )
    def edit(self, name, file, content):
        self.present(name).write(file, content)

    @rule(name=any_tree)
    def stage(self, name):
        tree = self.present(name)
        tree.git("add", tree.write("staged.txt", f"staged {next(self.numbers)}\n"))
        tree.write("staged.txt", "overwritten\n")
        self.blobs[name] = tree.git("rev-parse", ":staged.txt")

    @rule(name=any_tree, then_reset=st.booleans())
    def commit(self, name, then_reset):
        tree = self.present(name)
        self.commits[name].append(tree.commit({"log.txt": f"entry {next(self.numbers)}\n"}))
        if then_reset:
            tree.git("reset", "-q", "--soft", "HEAD~")

    @rule(names=st.sets(any_tree, min_size=1), crash_at=st.one_of(st.none(), st.integers(1, 14)))
    def remove(self, names, crash_at):
        trees = [self.trees[name] for name in sorted(names) if name not in self.removed]
        self.removed |= {tree.branch: snapshot.worktree(self.repo, tree) for tree in trees}
        if trees:
            with contextlib.suppress(Crash), faults.before_step(crash_at or 0, crash):
                trash.remove_all(self.repo, *trees)
        self.after_a_possible_crash()

    @rule(crash_at=st.one_of(st.none(), st.integers(1, 12)))
    def undo(self, crash_at):
        with contextlib.suppress(Crash), faults.before_step(crash_at or 0, crash):
            trash.undo(self.repo)
        self.after_a_possible_crash()

    def after_a_possible_crash(self):
        self.gc()
        Project.open(self.repo.path).recover()
        self.note_returns()

    @rule()
    def gc(self):
        # Git may drop what a live worktree has only in its reflog, but not what is in the trash.
        snapshot.collect_garbage(
            self.repo, expire_reflogs=len(self.removed) == len(NAMES) and self.is_at_rest
        )

    @property
    def is_at_rest(self):
        return not Project.open(self.repo.path).store.pending() and self.repo.branches() == ["main"]

    @rule()
    def expire_what_is_safe(self):
        """Every branch here has unmerged commits, so none may go, and no worktree that holds work."""
        if self.removed:
            trash.age(self.repo, 100)
            expired = expiry.expire(Project.open(self.repo.path)).removed
            assert all(item.kind == "worktree" for item in expired)
            for name, was in [(item.branch, self.removed.pop(item.branch)) for item in expired]:
                self.remake(name, was)

    def remake(self, name, was):
        """What expired must be what a checkout of its branch gives."""
        tree = self.trees[name]
        if name not in self.repo.branches():
            self.restore(name)
        self.repo.git("worktree", "add", "-q", tree.path, name)
        assert snapshot.contents(tree.path) == {file: facts[:2] for file, facts in was["files"].items()}

    @invariant()
    def every_object_exists(self):
        wanted = [*itertools.chain(*self.commits.values()), *self.blobs.values()]
        assert "missing" not in self.repo.git("cat-file", "--batch-check", input="\n".join(wanted) + "\n")

    def teardown(self):
        snapshot.assert_sound(*map(self.present, NAMES))
        assert snapshot.pins(self.repo) == []


def test_nothing_is_ever_out_of_reach(tmp_path, init_options):
    seeded = settings(
        max_examples=5,
        stateful_step_count=14,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Sequence(tmp_path, init_options), settings=seeded)
