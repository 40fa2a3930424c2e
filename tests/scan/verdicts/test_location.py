"""A worktree that is moved, out of reach or not provably this repository's is never touched."""

import os
import shlex
import shutil

import pytest

from support.faults import run_bound_by_permissions
from support.repo import Repo, Tree
from support.verdicts import clean_up, exclude, find, finished, reasons, verdict


def assert_protected(repo, subject, code):
    entries = sorted(os.listdir(repo.path / ".git/worktrees"))
    run = clean_up(repo, "1", "--force")
    item = find(run.json["kept"], subject)
    assert verdict(item) == ("protected", code)
    assert (run.code, run.json["removed"]) == (3, [])
    assert sorted(os.listdir(repo.path / ".git/worktrees")) == entries
    return item


def follow_advice(repo, item):
    program, *args = shlex.split(item["next_command"])
    assert program == "git"
    repo.git(*args, check=False)  # git 2.39 exits 1 after it has restored a .git file


@pytest.mark.parametrize("sign", ["its name", "a process", "the caller"])
def test_a_worktree_that_was_moved_further_away_is_found(repo, tmp_path, sleeper, sign):
    tree = finished(repo, at=repo.path / ".claude/worktrees/x")
    moved = tmp_path.resolve() / ("keep/x" if sign == "its name" else "far/away/renamed")
    deep = moved / "src"
    moved.parent.mkdir(parents=True)
    tree.path.rename(moved)
    deep.mkdir()
    if sign == "a process":
        sleeper(deep)
    run = repo.run("-C", deep if sign == "the caller" else repo.path, "remove", "--force", "--json", moved)
    assert verdict(find(run.json["kept"], tree)) == ("protected", "moved")


def test_a_distant_stray_of_the_same_name_is_not_taken_for_it(repo, tmp_path, sleeper):
    tree = finished(repo)
    shutil.rmtree(tree.path)
    stray = Tree(tmp_path).write("far/away/done/.git", f"gitdir: {tmp_path}/deleted/.git/worktrees/done\n")
    sleeper(stray.parent)
    assert repo.item(tree)["verdict"] == "safe"


def test_a_moved_worktree_comes_with_its_repair(repo):
    tree = finished(repo)
    moved = tree.path.rename(tree.path.with_name("elsewhere"))
    item = assert_protected(repo, tree, "moved")
    assert str(moved) in reasons(item)["moved"]
    follow_advice(repo, item)
    assert repo.item(moved)["verdict"] == "safe"


@pytest.mark.parametrize("place", ["done", "shop/.claude/worktrees/done"])
def test_a_moved_project_comes_with_its_repair(repo, tmp_path, place):
    tree = finished(repo, at=tmp_path / place)
    repo = Repo(repo.path.rename(tmp_path / "store"))
    follow_advice(repo, assert_protected(repo, tree, "moved"))
    assert repo.item(tmp_path / place.replace("shop", "store"))["verdict"] == "safe"


def test_a_missing_git_file_comes_with_its_repair(repo):
    tree = finished(repo, at=repo.path / "inside")
    (tree.path / ".git").unlink()
    follow_advice(repo, assert_protected(repo, tree, "not-this-repository"))
    assert repo.item(tree)["verdict"] == "safe"


def test_an_unmounted_disk(repo, tmp_path):
    tree = finished(repo, at=tmp_path / "disk/done")
    (tmp_path / "drawer").mkdir()
    (tmp_path / "disk").rename(tmp_path / "drawer/unplugged")
    assert_protected(repo, tree, "out-of-reach")


@pytest.mark.parametrize(
    "spelling",
    [
        "/worktidy-container/done/.git",
        "/done/.git",
        "C:/code/done/.git",
        "C:\\code\\done\\.git",
        "//wsl$/U/done/.git",
    ],
)
def test_a_path_from_a_container_or_another_system_keeps_its_branch_too(repo, spelling):
    tree = finished(repo)
    (tree.entry / "gitdir").write_text(f"{spelling}\n")
    shutil.rmtree(tree.path)
    items = repo.items()
    [linked] = [item for item in items if item["kind"] == "worktree" and item["path"] != str(repo.path)]
    assert (*verdict(linked), linked["branch"]) == ("protected", "out-of-reach", "done")
    assert verdict(find(items, "done")) == ("in-use", "checked-out")


def test_a_symlink_in_place_of_the_folder(repo, tmp_path):
    tree = finished(repo)
    (tmp_path / "far").mkdir()
    tree.path.symlink_to(tree.path.rename(tmp_path / "far/done"))
    assert_protected(repo, tree, "moved")
    assert (tree.path / "README.md").exists()


def test_another_repository_in_place_of_the_folder(repo):
    tree = finished(repo)
    shutil.rmtree(tree.path)
    Repo.create(tree.path)
    assert_protected(repo, tree, "not-this-repository")


def test_a_copy_of_a_repository_never_touches_the_originals_worktrees(repo, tmp_path):
    outside, inside = finished(repo), finished(repo, "inner", at=repo.path / ".claude/worktrees/inner")
    copy = Repo(shutil.copytree(repo.path, tmp_path / "copy", symlinks=True))
    assert "repair" not in assert_protected(copy, outside, "not-this-repository")["next_command"]
    assert copy.run("remove", "--force", "--even-if-in-use", outside.path, inside.path).code == 3
    assert {"done", "inner"} <= set(clean_up(repo).names("removed"))


