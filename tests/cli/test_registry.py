import json

import pytest

from support.files import settled
from support.repo import WORKTIDY, Running


def test_add_stores_an_absolute_path_that_gsd_ralph_can_read(repo):
    tree = repo.worktree("login")

    assert repo.run("registry", "add", "3", "../login").code == 0
    assert repo.run("registry", "add", "03", tree.path, "--json").json["added"] is False

    [entry] = repo.registry["3"]
    assert repo.registry["version"] == 1
    assert list(entry) == ["worktree_path", "branch", "created_at"]
    assert (entry["worktree_path"], entry["branch"]) == (str(tree.path), "login")
    assert repo.git("status", "--porcelain") == ""
    assert repo.run("registry", "list").out == f"phase 3  login  {tree.path}\n"


def test_a_branch_alone_is_registered_for_the_main_checkout(repo):
    repo.git("branch", "auth")
    repo.run("registry", "add", "3", "auth")
    assert repo.registry["3"][0]["worktree_path"] == "__MAIN_WORKTREE__"


@pytest.mark.parametrize(
    ("phase", "item", "cause"), [("3", "nowhere", "nowhere"), ("version", "main", "not a phase")]
)
def test_add_refuses_bad_input(repo, phase, item, cause):
    run = repo.run("registry", "add", phase, item)
    assert run.code == 2 and cause in run.err
    assert not repo.registry_file.exists()


def test_ten_writers_at_once_lose_no_entry_and_no_unknown_field(repo):
    repo.write(
        repo.registry_file, '{"version": 1, "owner": {"team": "a"}, "9": [{"branch": "x", "note": 1}]}'
    )
    names = [f"topic{number}" for number in range(10)]
    for name in names:
        repo.git("branch", name)

    writers = [Running([*WORKTIDY, "registry", "add", "3", name], repo.path) for name in names]

    assert [writer.finish().code for writer in writers] == [0] * 10
    assert sorted(entry["branch"] for entry in repo.registry["3"]) == names
    assert (repo.registry["owner"], repo.registry["9"]) == ({"team": "a"}, [{"branch": "x", "note": 1}])


def test_remove_drops_only_entries_and_can_be_undone(repo):
    trees = [repo.worktree(name, phase=3) for name in ("one", "two", "three")]
    before = repo.registry_file.read_bytes()

    assert repo.run("registry", "remove", "3", "../one").code == 0
    assert [entry["branch"] for entry in repo.registry["3"]] == ["two", "three"]
    assert repo.run("registry", "remove", "3", "nowhere").code == 2
    assert repo.run("registry", "remove", "3").code == 0
    assert repo.registry == {"version": 1}
    assert all(tree.path.exists() for tree in trees)

    assert [repo.run("undo").code for _ in range(2)] == [0, 0]
    assert repo.registry_file.read_bytes() == before


@pytest.fixture
def damaged(repo):
    repo.worktree("one", phase=3, merged="merge")
    repo.worktree("two", phase=3, merged="merge")
    text = repo.registry_file.read_text()
    repo.registry_file.write_text(text[: text.rindex('"worktree_path"') + 8])
    return repo.registry_file.read_bytes()


def test_a_damaged_registry_is_never_overwritten(repo, damaged):
    settled(repo.registry_file)
    for command in ("cleanup 3 --force", "registry add 3 main", "registry remove 3", "registry list"):
        run = repo.run(*command.split())
        assert run.code == 2 and "worktree-registry.json:10" in run.err, command
        assert repo.registry_file.read_bytes() == damaged, command


def test_repair_salvages_and_keeps_the_damaged_file_for_undo(repo, damaged):
    status = repo.run("status", "--json").json
    assert [(each["path"], each["line"]) for each in status["problems"]] == [(str(repo.registry_file), 10)]
    assert repo.run("status").out.endswith("Next: worktidy registry repair\n")
    assert repo.run("registry", "repair").code == 2

    assert repo.run("registry", "repair", "--yes").code == 0
    assert [entry["branch"] for entry in repo.registry["3"]] == ["one"]

    assert repo.run("trash", "empty", "--yes", "--json").json["removed"] == []
    assert repo.run("undo").code == 0
    assert repo.registry_file.read_bytes() == damaged


def test_repair_leaves_a_sound_or_newer_registry_alone(repo):
    assert "needs no repair" in repo.run("registry", "repair").out
    newer = json.dumps({"version": 2, "3": []})
    repo.write(repo.registry_file, newer)
    run = repo.run("registry", "repair", "--force")
    assert run.code == 2 and "version 2" in run.err
    assert repo.registry_file.read_text() == newer
