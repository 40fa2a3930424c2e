"""A worktree that outlives its squash, and gets more commits."""


def closed_while_in_use(repo, tree, sleeper):
    process = sleeper(tree.path)
    result = repo.run("close", tree.path, "--yes", "--json").json
    process.kill()
    process.wait()
    assert tree.path.exists()
    return result


def test_a_later_close_merges_only_what_is_new(repo, sleeper):
    tree = repo.worktree("vat", commit=False)
    tree.commit({"vat.txt": "one\n", "draft.txt": "draft\n"}, "Add VAT")
    closed_while_in_use(repo, tree, sleeper)
    tree.commit({"vat.txt": "two\n"}, "Fix the rate")
    closed_while_in_use(repo, tree, sleeper)
    repo.commit({"other.txt": "other\n"})
    tree.git("rm", "draft.txt")
    tree.commit({"vat.txt": "three\n"}, "Fix it again")

    assert repo.run("close", tree.path, "--yes").code == 0

    assert (repo.path / "vat.txt").read_text() == "three\n"
    assert not (repo.path / "draft.txt").exists()
    assert (repo.path / "other.txt").exists()
    assert not tree.path.exists()
    assert repo.git("log", "--format=%s", "-4").splitlines()[::2] == ["Fix it again", "Fix the rate"]
    assert repo.git("rev-list", "--merges", "main") == ""


def test_a_squash_that_was_reverted_is_merged_again(repo, sleeper):
    tree = repo.worktree("vat", commit=False)
    tree.commit({"vat.txt": "one\n"})
    closed_while_in_use(repo, tree, sleeper)
    repo.git("revert", "--no-edit", "HEAD")
    tree.commit({"fix.txt": "fix\n"})

    assert repo.run("close", tree.path, "--yes").code == 0

    assert (repo.path / "vat.txt").exists()
    assert (repo.path / "fix.txt").exists()