def test_no_repair_is_offered_in_a_copy(repo, tmp_path):
    finished(repo, "sound")
    broken = finished(repo)
    (broken.path / ".git").unlink()
    copy = Repo(shutil.copytree(repo.path, tmp_path / "copy", symlinks=True))
    assert "repair" not in assert_protected(copy, broken, "not-this-repository")["next_command"]


@pytest.mark.parametrize("id_is_reused", [False, True])
def test_a_folder_that_git_has_forgotten_holds_work(repo, tmp_path, id_is_reused):
    tree = finished(repo)
    tree.write("notes.md")
    shutil.rmtree(tree.entry)
    if id_is_reused:
        assert repo.worktree("next", at=tmp_path / "new/done").entry.name == "done"
    item = find(clean_up(repo).json["kept"], tree)
    assert (item["kind"], item["verdict"]) == ("folder", "has-work")
    assert "notes.md" in reasons(item)["leftover-folder"]
    assert find(clean_up(repo, "--force").json["removed"], tree)
    assert (repo.path / ".git/worktrees/done").exists() == id_is_reused


def test_a_copy_of_a_worktree_is_a_leftover(repo, tmp_path):
    tree = finished(repo)
    copy = shutil.copytree(tree.path, tmp_path / "done copy")
    items = repo.items()
    assert verdict(find(items, copy)) == ("has-work", "leftover-folder")
    assert find(items, tree)["verdict"] == "safe"


def test_a_record_cannot_point_a_cleanup_at_a_plain_folder(repo, home):
    precious = Tree(home).write("documents/thesis.md")
    repo.register(1, precious.parent, "gone")
    repo.complete(1)
    kept = clean_up(repo, "1", "--force").json["kept"]
    assert verdict(find(kept, precious.parent)) == ("protected", "not-a-worktree")
    assert precious.exists()


def test_a_damaged_index_protects_only_its_worktree(repo):
    damaged, sound = finished(repo), finished(repo, "sound")
    (damaged.entry / "index").write_bytes(b"nonsense")
    run = clean_up(repo, "--force")
    assert verdict(find(run.json["kept"], damaged)) == ("protected", "unreadable")
    assert find(run.json["removed"], sound)


@pytest.mark.parametrize("folder", ["untracked", "ignored"])
def test_a_folder_that_cannot_be_listed_does_not_pass_as_empty(repo, folder):
    exclude(repo, "ignored/")
    tree = finished(repo)
    closed = tree.write(f"{folder}/notes.md").parent
    closed.chmod(0)
    try:
        run = run_bound_by_permissions(repo, "cleanup", "1", "--force", "--json")
    finally:
        closed.chmod(0o700)
    assert verdict(find(run.json["kept"], tree)) == ("protected", "unreadable")


def test_a_newline_in_a_path(repo, tmp_path):
    tree = repo.worktree("odd", at=tmp_path / "two\nlines", merged="merge")
    assert find(clean_up(repo, "--unowned").json["removed"], tree)["branch"] == "odd"
    assert not tree.path.exists()


def test_odd_links_beside_the_repository_are_skipped(repo, tmp_path):
    tree, gone = finished(repo), finished(repo, "gone")
    shutil.rmtree(gone.path)
    closed = Tree(tmp_path).write("closed/inner/file").parent.parent
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "forbidden").symlink_to(closed / "inner")
    Tree(tmp_path).write("stranger/.git", f"gitdir: {closed}/inner/.git/worktrees/gone\n").parent.rename(
        Tree(tmp_path).write("far/file").with_name("gone")
    )
    closed.chmod(0)
    try:
        run = run_bound_by_permissions(repo, "status", "--json")
    finally:
        closed.chmod(0o700)
    assert find(run.json["items"], tree)["verdict"] == "safe"


def test_folders_in_an_agents_place_that_git_does_not_know(repo, tmp_path):
    place = repo.path / ".claude/worktrees"
    for name in ("lost", "team/lost", "deep/er/lost"):
        tree = repo.worktree(name.replace("/", "-"), at=place / name)
        shutil.rmtree(tree.entry)
        (tree.path / ".git").unlink()
    repo.worktree("known", at=place / "team/known")
    Tree(place).write("remains/src/notes.md")
    (place / "empty/inner").mkdir(parents=True)
    other = Repo.create(place / "clones/other")
    other.worktree("theirs", at=place / "theirs")
    repo.commit({".claude/worktrees/docs/how.md": "ours\n"})
    (place / "link").symlink_to(other.path.parent)
    for shared in ("shop.worktrees/notes", "home/.cursor/worktrees/shop/abc"):
        Tree(tmp_path / shared).write("README.md")
    folders = [item for item in repo.items() if item["kind"] == "folder"]
    names = sorted(os.path.relpath(item["path"], place) for item in folders)
    assert names == ["deep/er/lost", "lost", "remains", "team/lost"]
    assert {item["work"][0]["code"] for item in folders} == {"leftover-folder"}
    assert clean_up(repo, "--unowned").json["removed"] == []
    assert repo.run("remove", "--force", place / "lost").code == 0
    assert repo.run("undo").code == 0
    assert (place / "lost/lost.txt").exists()
