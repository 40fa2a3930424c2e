"""What an operation's object pack holds, and how it is put back."""

import hashlib
import os
import shutil
import subprocess

import pytest

from support import snapshot, trash
from support.packs import Removed, files_for
from support.repo import Repo
from worktidy.git.objects import reachability, stores
from worktidy.git.repository import discover
from worktidy.trash.store import object_packs

pytestmark = pytest.mark.slow


def copied(repo, folder):
    return set(stores.verified_objects(discover(repo.path), folder))


def below(repo, branch):
    return reachability.Boundary(frozenset([repo.git("rev-parse", branch)]))


def returns_exactly(repo, tree, stage="packed"):
    trash.add_work(tree).git("write-tree")
    reset_away, before = tree.git("rev-parse", "ORIG_HEAD"), files_for(stage, tree)
    facts = [("ls-files", "--stage"), ("log", "--format=%H %T"), ("diff", "--cached"), ("show", "ORIG_HEAD")]
    state = [tree.git(*each) for each in facts]
    removed = Removed(repo, tree, stage)
    removed.collect_garbage()
    assert not snapshot.has_object(repo, reset_away)
    assert trash.get(repo, tree, "cart.txt") == b"cart\n"
    assert removed.undo() == ()
    assert files_for(stage, tree) == before and [tree.git(*each) for each in facts] == state


@pytest.mark.parametrize("stage", trash.STAGES)
def test_it_returns_after_a_collection(any_repo, stage):
    returns_exactly(any_repo, any_repo.worktree("cart"), stage)


