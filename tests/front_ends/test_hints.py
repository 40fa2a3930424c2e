"""Every command that the terminal prints works as printed, from where it was printed."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from contract import sample
from front_ends.adapters import Terminal
from front_ends.scenarios import SCENARIOS, write_in
from front_ends.steps import Step
from support.repo import PATIENCE, Repo, Tree, days_ago, worktidy
from support.tables import slow_but
from support.trash import wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are given to a POSIX shell")

_PRINTED = re.compile(
    r"`((?:worktidy|git|cd) [^`]*)`|(?:try:|or:|Next:|next  |or  |^ ) +((?:worktidy|git(?! has )|mv) .*)",
    re.M,
)
_ONLY_LOOK = ("status", "show", "list", "get")
_TO_BE_ADAPTED = "NUMBER|ITEM|DIR|--help|^worktidy close$"


def printed(run):
    return [inline or alone for inline, alone in _PRINTED.findall(run.out + run.err)]


def follow(command, folder, *more):
    """Run a printed command. A real shell expands its words, and runs its other programs."""
    before, _, ours = f"true && {command}".partition(" && worktidy ")
    script = f"{before} >&2" + (f" && printf '%s\\0' {ours}" if ours else "")
    shell = subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True)
    assert shell.returncode == 0 or b"CONFLICT" in shell.stderr, f"{command} said: {shell.stderr}"
    return worktidy(*map(os.fsdecode, shell.stdout.split(b"\0")[:-1]), *more, cwd=folder) if ours else None


def wait_for_expiry(home):
    """Expiry runs in the background, in its repository's git folder."""

    def folders_of_processes():
        return [Path(each.info["cwd"]) for each in psutil.process_iter(["cwd"]) if each.info["cwd"]]

    wait_until(lambda: not any(folder.is_relative_to(home) for folder in folders_of_processes()))


@contextlib.contextmanager
def in_a_copy(home):
    """Put a copy in the home folder's place for a while, so that a story goes on as if nothing had run."""
    wait_for_expiry(home)
    original = home.rename(home.with_name("original"))
    subprocess.run(["cp", "-a", original, home], check=True, timeout=PATIENCE)
    yield
    wait_for_expiry(home)
    shutil.rmtree(home)
    original.rename(home)


def why_it_fails(command, folder):
    """Run a command for real. It must not fail and, unless it only looks, must take or restore something."""
    if any(word in _ONLY_LOOK for word in command.split()):
        done = follow(command, folder)
        return done.err if done and done.code else None
    with in_a_copy(Path.home().resolve()):
        done = follow(command, folder, "--yes", "--json")
    if done is None:
        return None
    if done.code not in (0, 3):  # removing a worktree may leave its unmerged branch
        return done.out + done.err
    reports = done.json.get("repositories", [done.json])
    has_acted = any(each.get("removed") or each.get("restored") for each in reports)
    has_acted |= any(each["outcome"] != "kept" for each in done.json.get("strays", ()))
    return None if has_acted else "it did nothing"


def failing_hints(repo, steps, folder):
    """Take each step, a function or a command's words, and try each command that it is the first to print."""
    tried, failures = set(), {}
    for step in steps:
        if callable(step):
            step(repo)
            continue
        for command in printed(worktidy(*step, cwd=folder)):
            if command not in tried and not re.search(_TO_BE_ADAPTED, command):
                tried.add(command)
                if why := why_it_fails(command, folder):
                    failures[f"{command}, after {shlex.join(map(str, step))}"] = why
    return failures


@pytest.fixture
def shop(home):
    return Repo.create(home / "code/shop")


@pytest.mark.parametrize("name", slow_but(SCENARIOS, "remove, and an undo that meets a clash"))
def test_each_hint_of_a_scenario_works_from_outside_its_repository(name, shop, tmp_path):
    """A hint that lacks its -C finds no repository here."""
    steps = list(SCENARIOS[name].given)
    for step in (Step("status", {}), *SCENARIOS[name].steps):
        if not isinstance(step, Step):
            steps.append(step)
        elif "no" not in step.answers:
            steps.append(["-C", shop.path, *Terminal.words_of(step), *Terminal.approval(step)])

    assert failing_hints(shop, steps, tmp_path) == {}


def old_work_in(place):
    def add(repo):
        tree = Tree(repo.path.parent / place)
        tree.write("notes.md", "only here\n")
        for folder in (tree.path, tree.entry):
            sample.backdate(folder, 9)

    return add


def new_stray(repo):
    sample.stray(repo.path.parent / "idea")


