"""Each kind of work keeps a merged worktree of a complete phase, and the reason names it."""

import os
import shutil
import time

import pytest

from support import systems
from support.repo import Repo, Tree, days_ago
from support.verdicts import backdate, cases, clean_up, exclude, find, finished, reasons, sweep, verdict

WORK = {}
work = cases(WORK)


@work("untracked-files", "2 untracked files: notes.md, try/it.py")
def untracked_files(repo, tree):
    tree.write("notes.md")
    tree.write("try/it.py")


@work("untracked-files", "notes.md")
def untracked_file_that_config_hides(repo, tree):
    repo.git("config", "status.showUntrackedFiles", "no")
    tree.write("notes.md")


@work("untracked-files", "readme.md")
def untracked_file_that_the_config_of_another_disk_hides(repo, tree):
    systems.require("case")
    repo.git("config", "core.ignoreCase", "true")
    tree.write("readme.md")


@work("untracked-files", "build/rules.py")
def untracked_source_folder_called_build(repo, tree):
    tree.write("build/rules.py")


@work("ignored-files", "data/coverage/a.csv, data/target/labels.csv")
def ignored_data_in_folders_with_build_names(repo, tree):
    exclude(repo, "data/")
    tree.write("data/target/labels.csv")
    tree.write("data/coverage/a.csv")


@work("ignored-files", "scratch/analysis.py")
def own_file_in_a_folder_that_was_made_a_venv(repo, tree):
    exclude(repo, "scratch/")
    for name in ("pyvenv.cfg", "bin/activate", "analysis.py"):
        tree.write(f"scratch/{name}")


@work("ignored-files", "out/results.csv")
def ignored_out_folder_with_no_build_that_makes_it(repo, tree):
    exclude(repo, "out/")
    tree.write("out/results.csv")


@work("ignored-files", "node_modules")
def rebuildable_folder_that_the_main_checkout_links_to(repo, tree):
    (repo.path / "node_modules").symlink_to(tree.write("node_modules/a.js").parent)


@work("untracked-files", "two\nlines é.md")
def untracked_file_with_an_odd_name(repo, tree):
    tree.write("two\nlines é.md")


@work("untracked-files", ".claude/commands/ship.md")
def untracked_file_beside_litter(repo, tree):
    tree.write(".claude/settings.local.json")
    tree.write(".claude/commands/ship.md")


@work("untracked-files", "shortcut")
def untracked_symlink(repo, tree):
    (tree.path / "shortcut").symlink_to("README.md")


@work("modified-files", "README.md")
def modified_file(repo, tree):
    tree.write("README.md", "edited\n")


@work("modified-files", "README.md")
def deleted_file(repo, tree):
    (tree.path / "README.md").unlink()


@work("modified-files", "new.py")
def file_with_intent_to_add(repo, tree):
    tree.write("new.py")
    tree.git("add", "-N", "new.py")


@work("modified-files", "README.md")
def mode_change_that_config_hides(repo, tree):
    repo.git("config", "core.fileMode", "false")
    (tree.path / "README.md").chmod(0o755)


@work("modified-files", "README.md")
def edit_with_the_same_size_and_time(repo, tree):
    repo.git("config", "core.trustctime", "false")
    file = tree.path / "README.md"
    os.utime(file, (1e9, 1e9))
    tree.git("update-index", "--refresh")
    second = int(file.stat().st_ctime)
    while int(file.stat().st_ctime) == second:  # git compares whole seconds
        time.sleep(0.05)
        file.write_text("SHOP\n")
        os.utime(file, (1e9, 1e9))
    assert not tree.git("--no-optional-locks", "status", "--porcelain")


@work("staged-files", "README.md")
def content_that_is_only_in_the_index(repo, tree):
    tree.write("README.md", "staged\n")
    tree.git("add", "README.md")
    tree.write("README.md", "shop\n")


@work("staged-files", "README.md")
def staged_content_of_a_deleted_folder(repo, tree):
    tree.write("README.md", "staged\n")
    tree.git("add", "README.md")
    shutil.rmtree(tree.path)


@work("hidden-edits", "README.md")
def edit_to_an_assume_unchanged_file(repo, tree):
    tree.git("update-index", "--assume-unchanged", "README.md")
    tree.write("README.md", "edited\n")


@work("hidden-edits", "README.md")
def edit_to_a_skip_worktree_file(repo, tree):
    tree.git("update-index", "--skip-worktree", "README.md")
    tree.write("README.md", "edited\n")


@work("hidden-edits", "app.py")
def edit_under_ignore_stat(repo, tree):
    repo.git("config", "core.ignoreStat", "true")
    tree.commit({"app.py": "one\n"})
    tree.write("app.py", "edited\n")


@work("ignored-files", ".env")
def env_file_that_is_only_here(repo, tree):
    tree.write(".env", "KEY=1\n")


@work("ignored-files", ".env")
def env_file_that_differs_from_the_main_checkouts(repo, tree):
    for checkout, content in ((repo, "KEY=1\n"), (tree, "KEY=2\n")):
        os.utime(checkout.write(".env", content), (1e9, 1e9))


@work("ignored-files", ".env")
def env_file_that_the_main_checkout_links_to(repo, tree):
    (repo.path / ".env").symlink_to(tree.write(".env", "KEY=1\n"))


@work("ignored-files", "plan.notes")
def file_that_a_global_ignore_file_hides(repo, tree):
    Tree(repo.path.parent / "home").write(".config/git/ignore", "*.notes\n")
    tree.write("plan.notes")


@work("ignored-files", "scratch/deep/idea.md")
def notes_in_an_ignored_folder(repo, tree):
    exclude(repo, "scratch/")
    tree.write("scratch/deep/idea.md")