@pytest.mark.parametrize("options", [["--depth=1"], ["--filter=blob:none", "--sparse"]])
def test_shallow_and_partial_clones(repo, tmp_path, options):
    repo.commit({"far/away.txt": "never fetched\n", "far/other.txt": "other\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    tree = clone.worktree("cart")
    tree.git("update-index", "--force-remove", "far/other.txt")
    tree.git("commit", "-qm", "A new tree around a blob that may be absent")
    returns_exactly(clone, tree)


def test_only_what_lies_above_the_boundary_is_copied(repo, tmp_path):
    repository, folder = discover(repo.path), tmp_path / "copy"
    tree = repo.worktree("cart")
    tip = tree.git("rev-parse", "HEAD")
    object_packs.save(repository, folder, [tip], below(repo, "cart"))
    assert not (folder / "pack").exists()

    tree.write("new.txt")
    tree.git("add", "new.txt")
    staged = {tree.git("write-tree"), tree.git("rev-parse", ":new.txt")}
    object_packs.save(repository, folder, [tip, *staged], below(repo, "cart"))
    assert copied(repo, folder) == staged

    repo.git("tag", "-am", "Tag", "gone", tip)
    tag = repo.git("rev-parse", "gone")
    repo.git("tag", "-d", "gone")
    object_packs.save(repository, folder, [tip, tag], below(repo, "main"))
    assert copied(repo, folder) == {tip, tag, *staged, *tree.git("rev-parse", "@:", "@:cart.txt").split()}


def test_many_branches_take_no_more_processes(repo, tmp_path, monkeypatch):
    script = "".join(
        f"commit refs/heads/b{n}\ncommitter T <t@example.invalid> {n} +0000\ndata 0\nfrom refs/heads/main\n"
        for n in range(4000)
    )
    repo.git("fast-import", "--quiet", input=script)
    tips = dict(
        map(
            str.split,
            repo.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/b*").split("\n"),
        )
    )
    repository, started, start = discover(repo.path), [], subprocess.Popen.__init__
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: started.append(a) or start(*a, **k))
    object_packs.save(repository, tmp_path / "copy", tips.values(), below(repo, "main"))
    assert 0 < len(started) < 15
    assert copied(repo, tmp_path / "copy") == {*tips.values(), repo.git("rev-parse", "main^{tree}")}


def test_each_base_has_its_ancestors_noted_however_far_apart(repo):
    script = "".join(
        f"commit refs/heads/long\ncommitter T <t@example.invalid> {n} +0000\ndata 0\n" for n in range(1500)
    )
    repo.git("fast-import", "--quiet", input=script)
    line = repo.git("rev-list", "long").split()
    places = (0, 3, 450, 1000, 1400)
    noted = {
        row.split()[0]
        for row in reachability.parent_rows(discover(repo.path).git, [line[at] for at in places])
    }
    assert noted >= {commit for at in places for commit in line[at : at + 200]}
    assert line[900] not in noted


@pytest.mark.parametrize("orphan", [False, True])
def test_base_that_was_pruned_gives_way_to_the_nearest_that_was_not(any_repo, orphan):
    repo = any_repo
    root = repo.git("rev-parse", "HEAD")
    base = repo.commit({"base/only.txt": "only in the base\n"})
    tree = repo.worktree("cart")
    tree.git("update-ref", "refs/worktree/mark", base)
    tip = trash.add_work(tree).git("rev-parse", "HEAD")
    removed = Removed(repo, tree)
    repo.git("reset", "-q", "--hard", root)
    if orphan:
        repo.git("commit", "-q", "--amend", "-m", "Another beginning")
    removed.collect_garbage()

    notes = removed.undo()

    assert tree.git("log", "--format=%s").split("\n") == ["Add cart"] + ["Begin"] * (not orphan)
    assert tree.git("rev-parse", "HEAD") != tip
    assert tree.git("rev-parse", "-q", "--verify", "refs/worktree/mark", check=False) == (
        "" if orphan else root
    )
    assert "was rewritten, so" in notes[0] and ("has pruned" in notes[1] or not orphan)
    assert tree.git("show", "HEAD:cart.txt", ":README.md") == "cart\nstaged in cart"
    assert notes[-1].endswith("staged of base/only.txt") and (tree.path / "base/only.txt").exists()


def test_detached_head_that_is_lost_for_good(any_repo):
    tree = any_repo.worktree("cart", commit=False)
    tree.git("switch", "-q", "--detach")
    tree.commit({"lost.txt": "lost\n"})
    removed = Removed(any_repo, tree)
    shutil.rmtree(removed.copy)
    removed.collect_garbage()
    assert "has pruned" in removed.undo()[0]
    assert tree.git("status", "--short") == "?? lost.txt"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_lfs_objects_are_kept_without_git_lfs(repo, tmp_path, elsewhere):
    with trash.other_file_system(tmp_path) as far:
        repo.git("config", "lfs.storage", far if elsewhere else "big")
        tree, places = repo.worktree("cart"), []
        for content in (b"good", b"spoilt"):
            oid = hashlib.sha256(content).hexdigest()
            place = (far if elsewhere else repo.path / ".git/big") / "objects" / oid[:2] / oid[2:4] / oid
            places.append(repo.write(place, content))
            tree.commit({oid: f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n"})
        removed = Removed(repo, tree)
        assert places[0].stat().st_nlink == (1 if elsewhere else 2)
        shutil.rmtree(places[0].parents[2])
        (removed.copy / "lfs" / places[1].name).write_text("other")
        assert removed.undo() == ("the copy of 1 LFS file is damaged",)
        assert places[0].read_bytes() == b"good" and not places[1].exists()


def test_damaged_copy_is_named_and_harms_nothing(repo):
    tree = repo.worktree("cart")
    tree.commit({"noise": os.urandom(50_000)})
    removed = Removed(repo, tree)
    removed.collect_garbage()
    [pack] = (removed.copy / "pack").glob("*.pack")
    whole = pack.read_bytes()
    pack.chmod(0o600)
    for damaged in (
        whole[:20_000] + b"flip" + whole[20_004:],
        whole[:20_000],
        whole[:30] + bytes(9) + whole[39:],
    ):
        pack.write_bytes(damaged)
        outcome = trash.undo(repo)
        assert len(outcome.failed) == 2 and f"{removed.copy}: this copy" in outcome.notes[0].text
        snapshot.assert_sound(repo)
    pack.write_bytes(whole)
    assert removed.undo() == ()
