"""Worktrees whose repository is gone."""

import os
import shlex
import shutil

import pytest

from support import apps
from support.repo import Repo
from support.tables import slow_but


def files(folder):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*") if path.is_file()}


def test_a_stray_holds_work_and_a_status_makes_no_store(home, run, stray):
    path = stray(".codex/worktrees/a1b2/shop")

    (item,) = run("status", "--everywhere", "--json").json["strays"]
    assert (item["path"], item["verdict"], item["owner"]["harness"]) == (str(path), "has-work", "codex")
    assert run("cleanup", "--everywhere", "--archive", "--dry-run").code == 0
    assert not (home / ".local/share").exists()

    assert run("cleanup", "--everywhere", "--yes", "--json").json["strays"][0]["outcome"] == "kept"
    assert run("remove", "--yes", path).code == 3
    assert run(*shlex.split(item["next_command"])[1:]).code == 0
    assert not path.exists()


@pytest.mark.parametrize(
    ("take", "restore"),
    [
        ("archive -y PATH", "undo"),
        ("remove --force PATH", "undo --only PATH"),
        ("remove --force --free PATH", "undo --everywhere"),
        ("cleanup --everywhere --archive -y", "undo --everywhere"),
        ("cleanup --under src --force -y", "undo --under src"),
    ],
)
def test_it_goes_and_comes_back(run, stray, take, restore):
    path = stray("src/shop-idea")
    before = files(path)

    assert run(*(path if word == "PATH" else word for word in take.split())).code == 0
    assert not path.exists()
    run("trash", "empty", "--everywhere", "--yes")
    assert run("trash", "get", path, "notes.md").out == "only here\n"
    assert run(*(path if word == "PATH" else word for word in restore.split())).code == 0
    assert files(path) == before


def test_a_dry_run_foresees_what_packing_it_frees(run, stray):
    path = stray("src/shop-idea")
    (path / "__pycache__").mkdir()
    (path / "__pycache__/idea.cpython-311.pyc").write_bytes(os.urandom(2_000_000))

    foreseen, done = (run("archive", path, flag, "--json").json for flag in ("--dry-run", "--yes"))

    assert foreseen["freed"] == pytest.approx(done["freed"], rel=0.03)
    assert foreseen["freed"] > 1_900_000 and foreseen["dropped"] == done["dropped"]


@pytest.mark.parametrize(
    ("app", "state", "verdict"),
    [
        ("codex", None, "has-work"),
        ("codex", "pinned", "in-use"),
        ("claude-squad", "running", "in-use"),
        ("t3-code", "running", "in-use"),
        ("claude-squad", "half-written", "active"),
    ],
)
def test_its_session_still_names_it_and_keeps_it(home, run, app, state, verdict):
    repo = Repo.create(home.resolve() / "shop")
    tree = apps.merged_worktree(repo, app, at=home.resolve() / apps.PLACES[app][0].removeprefix("home/"))
    record = apps.record(app, repo.path, tree, "Fix the VAT", state)
    if state == "half-written":
        record.write_text('{"instances": [')
    shutil.rmtree(repo.path)

    (item,) = run("cleanup", "--everywhere", "--force", "--yes", "--json").json["strays"]

    assert (item["verdict"], tree.path.exists()) == (verdict, state is not None)
    assert (item["title"] == "Fix the VAT") == (state != "half-written")


@pytest.mark.parametrize("place", slow_but(["inner", ".claude/worktrees/inner", "a/b/inner"], "a/b/inner"))
def test_it_stays_while_it_holds_a_worktree_of_a_repository_that_lives(repo, run, stray, place):
    path = stray("src/shop-idea")
    inner = repo.worktree("inner", at=path / place)

    run("cleanup", "--under", "src", "--force", "--yes")
    (item,) = run("status", "--under", "src", "--json").json["strays"]
    assert (item["verdict"], inner.path.exists()) == ("protected", True)

    shutil.rmtree(repo.path)
    assert run("remove", "--force", path).code == 0


def test_named_from_a_repository_it_is_not_that_ones_to_undo(repo, run, stray):
    path = stray("src/shop-idea")
    assert repo.run("remove", "--force", path, "main").code == 2

    assert "undo --everywhere" in repo.run("archive", "--yes", path).err
    repo.run("undo")
    assert not path.exists()
    repo.run("undo", "--only", path)
    assert path.exists()


def test_under_reaches_only_its_own_part_of_their_trash(run, stray):
    inside, outside = stray("src/one"), stray("code/two")
    run("cleanup", "--everywhere", "--force", "--yes")

    run("trash", "empty", "--under", "src", "--force", "--yes")
    run("undo", "--under", "src")
    assert (inside.exists(), outside.exists()) == (True, False)
    assert run("undo", "--under", "src").code == 0
    assert not outside.exists()
    run("undo", "--everywhere")
    assert outside.exists()


def test_no_sweep_takes_what_may_be_alive(home, run, stray, sleeper):
    busy, protected, mounted = stray("src/busy"), stray("src/keep-me"), stray("src/mounted")
    sleeper(busy)
    (home / ".config/worktidy").mkdir(parents=True)
    (home / ".config/worktidy/config.toml").write_text('protect = ["keep-*"]')
    (mounted / ".git").write_text("gitdir: /no-such-disk/shop/.git/worktrees/idea\n")
    repo = Repo.create(home / "src/shop")
    of_moved = repo.worktree("login").path
    repo.path.rename(home / "src/renamed")

    kept = run("cleanup", "--everywhere", "--force", "--yes", "--json").json["strays"]

    assert {i["name"]: i["verdict"] for i in kept} == {
        "busy": "in-use",
        "mounted": "active",
    }
    assert all(path.exists() for path in (busy, protected, mounted, of_moved))


def test_the_json_of_many_has_the_strays_operation_and_the_notes_of_the_batch(home, run, stray):
    stray("src/shop-idea")
    Repo.create(home / "code/blog").worktree("draft", at=home / "src/blog-draft")

    done = run("cleanup", "--under", "src", "--archive", "--yes", "--json").json

    assert (done["strays_report"]["operation"], type(done["strays_report"]["freed"])) == ("1", int)
    assert (done["cancelled"], ["repository is elsewhere" in note for note in done["notes"]]) == (
        False,
        [True],
    )
