"""A run that nobody watches leaves what the user has restored."""

import pytest

UNATTENDED = ("--yes", "--quiet")


@pytest.fixture
def restored(repo):
    tree = repo.worktree("login", phase=3, merged="squash")
    repo.run("cleanup", "--yes")
    repo.run("undo")
    return tree


def test_an_unattended_cleanup_leaves_it_with_its_branch(repo, restored):
    for number, scope in enumerate([[], ["3"], ["--deep"], ["--under", ".."]]):
        other = repo.worktree(f"search{number}", phase=3, merged="squash")

        repo.run("cleanup", *scope, *UNATTENDED)

        assert (restored.path.exists(), other.path.exists()) == (True, False), scope
        assert repo.branches() == ["login", "main"], scope


def test_the_result_says_why_and_a_person_can_still_remove_it(repo, restored):
    kept = repo.run("cleanup", *UNATTENDED, "--json").json["kept"]

    assert [(item["verdict"], item["reasons"][0]["code"]) for item in kept] == [("active", "restored")] * 2
    repo.run("cleanup", "--yes")
    assert not restored.path.exists()


def test_a_new_worktree_in_its_place_is_not_spared(repo, restored):
    repo.run("cleanup", "--yes")
    repo.git("worktree", "add", "-q", "-b", "login", restored.path)
    restored.commit({"again.txt": "again\n"})
    repo.land("login")

    repo.run("cleanup", "--unowned", *UNATTENDED)

    assert not restored.path.exists()
