"""Which repositories a reach finds."""

import json
import os
from pathlib import Path

import pytest

from support.repo import Repo


def found(result):
    assert result.code == 0, result.err
    return sorted(Path(each["repository"]).name for each in result.json["repositories"])


def test_it_finds_the_users_repositories_and_no_others(home, run):
    shop = Repo.create(home / "src/shop")
    notes = Repo.create(home / "notes")
    for place in ("Projects/acme/api", "src/shop/clone", "src/build", "elsewhere/unknown"):
        Repo.create(home / place)
    for place in ("src/shop/node_modules/dep", "src/shop/vendor/lib", "src/.cache/x", "src/env/src/editable"):
        Repo.create(home / place)
    (home / "src/env/pyvenv.cfg").touch()
    shop.commit({"tests/fixture/a.txt": "a\n"})
    shop.git("init", "-q", "tests/fixture")
    shop.git("submodule", "add", "-q", notes.path, "module")
    shop.git("clone", "-q", "--bare", ".", home / "src/remote.git")
    (home / "src/loop").symlink_to(home / "src")
    (home / "src/out").symlink_to(home / "elsewhere")
    Repo.create(home / "odd/by-app").worktree("task", at=home / ".codex/worktrees/a1b2/task")
    Repo.create(home / "odd/by-use").run("status")

    everywhere = ["api", "build", "by-app", "by-use", "clone", "notes", "shop"]
    assert found(run("status", "--everywhere", "--json")) == everywhere
    assert found(run("status", "--under", "src", "--json")) == ["build", "clone", "shop"]
    assert found(run("status", "--under", "src/shop/tests", "--json")) == []
    of_app = run("status", "--under", ".codex", "--json")
    assert found(of_app) == []
    assert "by-app" in of_app.err
    assert not (shop.path / ".git/worktidy").exists()


def test_roots_replace_the_usual_folders_and_are_the_users_alone(home, run):
    Repo.create(home / "src/shop")
    blog = Repo.create(home / "odd/blog")
    config = home / ".config/worktidy/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('roots = ["~/odd", "~/missing"]')
    assert found(run("status", "--everywhere", "--json")) == ["blog"]

    config.write_text('roots = ["odd"]')
    refused = run("status", "--everywhere")
    assert (refused.code, "each absolute" in refused.err) == (2, True)

    config.unlink()
    blog.write(".worktidy.toml", 'roots = ["/"]')
    assert "not by a repository" in blog.run("status").out.replace("\n", " ")


@pytest.mark.slow
def test_a_broken_or_slow_repository_is_one_problem(home, run, finished):
    finished("src/shop")
    (home / "src/shop/broken/.git").mkdir(parents=True)
    slow = Repo.create(home / "src/slow")
    (slow.path / ".git/config").unlink()
    os.mkfifo(slow.path / ".git/config")

    result = run("status", "--everywhere", "--json", env={"WORKTIDY_GIT_TIMEOUT": "3"})

    assert found(result) == ["shop"]
    assert [Path(each["path"]).name for each in result.json["problems"]] == ["broken", "slow"]


def test_a_damaged_list_is_begun_anew_and_a_newer_one_is_left(home, repo):
    file = home / ".local/state/worktidy/repositories.json"
    file.parent.mkdir(parents=True)
    file.write_text("[")
    repo.run("status")
    assert json.loads(file.read_text()) == {"version": 1, "repositories": [str(repo.path)]}

    file.write_text('{"version": 2}')
    assert repo.run("status").code == 0
    assert file.read_text() == '{"version": 2}'


def test_outside_a_repository_the_error_names_the_flags(run):
    result = run("cleanup")
    assert result.code == 2
    assert "--everywhere" in result.err
    assert "--under DIR" in result.err


def test_the_demo_has_two_repositories(run):
    run("demo", "sample")
    assert found(run("status", "--under", "sample", "--json")) == ["blog", "shop"]


def test_a_status_with_little_to_show_says_why(home, run, finished):
    shop, _ = finished("src/shop")
    shop.worktree("idea", at=home / ".codex/worktrees/a1b2/shop")
    (home / "src/broken/.git").mkdir(parents=True)

    assert "skipped 1 repository" in run("status", "--everywhere").out
    assert "--everywhere also" in run("status", "--under", ".codex/worktrees").err
    assert "`worktidy status --everywhere`" in run("--everywhere").err


def test_names_in_settings_are_matched_in_an_ascii_locale(home, run):
    repo = Repo.create(home / "café/shop")
    repo.worktree("crème", merged="merge")
    config = home / ".config/worktidy/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('roots = ["~/café"]\nprotect = ["crème"]\n', encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    (status,) = run("status", "--everywhere", "--json", env=ascii_only).json["repositories"]

    assert {item["verdict"] for item in status["items"]} == {"protected"}