@work("ignored-files", "scratch/idea.md")
def notes_in_a_folder_that_ignores_itself(repo, tree):
    tree.write("scratch/.gitignore", "*\n")
    tree.write("scratch/idea.md")


@work("ignored-files", "build/.env")
def env_file_in_a_tracked_folder_called_build(repo, tree):
    tree.commit({"build/rules.py": "rules\n"})
    tree.write("build/.env")


@work("ignored-files", "data/results.csv")
def folder_with_a_false_cache_tag(repo, tree):
    exclude(repo, "data/")
    tree.write("data/CACHEDIR.TAG", "not the signature\n")
    tree.write("data/results.csv")


@work("nested-repository", "experiment")
def untracked_repository(repo, tree):
    Repo.create(tree.path / "experiment")


@work("nested-repository", "experiment")
def untracked_repository_with_no_commit(repo, tree):
    tree.git("init", "-q", "experiment")


@work("nested-repository", "scratch/deep/fork")
def repository_in_an_ignored_folder(repo, tree):
    exclude(repo, "scratch/")
    Repo.create(tree.path / "scratch/deep/fork")


@work("nested-repository", "node_modules/@shop/fork")
def repository_in_a_rebuildable_folder(repo, tree):
    Repo.create(tree.path / "node_modules/@shop/fork")


@work("nested-repository", "node_modules/guest")
def worktree_of_another_repository(repo, tree):
    Repo.create(repo.path.parent / "other").worktree("guest", at=tree.path / "node_modules/guest")


@work("detached-commits", "Try an idea")
def commit_on_a_detached_head(repo, tree):
    tree.git("switch", "-q", "--detach")
    tree.commit({"idea.py": "idea\n"}, "Try an idea")


@work("detached-commits", "Try an idea")
def detached_commit_of_a_deleted_folder(repo, tree):
    commit_on_a_detached_head(repo, tree)
    shutil.rmtree(tree.path)


@work("detached-commits", "Try an idea")
def commit_that_only_the_reflog_holds(repo, tree):
    commit_on_a_detached_head(repo, tree)
    tree.git("switch", "-q", tree.branch)


@work("detached-commits", "Try an idea")
def commit_that_was_left_visited_and_left_again(repo, tree):
    commit_that_only_the_reflog_holds(repo, tree)
    tree.git("switch", "-q", "--detach", "HEAD@{1}")
    tree.git("switch", "-q", tree.branch)


@work("detached-commits", "Saved")
def commit_that_only_a_private_ref_holds(repo, tree):
    tree.write("idea.py")
    tree.git("add", "idea.py")
    saved = tree.git("commit-tree", "-p", "HEAD", "-m", "Saved", tree.git("write-tree"))
    tree.git("update-ref", "refs/worktree/saved", saved)
    tree.git("reset", "-q", "--hard")


@work("paused-operation", "rebase")
def paused_rebase_with_an_autostash(repo, tree):
    tree.write("README.md", "edited\n")
    tree.git("rebase", "--autostash", "--exec", "false", "HEAD~", check=False)
    assert not tree.git("status", "--porcelain")


@work("paused-operation", "merge")
def paused_merge_with_a_clean_tree(repo, tree):
    tree.git("merge", "--no-commit", "--no-ff", "main")
    assert not tree.git("status", "--porcelain")


@work("paused-operation", "bisect")
def paused_bisect(repo, tree):
    tree.git("bisect", "start")


@work("modified-files", "README.md")
def conflict_in_a_cherry_pick(repo, tree):
    theirs = repo.commit({"README.md": "theirs\n"})
    tree.commit({"README.md": "ours\n"})
    tree.git("cherry-pick", theirs, check=False)


def assert_kept(repo, name):
    arrange, code, named = WORK[name]
    tree = finished(repo)
    arrange(repo, tree)
    result = sweep(repo)
    item = find(result["kept"], tree)
    assert item["verdict"] == "has-work"
    assert named in reasons(item)[code]
    assert item["next_command"].startswith(f"worktidy {'remove --force' if item['gone'] else 'archive'} ")
    assert all(item["kind"] == "branch" for item in result["removed"])
    assert tree.path.as_posix() in repo.git("worktree", "list")


@pytest.mark.parametrize("name", WORK)
def test_work_keeps_the_worktree(repo, name):
    assert_kept(repo, name)


@pytest.mark.parametrize(
    "name",
    [
        "edit_to_an_assume_unchanged_file",
        "commit_that_only_the_reflog_holds",
        "commit_that_only_a_private_ref_holds",
        "paused_rebase_with_an_autostash",
    ],
)
def test_work_is_found_in_every_storage_format(any_repo, name):
    assert_kept(any_repo, name)


def test_a_clean_worktree_goes_while_its_unmerged_branch_stays(repo):
    tree = finished(repo, merged=None)
    run = clean_up(repo)
    assert find(run.json["removed"], tree)["verdict"] == "safe"
    assert "1 commit not on main" in reasons(find(run.json["kept"], "done"))["unmerged-commits"]
    assert "done" in repo.branches()


def test_an_edit_makes_an_old_worktree_recent(repo):
    trees = {name: repo.worktree(name, env=days_ago(9)) for name in ("old", "new", "deletion")}
    backdate(trees["old"].write("notes.md"), 9)
    trees["new"].write("notes.md")
    trees["deletion"].commit({"src/deep/app.py": "app\n"}, env=days_ago(9))
    shutil.rmtree(trees["deletion"].path / "src")
    items = repo.items()
    assert {name: verdict(find(items, tree)) for name, tree in trees.items()} == {
        "old": ("has-work", "untracked-files"),
        "new": ("active", "recently-touched"),
        "deletion": ("active", "recently-touched"),
    }
