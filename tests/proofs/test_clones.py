"""Shallow, partial and bare repositories, and others of an unusual shape."""

import pytest

from support.repo import Repo, Tree
from support.verdicts import clean_up, clone, find, reasons, text, verdict


def stored(repo):
    return sorted(path for path in (repo.path / ".git/objects").rglob("*") if path.is_file())


@pytest.fixture
def origin(repo):
    """`old` was squashed under later edits, `merged` was merged, and `open` has not landed."""
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"app.txt": text()})
    repo.worktree("old", commit=False).commit({"app.txt": text(l5="old")})
    repo.worktree("open")
    repo.commit({"app.txt": text(l15="main")})
    repo.land("old")
    repo.commit({"app.txt": text(l5="later", l15="main")})
    repo.worktree("merged", merged="merge")
    return repo


@pytest.mark.parametrize("option", ["--depth=2", "--filter=blob:none", "--filter=tree:0"])
def test_an_incomplete_clone_fetches_nothing_and_says_when_there_is_no_proof(origin, option):
    local = clone(origin, "local", option, "--no-single-branch")
    for name in ("old", "open", "merged"):
        local.git("branch", name, f"origin/{name}")
    before = stored(local)
    items = local.items()
    assert stored(local) == before
    assert find(items, "merged")["work"] == []
    assert "shallow or partial clone" in reasons(find(items, "old"))["no-proof"]
    assert "unmerged-commits" in reasons(find(items, "open"))


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_an_incomplete_clone_proves_what_it_has_the_objects_for(origin, option):
    local = clone(origin, "local", option)
    local.worktree("topic", merged="squash")
    assert verdict(local.item("topic")) == ("safe", "landed")


def test_a_proof_is_found_once_a_shallow_clone_is_deepened(origin):
    local = clone(origin, "local", "--depth=1", "--no-single-branch")
    local.git("branch", "old", "origin/old")
    assert "no-proof" in reasons(local.item("old"))
    local.git("fetch", "-q", "--unshallow")
    assert local.item("old")["work"] == []


@pytest.mark.needs("scripts")
def test_a_failed_trial_merge_is_not_blamed_on_the_clone_nor_remembered(origin, tmp_path, monkeypatch):
    failing = tmp_path / "failing-git"
    fail = 'case " $* " in *" merge-tree "*) echo "fatal: no room" >&2; exit 128;; esac'
    failing.write_text(f'#!/bin/sh\n{fail}\nexec git "$@"\n')
    failing.chmod(0o755)
    monkeypatch.setenv("WORKTIDY_GIT", str(failing))
    run = origin.run("status", "--json", "--verbose")
    assert "while git fails" in reasons(find(run.json["items"], "old"))["no-proof"]
    assert "merge-tree failed: no room" in run.err

    monkeypatch.delenv("WORKTIDY_GIT")
    assert origin.item("old")["work"] == []


@pytest.mark.parametrize("default", ["main", "stable"])
def test_a_bare_repository(any_repo, default):
    any_repo.git("branch", "-M", default)
    bare = clone(any_repo, "shop.git", "--bare")
    landed, fresh, unmerged = (
        bare.worktree("landed"),
        bare.worktree("fresh", commit=False),
        bare.worktree("open"),
    )
    squash = bare.git("commit-tree", "-p", default, "-m", "Squash", "landed^{tree}")
    bare.git("update-ref", f"refs/heads/{default}", squash)
    found = bare.run("status", "--json", cwd=unmerged.path).json
    assert found["target"] == default
    assert find(found["items"], default)["verdict"] == "protected"
    assert find(clean_up(bare, "--unowned").json["removed"], landed)["landed"]["commit"] == squash
    assert sorted(bare.branches()) == sorted([default, "fresh", "open"])
    assert fresh.path.exists()


def test_the_branch_of_a_main_checkout_that_cannot_be_found_stays(tmp_path):
    repo = Repo.create(tmp_path / "shop", f"--separate-git-dir={tmp_path / 'store'}")
    tree = repo.worktree("topic")
    repo.git("switch", "-qc", "feature")
    assert repo.run("remove", "--force", "feature", cwd=tree.path).code == 3
    assert "feature" in repo.branches()


def test_a_repository_with_no_commit(tmp_path):
    Tree(tmp_path).git("init", "-q", "empty")
    assert [verdict(item) for item in Repo(tmp_path / "empty").items()] == [("protected", "main-checkout")]
