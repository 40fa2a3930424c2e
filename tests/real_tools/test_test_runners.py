"""A test runner in the main checkout finds nothing in the trash. Needs node on the PATH."""

import os
import shutil
import subprocess
import sys

import pytest

from support import snapshot, trash

SCRIPTS = ("cart.test.js", "test/helper.mjs")


def with_tests(repo, name, **options):
    tree = repo.worktree(name, **options)
    tree.commit(
        {**dict.fromkeys(SCRIPTS, 'console.log("TRASHED")\n'), "test_cart.py": "def test_TRASHED(): ..."}
    )
    return tree


def with_untracked_test(tree):
    tree.write("test/new.test.js", 'console.log("TRASHED")\n')
    return tree


def assert_nothing_is_found(folder):
    (folder / "own.test.js").write_text('console.log("OWN")\n')
    node = subprocess.run(["node", "--test"], cwd=folder, capture_output=True, text=True)
    assert (node.returncode, "OWN" in node.stdout, "TRASHED" in node.stdout) == (0, True, False), node.stdout
    collect = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"]
    assert "no tests collected" in subprocess.run(collect, cwd=folder, capture_output=True, text=True).stdout
    (folder / "own.test.js").unlink()


@pytest.mark.parametrize("stage", trash.STAGES)
def test_nothing_is_found_and_all_comes_back(repo, stage):
    tree = with_untracked_test(with_tests(repo, "cart"))
    before = snapshot.contents(tree.path)
    trash.take_to(stage, repo, tree)
    assert_nothing_is_found(repo.path)
    assert trash.problems(repo) == []
    trash.undo_all(repo)
    assert snapshot.contents(tree.path) == before and trash.stored(repo) == []
    assert (tree.path / "test/new.test.js").stat().st_nlink == 1


@pytest.mark.parametrize("is_packed", [False, True])
def test_nothing_is_found_in_a_side_trash(repo, tmp_path, is_packed):
    with trash.other_file_system(tmp_path) as far:
        tree = with_untracked_test(with_tests(repo, "cart", at=far / "cart"))
        trash.remove_all(repo, tree)
        assert os.listdir(far) == [".worktidy-trash"]
        assert_nothing_is_found(far)
        if is_packed:
            trash.slim(repo)
            assert os.listdir(far) == []
        trash.undo_all(repo)
        assert os.listdir(far) == ["cart"] and (tree.path / "test/new.test.js").exists()


def test_work_outlasts_the_deletion_of_every_node_modules(repo):
    repo.commit({"package.json": "{}", ".gitignore": "dist/\nnode_modules/\n*.log\n"})
    tree = trash.with_modules(trash.add_work(with_tests(repo, "cart")))
    tree.write("dist/deep/model.pt", "a scan takes this for output\n"), tree.write("train.log", "loss\n")
    trash.remove_all(repo, tree)
    shutil.rmtree(trash.folder(repo) / "node_modules")
    trash.expire(repo, 1000), trash.empty(repo)

    [failed] = trash.undo(repo).failed

    [links] = trash.folder(repo).glob("*-work")
    assert str(links) in failed.reasons[0].message
    assert {file.name: file.read_text() for file in links.rglob("*.saved")} == {
        "model.pt.saved": "a scan takes this for output\n",
        "train.log.saved": "loss\n",
        "README.md.saved": "edited in cart\n",
        "notes.md.saved": "notes of cart\n",
        ".env.saved": "SECRET=cart\n",
    }


def test_scripts_that_are_no_tests_are_not_hidden(repo):
    tree = repo.worktree("cart")
    tree.commit({"src/index.js": 'console.log("TRASHED")\n'})
    trash.remove_all(repo, tree)
    assert trash.trashed_tree(repo).parent.name == "files"
    assert_nothing_is_found(repo.path)


def test_estimate_counts_work_that_has_two_names(repo):
    tree = with_tests(repo, "cart")
    tree.write("data.csv", "1,2,3\n" * 500_000)
    trash.remove_all(repo, tree)
    estimate = repo.run("slim", "--dry-run", "--json").json["freed"]
    slimmed = trash.slim(repo)
    assert estimate == pytest.approx(slimmed.freed, rel=0.1) and "link" not in " ".join(
        note.text for note in slimmed.notes
    )
