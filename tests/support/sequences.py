"""Random sequences of work, cleanups, crashes and passing time, checked against a model of what must last.

Without `trash empty --force`, each file made by hand is in place or can be read from the trash, until it has
been held as incidental for 90 days. Work can be restored, or read from the trash, for ever.
"""

import itertools
import os
import random
from collections import Counter
from dataclasses import dataclass, field

from support import faults, snapshot, trash
from support.repo import Tree
from worktidy.app.commands.browse_trash import GetTrashed
from worktidy.app.project import Project
from worktidy.core.errors import BadInput

WORK_PLACES = ("src/{}.py", "src/app/build/{}.py", "target/deploy/{}-keypair.json", "library/{}.c")
OTHER_PLACES = ("target/debug/{}.d", "node_modules/left-pad/{}.log", "{}.log", "library/{}.log", ".git/{}")
HIDDEN_WORK = "node_modules/left-pad/lib/{}-keypair.json"  # too deep for a scan, so its worktree seems safe
IN_OUTPUT = "target/{}.bin"  # work too, which `slim` moves to the trash
PLAIN = ("edit", "hide_work", "stage", "commit", "merge", "gc")
CHANGING = ("remove", "remove_free", "archive", "slim", "undo", "undo_only", "trash_empty", "expiry")
EVERYTHING = {
    *PLAIN,
    *CHANGING,
    *(f"crash in {name}" for name in CHANGING),
    *WORK_PLACES,
    HIDDEN_WORK,
    IN_OUTPUT,
    *OTHER_PLACES,
    "read from the trash",
    "read after its deletion",
    "gone after 90 days",
    "work restored",
}


@dataclass
class Planted:
    content: bytes
    is_work: bool
    returns: bool  # with the undo of its worktree; other work is read from the trash
    left_on: int | None = None  # the day since which it has not been in place


@dataclass
class Subject:
    tree: Tree
    files: dict[str, Planted] = field(default_factory=dict)
    objects: set[str] = field(default_factory=set)  # staged blobs
    unmerged: str | None = None

    @property
    def is_present(self):
        return (self.tree.path / ".git").exists()

    @property
    def has_work(self):
        return bool(self.unmerged) or any(file.is_work for file in self.files.values())

    def place(self, name):
        if name.startswith(".git/"):
            return self.tree.path.parent / "shop/.git/worktrees" / self.tree.path.name / name[5:]
        return self.tree.path / name


