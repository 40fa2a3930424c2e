"""A cleanup says what stays, why, and how to go on."""

import re
import shlex
from collections import Counter

import pytest

from contract import sample
from support.repo import days_ago
from support.verdicts import backdate


def session(repo, name, **options):
    return repo.worktree(name, f"worktree-{name}", at=repo.path / ".claude/worktrees" / name, **options)


def numbers(text):
    found = Counter()
    for number, noun in re.findall(r"(\d+) (worktree|branch)", text):
        found[noun] += int(number)
    return found


def test_each_kind_has_a_heading_and_the_counts_add_up(repo, sleeper):
    session(repo, "done", merged="squash")
    backdate(session(repo, "vat", merged="squash").write("PR_BODY.md"), days=2)
    session(repo, "fresh")
    sleeper(session(repo, "busy", merged="squash").path)
    repo.worktree("mine", merged="squash")
    repo.worktree("guarded")
    repo.git("branch", "idea", "main~", env=days_ago(20))
    repo.write(".worktidy.toml", 'protect = ["guarded"]\n')

    out = repo.run("cleanup", "--yes").out

    headings = re.findall(r"^Kept: (.*), (.*)$", out, re.M)
    assert [why for _, why in headings] == [
        "protected",
        "with no owner",
        "in use",
        "not finished",
        "with work",
    ]
    assert "`worktidy cleanup --unowned`" in out and "`worktidy cleanup --archive`" in out
    left = {
        "worktree": len(repo.git("worktree", "list").splitlines()) - 1,
        "branch": len(repo.branches()) - 1,
    }
    assert numbers(" ".join(counts for counts, _ in headings)) == numbers(out.partition("; kept")[2]) == left


@pytest.mark.parametrize("flag", ["--deep", "--archive"])
def test_the_branches_of_archives_and_the_worktree_of_a_trunk_are_counted(repo, flag):
    for name, merged in (("vat", "squash"), ("idea", None)):
        tree = session(repo, name, merged=merged, env=days_ago(9))
        tree.write("notes.md")
        sample.backdate(tree.path, 9)
    repo.worktree("next", "develop")

    out = repo.run("cleanup", flag, "--yes").out

    branches = set(repo.branches()) - {"main", "develop"}
    assert "archived 2 worktrees" in out.lower() and "worktree-idea" in branches
    assert numbers(out.partition("; kept")[2].partition(".")[0]) == {"worktree": 1, "branch": len(branches)}


def test_the_stashes_and_remote_branches_of_what_went_are_named_with_their_commands(repo, tmp_path):
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    trees = [session(repo, name, merged="squash") for name in ("cart", "vat")]
    repo.git("push", "-q", "origin", "main", "worktree-cart")
    for checkout in (trees[0], repo, trees[1]):
        checkout.write("README.md", "an idea\n")
        checkout.git("stash")

    said = repo.run("cleanup", "--yes").err

    assert len(repo.git("stash", "list").splitlines()) == 3 and "cart" in repo.git("ls-remote", "origin")
    for command in re.findall(r"`git ([^`]*)`", said):
        repo.git(*shlex.split(command))
    assert re.findall(r"WIP on (.*?):", repo.git("stash", "list")) == ["main"]
    assert "cart" not in repo.git("ls-remote", "origin")


def test_a_refused_archive_speaks_of_no_removal(repo):
    repo.git("worktree", "lock", repo.worktree("w").path)
    assert repo.run("archive", "w").out.endswith("\nKept 1 worktree.\n")


@pytest.mark.slow
def test_a_huge_subject_is_cut(repo):
    tree = repo.worktree("w", commit=False)
    tree.git("switch", "--detach")
    author = f"--author={'x' * 20_000} <a@example.invalid>"
    tree.git("commit", "-q", "--allow-empty", author, "-F", "-", input="x" * 3_000_000)
    for words in (["status"], ["show", tree.path], ["show", tree.path, "--json"], ["remove", tree.path]):
        assert 0 < repo.run(*words).out.count("xxx") < 1000
