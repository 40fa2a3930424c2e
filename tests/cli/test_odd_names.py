import shlex

import pytest

from support.repo import Repo
from support.terminal import at_terminal

pytestmark = pytest.mark.slow

NAMES = [
    "with space",
    "$HOME",
    "[bold red]x[1]",
    "new\nline",
    "日本語 é",
    "latin-\udce9",
    "\x1b[2Jesc",
    "-f",
]


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_an_odd_folder_name_is_found_removed_and_restored(tmp_path, name):
    repo = Repo.create(tmp_path / f"{name} shop")
    tree = repo.worktree("login", at=tmp_path / name, merged="squash")
    notes = tree.write(f"{name}.md")
    assert repo.run("registry", "add", "3", tree.path).code == 0

    kept = repo.run("cleanup", "3", "--yes", "--json")
    [command] = [item["next_command"] for item in kept.json["kept"] if item["kind"] == "worktree"]
    assert repo.run(*shlex.split(command)[1:]).code == 0
    assert not tree.path.exists() and repo.run("undo").code == 0
    assert repo.run("remove", "--force", tree.path).code == 0
    assert not tree.path.exists() and repo.registry == {"version": 1}

    assert repo.run("undo").code == 0
    assert notes.exists() and tree.git("branch", "--show-current") == "login"


def test_control_characters_do_not_reach_the_terminal_and_markup_stays_text(repo):
    tree = repo.worktree("login", at=repo.path.parent / "[bold]x\x1b]0;title\x07", phase=3)
    tree.commit({"a.txt": "a"}, "Subject \x1b[31m\u202e")
    tree.write("\x9b2J\r.md")
    for args in (["status"], ["registry", "list"], ["cleanup", "3", "--force"], ["trash", "list"], ["undo"]):
        out = at_terminal(*args, cwd=repo.path, env={"NO_COLOR": "1", "TERM": "dumb"}).out
        assert "[bold]x\\x1b]0;title\\x07" in out
        assert not set(out) & set("\x1b\x07\x9b\u202e\r")


def test_a_terminal_that_cannot_show_a_name_gets_it_spelled_out(repo):
    repo.worktree("login", at=repo.path.parent / "日本")
    assert "\\u65e5" in repo.run(env={"PYTHONIOENCODING": "latin-1"}).out


@pytest.mark.parametrize("name", ["-D", "--force", "v1", "@", "ü/$x"])
def test_an_odd_branch_name_is_taken_as_a_name(repo, name):
    repo.git("tag", "v1")
    tip = repo.git("commit-tree", "-p", "HEAD", "-m", "Mine", repo.git("mktree"))
    repo.git("update-ref", f"refs/heads/{name}", tip)
    repo.git("config", f"branch.{name}.description", "-mine")

    assert repo.run("remove", "--yes", "--", name).code == 3
    assert repo.run("remove", "--force", "--", name).code == 0
    assert (repo.branches(), repo.git("tag")) == (["main"], "v1")

    assert repo.run("undo").code == 0
    assert repo.git("rev-parse", f"refs/heads/{name}") == tip
    assert repo.git("config", f"branch.{name}.description") == "-mine"
