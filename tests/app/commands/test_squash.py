import subprocess

import pytest

from support import pilot
from support.dialogue import converse
from support.files import picture
from support.repo import Repo, Tree
from support.tables import slow_but


def everything(repo, tree):
    return picture(repo.path, tree.path), repo.git("show-ref"), repo.git("ls-files", "--stage")


@pytest.fixture
def clashing(repo):
    tree = pilot.started(repo, files={"README.md": "theirs\n", "a b.txt": "theirs\n", "fine.txt": "fine\n"})
    repo.commit({"README.md": "ours\n", "a b.txt": "ours\n"})
    return tree


def test_the_message_lists_the_commits_and_credits_their_authors(repo):
    tree = pilot.started(repo)
    other = {"GIT_AUTHOR_NAME": "Agent", "GIT_AUTHOR_EMAIL": "agent@example.invalid"}
    tree.commit({"b.py": ""}, "Check the form\n\nCo-Authored-By: Pair <pair@example.invalid>", other)

    commit = repo.run("close", "--yes", "--json").json["commit"]

    assert repo.git("log", "-1", "--format=%an%n%B", commit) == (
        "Test\nAdd login\n\n* Write add_login\n* Check the form\n\nPlan: add_login\n"
        "Co-authored-by: Agent <agent@example.invalid>\nCo-authored-by: Pair <pair@example.invalid>"
    )


@pytest.mark.slow
def test_the_users_message_and_signing_config_hold(repo, home):
    tree = pilot.started(repo)
    repo.git("config", "commit.gpgSign", "yes")
    repo.git("config", "gpg.format", "ssh")
    repo.git("config", "user.signingKey", home / "key")
    before = everything(repo, tree)

    assert repo.run("close", "--yes").code == 1
    assert everything(repo, tree) == before

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    assert repo.run("close", "--yes", "--message", "# 12: señal").code == 0
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "main")
    assert repo.git("log", "-1", "--format=%B") == "# 12: señal"


def test_the_users_staged_and_edited_files_are_left_alone(repo):
    pilot.started(repo)
    repo.write("staged.txt")
    repo.git("add", "staged.txt")
    repo.write("README.md", "edited\n")

    assert repo.run("close", "--yes").code == 0

    assert repo.git("show", "--name-only", "--format=") == "add_login.py"
    assert repo.git("status", "--porcelain", "-uno") == "M README.md\nA  staged.txt"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    slow_but(
        [
            ("README.md", "README.md"),
            ("new.txt", "new.txt"),
            (".env", ".env"),
            (".env/inner", ".env"),
            ("node_modules/a/patched.js", "node_modules/a/patched.js"),
            ("node_modules/a", "node_modules/a/mine.js"),
            ("config", "config/.env"),
        ],
        "README.md",
        ".env",
        "config",
    ),
)
def test_an_uncommitted_file_in_the_way_stops_the_close(repo, theirs, ours):
    tree = pilot.started(repo, files={theirs: "theirs\n"})
    repo.write(ours, "mine\n")
    before = everything(repo, tree)

    for flag in ("--dry-run", "--yes"):
        run = repo.run("close", flag)
        assert (run.code, "would overwrite" in run.err) == (1, True)
    assert everything(repo, tree) == before


@pytest.mark.slow
def test_files_and_folders_may_trade_places(repo):
    repo.commit({"folder/a": "a\n", "file": "b\n"})
    tree = pilot.started(repo)
    tree.git("rm", "-r", "folder", "file")
    tree.commit({"folder": "c\n", "file/d": "d\n"})

    assert repo.run("close", "--yes").code == 0
    assert ((repo.path / "folder").read_text(), (repo.path / "file/d").read_text()) == ("c\n", "d\n")


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
@pytest.mark.slow
def test_a_step_that_git_refuses_changes_nothing(repo, lock):
    tree = pilot.started(repo)
    repo.write(f".git/{lock}", "")
    before = everything(repo, tree)

    run = repo.run("close", "--yes")

    assert (run.code, "nothing was merged" in run.err) == (1, True)
    assert everything(repo, tree) == before


@pytest.mark.parametrize("is_checked_out", [False, True])
@pytest.mark.slow
def test_the_plans_base_advances_wherever_the_main_checkout_is(repo, tmp_path, is_checked_out):
    repo.git("switch", "-c", "release")
    pilot.started(repo)
    repo.git("switch", "main")
    if is_checked_out:
        repo.git("worktree", "add", tmp_path / "release", "release")

    assert repo.run("close", "--yes", "--json").json["base"] == "release"

    assert repo.git("diff", "--name-only", "main", "release") == "add_login.py"
    assert not (repo.path / "add_login.py").exists()
    assert (tmp_path / "release/add_login.py").exists() == is_checked_out


def test_a_bare_repository(repo, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "bare.git")
    bare = Repo(tmp_path / "bare.git")
    bare.git("worktree", "add", "-b", "work", tmp_path / "work")
    Tree(tmp_path / "work").commit({"a.txt": "a\n"})

    assert bare.run("close", "--yes", cwd=tmp_path / "work").code == 0
    assert (bare.git("show", "main:a.txt"), bare.branches()) == ("a", ["main"])


def test_a_conflict_changes_nothing_and_names_the_files_and_the_ways_on(repo, clashing):
    before = everything(repo, clashing)

    run = repo.run("close", "--force", "--json")

    assert (run.code, run.json["conflicts"], run.json["removed"]) == (1, ["README.md", "a b.txt"], [])
    assert f"git -C {clashing.path} merge main" in run.err
    assert f"worktidy close --no-merge {clashing.path}" in run.err
    assert converse(repo, "close", answers=[""]).code == 1
    assert everything(repo, clashing) == before


def test_a_conflict_can_be_resolved_in_the_worktree(repo, clashing):
    converse(repo, "close", answers=["r"])

    assert "<<<<<<<" in (clashing.path / "README.md").read_text()
    assert "a merge is paused" in repo.run("close", "--yes").err
    clashing.commit({"README.md": "both\n", "a b.txt": "both\n"})
    assert repo.run("close", "--yes").code == 0
    assert (repo.path / "README.md").read_text() == "both\n"
    assert repo.git("rev-list", "--merges", "main") == ""


def test_a_conflict_can_be_left_on_the_branch(repo, clashing):
    tips = repo.git("show-ref", "--heads")

    assert converse(repo, "close", answers=["k", "y"]).code == 0

    assert (clashing.path.exists(), repo.git("show-ref", "--heads"), pilot.marks(repo)) == (False, tips, [])
    assert (repo.path / ".pilot/plan/done/add_login.md").exists()
    assert repo.item(clashing.branch)["verdict"] == "has-work"
