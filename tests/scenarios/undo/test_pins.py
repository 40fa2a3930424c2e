"""Each kind of object that only a worktree or branch holds survives `git gc` in the trash."""

import shutil

import pytest

from support import snapshot, trash
from support.repo import Repo

pytestmark = pytest.mark.slow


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


def test_trash_and_pins_stay_out_of_sight_and_survive_git_clean(repo, tmp_path):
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


def test_pins_show_in_log_all_and_travel_with_a_mirror_push(repo, tmp_path):
    """docs/safety.md names these limits."""
    trash.remove_all(repo, repo.worktree("cart"))
    repo.git("init", "-q", "--bare", tmp_path / "mirror")
    repo.git("push", "-q", "--mirror", tmp_path / "mirror")
    assert "Add cart" in repo.git("log", "--all", "--oneline")
    assert snapshot.pins(Repo(tmp_path / "mirror")) == snapshot.pins(repo) != []


def lose_pin_and_copy(repo):
    repo.git("update-ref", "-d", *snapshot.pins(repo))  # as `fetch --prune '+refs/*:refs/*'` does
    shutil.rmtree(trash.folder(repo) / "packs")
    snapshot.collect_garbage(repo)


def test_loss_of_the_pin_and_the_copy_is_named_and_the_worktree_is_mended(any_repo):
    tree = trash.add_work(any_repo.worktree("cart", merged="merge"))
    files = snapshot.files(tree.path)
    trash.remove_all(any_repo, tree)
    lose_pin_and_copy(any_repo)

    assert "git has pruned objects of cart" in trash.undo_all(any_repo).notes[0]

    assert snapshot.files(tree.path) == files
    snapshot.assert_sound(any_repo, tree)
    any_repo.git("gc", "--quiet")


def test_files_are_pointed_out_when_the_branch_tip_is_gone_for_good(repo):
    trash.remove_all(repo, repo.worktree("cart"))
    lose_pin_and_copy(repo)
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
        return [log.read_text().count(f"git {name}") for name in ("update-ref", "mktree", "hash-object")]

    assert writes(1) == writes(5) == [2, 1, 1]