def forgotten_folder(repo):
    tree = sample.agent_worktree(repo, "vat")
    shutil.rmtree(tree.entry)
    tree.write("notes.md", "only here\n")


def stash_and_remote_branch(repo):
    tree = sample.unowned(repo)
    repo.git("init", "-q", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", "../origin.git")
    repo.git("push", "-q", "origin", "main", tree.branch)
    tree.write("README.md", "stashed\n")
    tree.git("stash")


def failed_task_with_a_commit(repo):
    sample.tasks(repo)
    Tree(repo.path / ".orc/worktrees/orc-TASK-002").commit({"half.py": "pass\n"}, env=days_ago(9))


# What the scenarios lack. A text is a command line, which runs in the home folder.
STORIES = {
    "a stray": [
        new_stray,
        "remove code/idea --yes",
        "show code/idea",
        "cleanup --under code --yes",
        "archive code/idea --yes",
        "show code/idea",
        write_in("idea"),
        "undo --under code",
    ],
    "a folder that git has forgotten": [forgotten_folder, "cleanup --under code --yes"],
    "work in the user's own worktree": [
        sample.unowned,
        old_work_in("spike"),
        "status --under code",
        "-C code/shop cleanup --unowned --yes",
    ],
    "work in a failed task": [
        failed_task_with_a_commit,
        old_work_in("shop/.orc/worktrees/orc-TASK-002"),
        "cleanup --under code --failed --yes",
        "-C code/shop",
        "-C code/shop cleanup --failed --archive --yes",
        "-C code/shop",
    ],
    "a newer branch and a newer worktree in an undo's way": [
        sample.unowned,
        "remove code/spike --yes --quiet",
        lambda repo: [repo.git("branch", name) for name in ("spike", "spike-new")],
        "-C code/shop undo",
        lambda repo: repo.git("branch", "--delete", "spike"),
        lambda repo: [repo.worktree(name, f"other-{name}", commit=False) for name in ("spike", "spike-new")],
        "-C code/shop undo",
    ],
    "what is left to git": [stash_and_remote_branch, "remove code/spike --yes"],
    "relative paths": [
        sample.installed_packages,
        lambda repo: repo.write(".git/info/exclude", "*.log\n"),
        lambda repo: Tree(repo.path.parent / "web").write("run.log"),
        "remove code/web --free --yes",
        "remove code/web --yes",
        "-C code/shop trash empty --yes",
        "undo --only code/web",
    ],
}


@pytest.mark.parametrize("name", slow_but(STORIES))
def test_each_hint_of_a_story_works_from_the_home_folder(name, shop, home):
    steps = [step.split() if isinstance(step, str) else step for step in STORIES[name]]

    assert failing_hints(shop, steps, home) == {}


@pytest.mark.slow
def test_each_next_command_of_the_status_works(shop, tmp_path):
    sample.agent_worktree(sample.everything(shop), "abandoned", merged=None)
    sample.backdate(shop.path / ".claude/worktrees/abandoned", 9)
    sample.backdate(shop.path / ".git/worktrees/abandoned", 9)
    items = worktidy("-C", shop.path, "status", "--json", cwd=tmp_path).json["items"]
    commands = {item["next_command"] for item in items} - {None}

    assert any("--force" in command and "abandoned" in command for command in commands)
    assert {command: why for command in commands if (why := why_it_fails(command, tmp_path))} == {}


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


def test_moving_a_file_out_of_an_undos_way_overwrites_no_other(repo):
    sample.complete_cycle(repo)
    repo.run("cleanup", "--state", "--yes")
    earlier = repo.write(".ralph/state.json-new", "moved aside before\n")
    repo.write(".ralph/state.json", "{}\n")

    [way_on] = printed(repo.run("undo"))

    assert follow(way_on, repo.path).code == 0
    assert earlier.read_text() == "moved aside before\n"


def test_a_cleanup_suggests_no_force_for_a_folder_that_nobody_named(repo):
    forgotten_folder(repo)

    assert printed(repo.run("cleanup", "--dry-run")) == ["worktidy archive vat"]


def test_a_hint_uses_its_rows_name_unless_two_worktrees_have_it(repo):
    trees = [repo.worktree(name, at=repo.path.parent / name / "w", merged="squash") for name in "ab"]
    trees.append(repo.worktree("vat", "fix/vat", merged="squash"))
    for tree in trees:
        tree.write("notes.md")

    assert printed(repo.run("remove", "vat")) == ["worktidy archive vat", "worktidy remove --force vat"]
    assert follow(printed(repo.run("remove", trees[1].path))[0], repo.path, "--yes").code == 0
    assert [tree.path.exists() for tree in trees] == [True, False, True]
