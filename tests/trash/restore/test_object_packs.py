"""Each kind of object that only a worktree or branch holds survives `git gc` in the trash."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import faults, snapshot, systems, trash
from support.repo import Repo, Tree

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[3] / "docs/stored-formats.md"


def round_trip(repo, tree, *more):
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree, *more)
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert snapshot.worktree(repo, tree) == before
    snapshot.assert_sound(tree)


def in_conflict_with_main(repo):
    tree = repo.worktree("cart")
    tree.commit({"README.md": "ours\n"})
    tree.commit({"later.txt": "later\n"}, "Later")
    repo.commit({"README.md": "theirs\n"})
    return tree


def resolve(tree):
    tree.write("README.md", "resolved\n")
    tree.git("add", "README.md")


def unreferenced_commit(tree, message):
    return tree.git("commit-tree", "-p", "HEAD", "-m", message, "HEAD^{tree}")


def test_detached_commits_and_those_only_in_its_reflog(any_repo):
    tree = any_repo.worktree("cart")
    tree.git("switch", "-q", "--detach")
    left_behind = tree.commit({"first.txt": "first\n"})
    tree.git("switch", "-q", "--detach", "main")
    head = tree.commit({"second.txt": "second\n"})
    round_trip(any_repo, tree, "cart")
    assert tree.git("rev-parse", "HEAD", "HEAD@{2}").split() == [head, left_behind]


@pytest.mark.parametrize("is_committed", [False, True], ids=["staged", "a side of a resolved conflict"])
def test_blob_that_only_an_index_with_a_valid_tree_names(repo, is_committed):
    tree = repo.worktree("cart")
    tree.write("README.md", "only here\n")
    blob = tree.git("hash-object", "-w", "README.md")
    if is_committed:
        rows = f"0 {'0' * len(blob)}\tREADME.md\n100644 {blob} 2\tREADME.md\n"
        subprocess.run(
            ["git", "update-index", "--index-info"], cwd=tree.path, input=rows.encode(), check=True
        )
        tree.commit({"README.md": "resolved\n"})
    else:
        tree.git("add", "README.md")
        tree.git("write-tree")
    round_trip(repo, tree)
    assert snapshot.has_object(repo, blob)


def test_commits_that_only_a_deployment_has(repo, tmp_path):
    repo.git("init", "-q", "--bare", tmp_path / "heroku.git")
    repo.git("remote", "add", "heroku", tmp_path / "heroku.git")
    tree = repo.worktree("cart")
    tip = tree.commit({"deployed.txt": "only here\n"})
    tree.git("push", "-q", "heroku", "cart:main")
    trash.remove_all(repo, tree, free=True)
    repo.git("push", "-q", "--force", "heroku", "main")
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert (tree.git("rev-parse", "HEAD"), tree.git("status", "--short")) == (tip, "")


def test_archive_names_the_commit_of_a_private_annotated_tag(repo):
    tree = repo.worktree("cart")
    commit = unreferenced_commit(tree, "Tagged")
    tree.git("tag", "-a", "-m", "A note", "passing", commit)
    tree.git("update-ref", "refs/worktree/tag", "refs/tags/passing")
    tree.git("tag", "-d", "passing")
    trash.archive(repo, tree)
    assert repo.git("rev-parse", "archive/cart") == commit
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert tree.git("cat-file", "-p", "refs/worktree/tag").endswith("A note")


def test_unborn_branch_with_staged_files(any_repo):
    tree = any_repo.worktree("cart")
    tree.git("switch", "-q", "--orphan", "unborn")
    tree.write("new.txt", "only staged\n")
    tree.git("add", "new.txt")
    round_trip(any_repo, tree, "cart")
    assert tree.git("show", ":new.txt") == "only staged"


def test_cache_tree(any_repo):
    tree = any_repo.worktree("cart")
    tree.write("src/deep/new.txt", "only staged\n")
    tree.git("add", "src")
    cached = tree.git("write-tree")
    round_trip(any_repo, tree)
    assert tree.git("show", f"{cached}:src/deep/new.txt") == "only staged"
    any_repo.git("gc", "--quiet")


def test_conflict_stages_and_resolve_undo(repo):
    tree = repo.worktree("cart")
    rows = []
    for name in ("open.txt", "resolved.txt"):
        for stage in (1, 2, 3):
            blob = tree.git("hash-object", "-w", "--stdin", input=f"{name} {stage}\n")
            rows.append(f"100644 {blob} {stage}\t{name}\n")
    tree.git("update-index", "--index-info", input="".join(rows))
    tree.git("add", tree.write("resolved.txt"))
    round_trip(repo, tree)
    assert tree.git("show", ":2:open.txt") == "open.txt 2"
    tree.git("checkout", "--merge", "resolved.txt")
    assert "resolved.txt 3" in (tree.path / "resolved.txt").read_text()


@pytest.mark.parametrize(
    "command",
    [("update-index", "--split-index"), ("sparse-checkout", "set", "--cone", "--sparse-index", "kept")],
    ids=["split", "sparse"],
)
def test_other_kinds_of_index(repo, command):
    tree = repo.worktree("cart")
    tree.commit({"kept/a.txt": "a\n", "left-out/b.txt": "b\n"})
    tree.git("add", tree.write("kept/a.txt", "staged before\n"))
    tree.git(*command)
    tree.git("add", tree.write("kept/c.txt", "staged after\n"))
    round_trip(repo, tree)
    assert tree.git("show", ":kept/a.txt", ":kept/c.txt") == "staged before\nstaged after"


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_paused_rebase_goes_on_and_returns_its_autostash(any_repo, backend):
    tree = in_conflict_with_main(any_repo)
    tree.write("cart.txt", "in the autostash\n")
    tree.git("rebase", backend, "--autostash", "main", check=False)
    round_trip(any_repo, tree, "cart")
    resolve(tree)
    tree.git("rebase", "--continue")
    assert tree.git("log", "-1", "--format=%s", "cart") == "Later"
    assert (tree.path / "cart.txt").read_text() == "in the autostash\n"


def test_paused_merge_can_be_aborted_and_returns_its_autostash(any_repo):
    tree = in_conflict_with_main(any_repo)
    tree.write("cart.txt", "in the autostash\n")
    tree.git("merge", "--autostash", "main", check=False)
    round_trip(any_repo, tree)
    tree.git("merge", "--abort")
    assert (tree.path / "cart.txt").read_text() == "in the autostash\n"


def test_paused_cherry_pick_goes_on_with_commits_that_only_it_names(any_repo):
    donor = in_conflict_with_main(any_repo)
    tree = any_repo.worktree("picker")
    tree.git("cherry-pick", "cart~2..cart", check=False)
    any_repo.git("worktree", "remove", donor.path)
    any_repo.git("branch", "-D", "cart")
    round_trip(any_repo, tree)
    resolve(tree)
    tree.git("cherry-pick", "--continue")
    assert (tree.path / "later.txt").exists()


def test_bisect_private_refs_a_tag_object_and_orig_head(any_repo):
    tree = any_repo.worktree("cart")
    refs = ("refs/worktree/mine", "refs/bisect/bad", "refs/rewritten/onto", "ORIG_HEAD")
    for ref in refs:
        tree.git("update-ref", ref, unreferenced_commit(tree, ref))
    tree.git("tag", "-a", "-m", "A note", "passing", unreferenced_commit(tree, "tagged"))
    tree.git("update-ref", "refs/worktree/tag", "refs/tags/passing")
    tree.git("tag", "-d", "passing")
    round_trip(any_repo, tree)
    assert [tree.git("log", "-1", "--format=%s", ref) for ref in refs] == list(refs)
    assert tree.git("cat-file", "-p", "refs/worktree/tag").endswith("A note")


def test_submodule_with_an_unpushed_commit_and_an_edit(repo, tmp_path):
    repo.git("submodule", "add", "-q", Repo.create(tmp_path / "library").path, "lib")
    repo.git("commit", "-qm", "Add the library")
    tree = repo.worktree("cart")
    tree.git("submodule", "update", "-q", "--init")
    module = Repo(tree.path / "lib")
    unpushed = module.commit({"fix.txt": "fix\n"})
    module.write("README.md", "edited\n")
    round_trip(repo, tree)
    assert module.git("rev-parse", "HEAD") == unpushed
    snapshot.assert_sound(module)


def test_branch_alone_with_its_reflog_and_config(any_repo):
    tree = trash.add_work(any_repo.worktree("cart"))
    any_repo.git("worktree", "remove", "--force", tree.path)
    any_repo.git("branch", "--set-upstream-to=main", "cart")
    any_repo.git("config", "--add", "branch.cart.merge", "refs/heads/second")
    before = snapshot.branch(any_repo, "cart")

    trash.remove_all(any_repo, "cart")
    assert snapshot.branch(any_repo, "cart") == {"tip": "", "reflog": "", "config": []}
    snapshot.collect_garbage(any_repo)
    trash.undo_all(any_repo)

    assert snapshot.branch(any_repo, "cart") == before
    assert any_repo.git("show", "cart@{1}:dropped.txt") == "dropped in cart"


def test_trash_stays_out_of_sight_and_survives_git_clean(repo, tmp_path):
    tree = trash.add_work(repo.worktree("cart"))
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree)

    repo.git("clone", "-q", "--no-local", repo.path, tmp_path / "clone")
    assert not snapshot.has_object(Repo(tmp_path / "clone"), before["branch"]["tip"])
    assert repo.git("branch", "--all") == "* main"
    assert repo.git("status", "--porcelain", "--ignored") == ""
    repo.git("clean", "-xffdq")
    snapshot.assert_sound(repo)

    trash.undo_all(repo)
    assert snapshot.worktree(repo, tree) == before


@pytest.mark.parametrize("stage", trash.STAGES)
def test_nothing_shows_in_log_all_or_travels_with_a_mirror_push(repo, tmp_path, stage):
    tree = trash.add_work(repo.worktree("cart"))
    secret = tree.git("rev-parse", ":README.md")
    trash.take_to(stage, repo, tree)
    if stage == "archived":  # the user's unmerged branch stays
        repo.git("branch", "-D", "cart")
    repo.git("init", "-q", "--bare", tmp_path / "mirror")
    repo.git("push", "-q", "--mirror", tmp_path / "mirror")
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert repo.git("log", "--all", "--format=%s") == "Begin"
    assert not snapshot.has_object(Repo(tmp_path / "mirror"), secret)


@pytest.mark.parametrize("holder", ["refs/heads/lower", "refs/remotes/origin/lower", "refs/tags/v1"])
def test_what_it_forked_from_may_be_deleted(repo, holder):
    lower = repo.worktree("lower")
    repo.git("worktree", "add", "-q", "-b", "upper", repo.path.parent / "upper", "lower")
    upper = Tree(repo.path.parent / "upper", "upper")
    tip = upper.commit({"upper.txt": "upper\n"})
    repo.git("worktree", "remove", lower.path)
    repo.git("update-ref", "-d", "refs/heads/lower")
    repo.git("update-ref", holder, f"{tip}~")
    trash.remove_all(repo, upper, free=True)
    repo.git("update-ref", "-d", holder)
    snapshot.collect_garbage(repo)

    assert trash.get(repo, upper, "lower.txt") == b"lower\n"
    assert trash.undo_all(repo).notes == ()
    assert upper.git("rev-parse", "HEAD") == tip and upper.git("status", "--porcelain") == ""


@pytest.mark.parametrize("merge", ["--ff-only", "--no-ff", "--squash"])
def test_merged_branches_may_be_dropped_from_the_target(repo, merge):
    start, tips = repo.git("rev-parse", "HEAD"), {}
    for name in ("cart", "login"):
        tips[name] = repo.worktree(name).commit(
            {f"deep/{name}.txt": name, f"{name}.bin": os.urandom(1_500_000)}
        )
        repo.git("merge", "-q", merge, name)
        repo.git("commit", "-qm", "Squash", check=merge == "--squash")
    trash.remove_all(repo, *(repo.path.parent / name for name in tips), force=False)
    repo.git("reset", "-q", "--hard", start)
    snapshot.collect_garbage(repo)
    assert not snapshot.has_object(repo, tips["cart"])

    assert "branch cart" in trash.names(trash.expire(repo, 8).kept)
    trash.undo_all(repo)

    assert repo.git("rev-parse", "cart") == tips["cart"]
    assert repo.git("show", "login:deep/login.txt") == "login"
    snapshot.assert_sound(repo)


def test_unpushed_commits_of_the_target_may_be_reset_away(repo, tmp_path):
    repo.git("clone", "-q", repo.path, tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.commit({"unpushed.txt": "unpushed\n"})
    tree = clone.worktree("cart")
    tip = tree.git("rev-parse", "HEAD")
    trash.remove_all(clone, tree)
    clone.git("reset", "-q", "--hard", "origin/main")
    snapshot.collect_garbage(clone)
    assert trash.undo_all(clone).notes == ()
    assert tree.git("rev-parse", "HEAD") == tip


@pytest.mark.parametrize("depth", [1, 2])
def test_shallow_clone_may_move_on(repo, tmp_path, depth):
    for number in range(3):
        repo.commit({"README.md": f"before {number}\n"})
    repo.git("clone", "-q", f"--depth={depth}", repo.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    tree = clone.worktree("cart")
    tip = tree.git("rev-parse", "HEAD")
    trash.remove_all(clone, tree)
    repo.commit({"README.md": "after\n"})
    clone.git("fetch", "-q", "--depth=1")
    clone.git("reset", "-q", "--hard", "origin/main")
    snapshot.collect_garbage(clone)
    assert not snapshot.has_object(clone, repo.git("rev-parse", "HEAD~"))
    shutil.rmtree(repo.path)
    clone.git("branch", "other", clone.git("commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}"))
    assert clone.item("other")["work"][0]["code"] == "unmerged-commits"
    assert trash.names(trash.slim(clone).removed) == ["worktree cart"]

    assert trash.undo_all(clone).notes == ()

    assert tree.git("rev-parse", "HEAD") == tip and (tree.path / "README.md").read_text() == "before 2\n"
    clone.git("gc", "-q", "--prune=now")
    snapshot.assert_sound(clone, tree)


@pytest.mark.parametrize("leaving_out", ["blob:none", "tree:0"])
def test_partial_clone_needs_no_remote(repo, tmp_path, leaving_out):
    repo.git("config", "uploadpack.allowFilter", "true")
    for number in range(2):
        repo.worktree(f"far{number}").commit({"far/away.txt": "never fetched\n"})
    repo.git("clone", "-q", f"--filter={leaving_out}", repo.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.git("branch", "far0", "origin/far0")
    tree = trash.add_work(clone.worktree("cart"))
    shutil.rmtree(repo.path)
    before = snapshot.worktree(clone, tree)
    trash.remove_all(clone, tree, "far0")
    snapshot.collect_garbage(clone)
    assert trash.undo_all(clone).notes == ()
    assert snapshot.worktree(clone, tree) == before and "far0" in clone.branches()
    assert tree.git("show", ":README.md") == "staged in cart"


def test_items_are_judged_again_from_the_pack(repo):
    upper = repo.worktree("upper")
    repo.git("branch", "lower", "upper")
    upper.commit({"upper.txt": "changed again\n"})
    repo.land("upper")
    trash.remove_all(repo, upper, force=False)
    snapshot.collect_garbage(repo)

    assert trash.show(repo, upper)["upper.txt"] == "re-creatable"
    trash.remove_all(repo, "lower", force=False)  # only the trashed tip proves that it was merged
    snapshot.collect_garbage(repo)
    trash.empty(repo, "1", force=True)

    assert trash.names(trash.expire(repo, 8).removed) == ["branch lower"]


def rescue_by_hand(repo, commit, *blocks):
    """Run these blocks of commands from the manual, with the names of operation 1. Returns their output."""
    systems.require("sh")
    name = next(trash.folder(repo).glob("packs/*-objects")).name.removesuffix("-objects")
    printed = re.findall("```sh(.*?)```", MANUAL.read_text(), re.DOTALL)
    script = "".join(printed[each] for each in blocks).replace("7-3e9439ae", name).replace("COMMIT", commit)
    return subprocess.run(
        ["sh", "-ec", script], cwd=repo.path, check=True, text=True, capture_output=True
    ).stdout


def test_merged_commits_can_be_rescued_by_hand_for_ninety_days(repo):
    tree = repo.worktree("cart", merged="squash")
    trash.remove_all(repo, tree, force=False)
    snapshot.collect_garbage(repo)
    assert len(trash.expire(repo, 89).removed) == 2

    rescue_by_hand(repo, repo.run("trash", "show", "cart", "--json").json["commit"], 0)

    assert repo.git("log", "-1", "--format=%s", "rescued") == "Add cart"
    snapshot.assert_sound(repo)
    trash.expire(repo, 2)
    assert trash.stored(repo) == []


@pytest.mark.parametrize(("stage", "block"), [("trashed", 1), ("packed", 2)])
def test_work_can_be_rescued_by_hand_without_its_journal(repo, stage, block):
    tree = repo.worktree("cart")
    tip = tree.commit({"film.bin": os.urandom(1_500_000), "app.js": "app\n"})
    trash.take_to(stage, repo, trash.add_work(tree))
    (trash.folder(repo) / "journal/1.json").unlink()
    snapshot.collect_garbage(repo)

    assert "staged in cart" in rescue_by_hand(repo, tip, 0, block)

    assert repo.git("cat-file", "-s", "rescued:film.bin") == "1500000"
    assert stage == "trashed" or (repo.path.parent / "rescue/worktree/notes.md").exists()


def test_nothing_moves_unless_the_pack_is_written(repo):
    tree = repo.worktree("cart", merged="squash")
    with faults.no_room_at("pack-objects"):
        outcome = trash.remove(repo, tree)
    assert len(outcome.failed) == 2 and tree.path.exists() and trash.stored(repo) == []


def lose_the_pack(repo):
    shutil.rmtree(trash.folder(repo) / "packs")
    snapshot.collect_garbage(repo)


def test_loss_of_the_pack_is_named_and_the_worktree_is_mended(any_repo):
    tree = trash.add_work(any_repo.worktree("cart", merged="merge"))
    files = snapshot.files(tree.path)
    trash.remove_all(any_repo, tree)
    lose_the_pack(any_repo)

    assert "git has pruned objects of cart" in trash.undo_all(any_repo).notes[0].text

    assert snapshot.files(tree.path) == files
    snapshot.assert_sound(any_repo, tree)
    any_repo.git("gc", "--quiet")


def test_files_are_pointed_out_when_the_branch_tip_is_gone_for_good(repo):
    trash.remove_all(repo, repo.worktree("cart"))
    lose_the_pack(repo)
    outcome = trash.undo(repo)
    assert len(outcome.failed) == 2
    assert outcome.failed[1].reasons[0].message.endswith(f"its files are in {trash.trashed_tree(repo)}")


def test_number_of_git_processes_that_write_does_not_grow_with_the_items(repo, tmp_path, monkeypatch):
    def writes(count):
        trees = [repo.worktree(f"of-{count}-{number}") for number in range(count)]
        log = tmp_path / f"trace-{count}"
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE", str(log))
            trash.remove_all(repo, *trees)
        return [log.read_text().count(f"git {name}") for name in ("update-ref", "pack-objects")]

    assert writes(1) == writes(5) == [1, 1]
