"""Every command that the terminal prints works as printed, from where it was printed."""

import os
import re
import subprocess

import pytest

from contract import sample
from front_ends.adapters import Terminal
from front_ends.scenarios import SCENARIOS
from front_ends.steps import Step
from support.repo import Repo, worktidy
from support.tables import slow_but

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are given to a POSIX shell")

_PRINTED = re.compile(
    r"`((?:worktidy|git) [^`]*)`|(?:try:|or:|Next:|next  |or  |^ ) +((?:worktidy|git|mv) .*)", re.M
)
_ONLY_LOOK = ("status", "show", "list", "get")


def printed(run):
    return [inline or alone for inline, alone in _PRINTED.findall(run.out + run.err)]


def follow(command, folder, *more):
    """Run a printed command. A real shell expands its words, and runs its other programs."""
    before, _, ours = f"true && {command}".partition(" && worktidy ")
    script = f"{before} >&2" + (f" && printf '%s\\0' {ours}" if ours else "")
    words = subprocess.run(["sh", "-c", script], cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return worktidy(*map(os.fsdecode, words.split(b"\0")[:-1]), *more, cwd=folder) if ours else None


@pytest.mark.parametrize(
    "name",
    slow_but(
        SCENARIOS,
        "remove, and an undo that meets a clash",
        "cleanup of a cycle's state",
        "a conflict, which is then resolved",
    ),
)
def test_each_hint_of_a_scenario_works_from_outside_its_repository(name, tmp_path):
    """A hint that lacks its -C finds no repository here. Each is tried as a dry run, to keep the scenario."""
    repo, outside = Repo.create(tmp_path / "world/shop"), tmp_path
    for piece in SCENARIOS[name].given:
        piece(repo)
    tried = set()
    for step in [Step("status", {}), *SCENARIOS[name].steps]:
        if not isinstance(step, Step):
            step(repo)
        elif "no" not in step.answers:
            run = worktidy("-C", repo.path, *Terminal.words_of(step), *Terminal.approval(step), cwd=outside)
            for command in (
                each for each in printed(run) if each.startswith("worktidy") and each not in tried
            ):
                tried.add(command)
                if not re.search("NUMBER|ITEM|--help|^worktidy close$", command):  # they are to be adapted
                    looks = any(word in _ONLY_LOOK for word in command.split())
                    done = follow(command, outside, *["--dry-run"] * (not looks))
                    assert done.code in (0, 3), f"after {step}, {command} said: {done.err}"


def test_a_hint_stays_in_the_checkout_that_it_was_printed_for(repo):
    tree = repo.worktree("w")
    for checkout in (repo, tree):
        sample.ralph_cycle(checkout, complete=False)

    [force] = printed(repo.run("-C", "../w", "cleanup", "--state", "--yes"))

    assert follow(force, repo.path).code == 0
    assert [(each.path / ".ralph/state.json").exists() for each in (repo, tree)] == [True, False]


def test_the_undo_of_a_close_by_path_works_outside_the_repository(repo, tmp_path):
    tree = repo.worktree("login")

    undo = printed(worktidy("close", tree.path, "--yes", cwd=tmp_path.anchor))[0]

    assert not tree.path.exists()
    assert follow(undo, tmp_path.anchor).code == 0 and tree.path.exists()


@pytest.mark.parametrize("name", ["a\nb", "it's \x1b%s"], ids=ascii)
def test_a_path_that_cannot_be_printed_is_moved_out_of_an_undos_way(repo, name):
    tree = repo.worktree("odd", at=repo.path.parent / name, merged="squash")
    repo.run("remove", tree.path, "--yes")
    tree.write("newer.txt")

    [way_on] = printed(repo.run("undo"))

    assert follow(way_on, repo.path).code == 0
    assert (tree.path / "odd.txt").exists() and len(list(repo.path.parent.glob("*/newer.txt"))) == 1


def test_a_hint_uses_its_rows_name_unless_two_worktrees_have_it(repo):
    trees = [repo.worktree(name, at=repo.path.parent / name / "w", merged="squash") for name in "ab"]
    trees.append(repo.worktree("vat", "fix/vat", merged="squash"))
    for tree in trees:
        tree.write("notes.md")

    assert printed(repo.run("remove", "vat")) == ["worktidy archive vat", "worktidy remove --force vat"]
    assert follow(printed(repo.run("remove", trees[1].path))[0], repo.path, "--yes").code == 0
    assert [tree.path.exists() for tree in trees] == [True, False, True]
