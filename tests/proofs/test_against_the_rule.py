"""The prover, with its batches, shortcuts and cache, against the plain rule on random histories.

The rule: take the newest target commit into which the branch merges cleanly. The branch has landed if
that merge changes nothing. It is wrong about a branch that undoes a part of its own work, and about a
revert behind a conflict, so there the prover may say no where the rule says yes.
"""

import os
import random
import shutil
import subprocess
from dataclasses import dataclass, field

import pytest

from worktidy.git.repository import Config, discover
from worktidy.proofs.offline import OfflineProofs

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("PROOF_SEEDS", "5")))
PLACES = [(file, slot) for file in "abcd" for slot in range(3)]


@dataclass
class Topic:
    name: str
    base: dict
    steps: list = field(default_factory=list)  # each is {place: line}
    undoes_itself: bool = False


class History:
    """A state maps places to lines. The places of a file lie far enough apart to merge cleanly."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.script = []
        self.main = dict.fromkeys(PLACES, "first")
        self.line = [self.commit("main", self.main)]
        self.topics = []
        self.reverts = []
        self.edits = set()  # each is (place, old line, new line)
        events = [self.branch] * 4 + [self.squash, self.pick, self.edit] * 2 + [self.revert, self.side_line]
        self.branch()
        for _ in range(45):
            self.random.choice(events)()

    def commit(self, branch, state, *parents):
        mark = len(self.script) + 1
        rows = [
            f"commit refs/heads/{branch}",
            f"mark :{mark}",
            f"committer T <t@t> {10**9 + mark} +0000",
            "data 0",
        ]
        rows += [f"{word} :{parent}" for word, parent in zip(("from", "merge"), parents, strict=False)]
        rows.append("deleteall")
        for file in sorted({file for (file, _), line in state.items() if line}):
            slots = sorted(slot for name, slot in state if name == file)
            content = "".join(f"{state[file, s]} {file}{s}\n{file}{s} 1\n{file}{s} 2\n" for s in slots)
            rows += [f"M 644 inline {file}", f"data {len(content)}", content]
        self.script.append("\n".join(rows) + "\n")
        return mark

    def advance(self, changes, *merged):
        self.reverts.append({place: self.main.get(place) for place in changes})
        self.edits |= {(place, self.main.get(place), line) for place, line in changes.items()}
        self.main = self.main | changes
        self.line.append(self.commit("main", self.main, self.line[-1], *merged))

    def change(self):
        new_file = [(f"new{len(self.script)}", 0)] * 3
        return {self.random.choice(PLACES + new_file): f"edit {len(self.script)}"}

    def branch(self):
        topic = Topic(f"topic-{len(self.topics)}", self.main)
        state, parent = self.main, self.line[-1]
        for _ in range(self.random.randint(1, 3)):
            step = self.change()
            if topic.steps and self.random.random() < 0.2:
                step = {place: topic.base.get(place) for place in topic.steps[-1]}
                topic.undoes_itself = True
            topic.steps.append(step)
            state = state | step
            parent = self.commit(topic.name, state, parent)
        self.topics.append(topic)

    def undid(self, topic):
        net = {place: line for step in topic.steps for place, line in step.items() if place in topic.base}
        return bool(net) and all(
            (place, line, topic.base[place]) in self.edits for place, line in net.items()
        )

    def recent_topic(self):
        return self.random.choice(self.topics[-3:])

    def squash(self):
        self.advance({place: line for step in self.recent_topic().steps for place, line in step.items()})

    def pick(self):
        for step in self.recent_topic().steps[: self.random.randint(1, 4)]:
            self.advance(step)

    def edit(self):
        self.advance(self.change())

    def revert(self):
        if self.reverts:
            self.advance(self.random.choice(self.reverts[-3:]))

    def side_line(self):
        changes = self.change()
        self.advance(changes, self.commit("side", self.main | changes, self.line[-1]))


def merged_tree(repo, commit, tip):
    done = subprocess.run(["git", "merge-tree", commit, tip], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout.strip() if done.returncode == 0 else None


def by_the_rule(repo, tip, head):
    for row in repo.git("log", "--first-parent", "--format=%H %T", head).split("\n"):
        commit, tree = row.split()
        if merged := merged_tree(repo, commit, tip):
            return merged == tree
    return False


@pytest.mark.parametrize("seed", SEEDS)
def test_the_prover_agrees_with_the_rule(repo, home, seed):
    history = History(seed)
    repo.git("fast-import", "--quiet", "--force", input="".join(history.script))
    tips = repo.git("rev-parse", *(topic.name for topic in history.topics)).split()
    older, head = repo.git("rev-parse", "main~6", "main").split()

    def prove(at):
        proofs = OfflineProofs(discover(repo.path), Config())
        found = proofs.prove(tips, at)
        proofs.save()
        return found

    prove(older)
    updated = prove(head)
    shutil.rmtree(home / ".cache")
    fresh = prove(head)
    for topic, tip in zip(history.topics, tips, strict=True):
        expected = by_the_rule(repo, tip, head)
        for commit in (fresh[tip].merged_at, updated[tip].merged_at):
            if commit:
                assert expected, topic
                assert merged_tree(repo, commit, tip) == repo.git("rev-parse", f"{commit}^{{tree}}"), topic
            else:
                assert not expected or topic.undoes_itself or history.undid(topic), topic