class Sequence:
    def __init__(self, repo, seed):
        self.repo, self.chance, self.project = repo, random.Random(seed), Project.open(repo.path)
        self.subjects, self.numbers, self.day, self.reached = [], itertools.count(), 0, Counter()
        repo.commit({".gitignore": "build/\ntarget/\nnode_modules/\n*.log\n"})
        repo.git("clone", "-q", repo.path, repo.path.parent / "library")
        repo.git("submodule", "add", "-q", repo.path.parent / "library", "library")
        repo.git("commit", "-qm", "Add a library")
        self.work_places, self.other_places = self._dealt(WORK_PLACES), self._dealt(OTHER_PLACES)

    def run(self, rounds):
        """Each round has every kind of step, in a new order. Returns what it reached."""
        for _ in range(rounds):
            deck = [*((name, 0) for name in (*PLAIN, "edit", *CHANGING)), *((name, 50) for name in CHANGING)]
            self.chance.shuffle(deck)
            while deck:
                name, bound = deck.pop()
                print(f"day {self.day}: {name}")
                if name in PLAIN:
                    getattr(self, name)()
                elif not self._change(name, bound):
                    deck.append((name, bound // 3 + 1))
                self.reached[name] += 1
        self._end()
        return set(self.reached)

    def _change(self, name, bound):
        """With a `bound` it crashes at a step up to that. Returns False if it was done too soon for that."""
        command, has_crashed = getattr(self, name)(), False
        if not bound:
            assert not command().failed
        elif has_crashed := faults.died_at(self.chance.randint(1, bound), command):
            self.reached[f"crash in {name}"] += 1
            self.gc()
            self.project.recover()
        self.check()
        return has_crashed or not bound

    def check(self):
        for subject in self.subjects:
            for name, file in list(subject.files.items()):
                place = subject.place(name)
                if place.exists():
                    assert place.read_bytes() == file.content
                    self.reached["work restored"] += file.is_work and file.left_on is not None
                    file.left_on = None
                    continue
                file.left_on = self.day if file.left_on is None else file.left_on
                try:
                    found = GetTrashed(str(subject.tree.path), name, self.repo.path).begin(self.project)
                except BadInput as error:
                    assert not file.is_work and self.day - file.left_on >= 90, f"{place} is lost: {error}"
                    del subject.files[name]
                    self.reached["gone after 90 days"] += 1
                else:
                    assert b"".join(found.pieces) == file.content
                    self.reached["read from the trash"] += 1
        states = trash.states(self.repo)
        for subject in self.subjects:
            if states.get(f"worktree {subject.tree.branch}") == "deleted":
                assert not any(file.returns for file in subject.files.values())
                self.reached["read after its deletion"] += len(subject.files)
        # The objects of what is in the trash may be in its object packs alone.
        packs = os.pathsep.join(map(str, self.project.store.packs.glob("*-objects")))
        for each in self.subjects:
            wanted = "".join(f"{oid}\n" for oid in (*each.objects, each.unmerged) if oid)
            env = {} if each.is_present else {"GIT_ALTERNATE_OBJECT_DIRECTORIES": packs}
            assert not wanted or "missing" not in self.repo.git(
                "cat-file", "--batch-check", input=wanted, env=env
            )
        self.reached = +self.reached

    def _end(self):
        for days in (8, 81, 1000):
            self.day += days
            trash.expire(self.repo, days)
            self.check()
        self.gc()
        for operation in trash.operations(self.repo):
            if any(each.state == "trashed" for each in operation.items):
                assert not trash.undo(self.repo, operation.id).failed
        self.check()
        for subject in self.subjects:
            assert all(file.left_on is None for file in subject.files.values() if file.returns)
            assert not subject.unmerged or self.repo.git("rev-parse", subject.tree.branch) == subject.unmerged
        snapshot.assert_sound(self.repo, *(each.tree for each in self.subjects if each.is_present))

    def _dealt(self, places):
        while True:
            yield from self.chance.sample(places, len(places))

    def _new(self):
        """A merged worktree that holds no work."""
        subject = Subject(self.repo.worktree(f"tree{next(self.numbers)}", merged="squash"))
        subject.tree.git("submodule", "update", "-q", "--init")
        self.subjects.append(subject)
        self._plant(subject, next(self.other_places))
        self._plant(subject, next(self.other_places))
        return subject

    def _present(self, *, without_work=False):
        choices = [each for each in self.subjects if each.is_present and not (without_work and each.has_work)]
        return self.chance.choice(choices) if choices else self._new()

    def _plant(self, subject, place):
        if not (subject.tree.path / "target").exists():
            trash.with_build(subject.tree, 300_000)
        if not (subject.tree.path / "node_modules").exists():
            trash.with_modules(subject.tree, 10)
        name = place.format(f"hand{next(self.numbers)}")
        subject.files[name] = file = Planted(
            f"{name} {self.chance.random()}\n".encode(),
            place not in OTHER_PLACES,
            place not in (*OTHER_PLACES, HIDDEN_WORK, IN_OUTPUT),
        )
        subject.tree.write(subject.place(name), file.content)
        self.reached[place] += 1
        return name

    def edit(self):
        subject = self._present()
        self._plant(subject, next(self.work_places))
        self._plant(subject, next(self.work_places))
        self._plant(subject, next(self.other_places))

    def hide_work(self):
        subject = self._new()
        self._plant(subject, HIDDEN_WORK)
        trash.remove_all(self.repo, subject.tree, force=False, free=self.chance.random() < 0.5)
        self.check()

    def stage(self):
        subject = self._present()
        name = self._plant(subject, "src/{}.py")
        subject.tree.git("add", subject.tree.write(name, f"{name} as it was staged\n"))
        subject.objects.add(subject.tree.git("rev-parse", f":{name}"))
        subject.tree.write(name, subject.files[name].content)

    def commit(self):
        subject = self._present()
        subject.unmerged = subject.tree.commit({f"commit{next(self.numbers)}.txt": "committed\n"})

    def merge(self):
        subject = self._present()
        subject.tree.commit({f"commit{next(self.numbers)}.txt": "to be merged\n"})
        self.repo.land(subject.tree.branch, self.chance.choice(["squash", "merge"]))
        subject.unmerged = None

    def gc(self):
        snapshot.collect_garbage(self.repo, expire_reflogs=not self.project.store.pending())

    # Each of these prepares something to act on, and returns the command.

    def remove(self, free=False):
        trees = {each.tree.path: each.tree for each in (self._present(), self._present())}
        return lambda: trash.remove(self.repo, *trees.values(), free=free)

    def remove_free(self):
        return self.remove(free=True)

    def archive(self):
        request = trash.Archive(trash.names_of([self._present().tree]), self.repo.path)
        return lambda: trash.perform(self.repo, request)

    def slim(self):
        subject = self._present(without_work=True)
        self._plant(subject, IN_OUTPUT)
        named = self.chance.choice([[], [subject.tree]])
        return lambda: trash.slim(self.repo, *named)

    def _trashed(self, **options):
        subject = self._present(**options)
        trash.remove_all(self.repo, subject.tree, free=self.chance.random() < 0.5)
        self.check()
        return subject

    def undo(self):
        self._trashed()
        return lambda: trash.undo(self.repo)

    def undo_only(self):
        states = trash.states(self.repo)
        away = [each for each in self.subjects if states.get(f"worktree {each.tree.branch}") == "trashed"]
        subject = self.chance.choice(away) if away else self._trashed()
        return lambda: trash.undo(self.repo, only=[subject.tree])

    def trash_empty(self):
        self._trashed(without_work=True)
        return lambda: trash.empty(self.repo)

    def expiry(self):
        self._trashed(without_work=True)
        days = self.chance.choice([8, 45, 89])
        self.day += days
        trash.age(self.repo, days)
        return lambda: trash.expire(self.repo)
