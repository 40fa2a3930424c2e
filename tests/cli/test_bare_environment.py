"""Cron, a hook or an agent may start worktidy without the variables of the user's shell."""

import json

import pytest

from support import apps

NOTES = ".local/state/worktidy/moved-folders.json"


def cleanup(repo):
    return [item["name"] for item in repo.run("cleanup", "--yes", "--json").json["removed"]]


def run_once_with(repo, variable, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(variable, str(folder))
        repo.run("status")


@pytest.fixture
def moved(repo, tmp_path):
    """A config.toml in a moved folder, which protects one of two finished worktrees."""
    for name in ("kept", "other"):
        repo.worktree(name, phase=3, merged="squash")
    return repo.write(tmp_path / "dotfiles/worktidy/config.toml", 'protect = ["kept"]\n')


@pytest.mark.parametrize("usual_file", [None, "idle_days = 5\n"])
def test_a_protection_in_a_moved_folder_holds(repo, home, moved, usual_file):
    if usual_file:
        repo.write(home / ".config/worktidy/config.toml", usual_file)
    run_once_with(repo, "XDG_CONFIG_HOME", moved.parents[1])

    assert cleanup(repo) == ["other", "other"]
    assert json.loads((home / NOTES).read_text()) == {
        "version": 1,
        "folders": {"XDG_CONFIG_HOME": [str(moved.parents[1])]},
    }
    moved.write_text("protect = [")
    assert repo.run("cleanup", "--yes").code != 0
    moved.unlink()
    assert cleanup(repo) == ["kept", "kept"]


def test_a_bare_run_takes_the_other_settings_too_but_a_run_with_its_own_folder_does_not(
    repo, moved, tmp_path, monkeypatch
):
    moved.write_text('protect = ["kept"]\nbefore_remove = "exit 1"\n')
    run_once_with(repo, "XDG_CONFIG_HOME", moved.parents[1])

    assert cleanup(repo) == []
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "empty"))
    assert cleanup(repo) == ["other", "other"]


@pytest.mark.parametrize(
    ("app", "variable", "folder"),
    [("codex", "CODEX_HOME", ".codex"), ("claude-desktop", "XDG_CONFIG_HOME", ".config")],
)
def test_an_agents_records_in_a_moved_folder_keep_their_worktree(repo, home, tmp_path, app, variable, folder):
    place = tmp_path / "moved"
    inside = place / "worktrees/0a1f/shop" if app == "codex" else None
    tree = apps.merged_worktree(repo, app, at=inside)
    apps.record(app, repo.path, tree, "Fix VAT rounding", "pinned")
    place.mkdir(exist_ok=True)
    for each in (home / folder).iterdir():
        each.rename(place / each.name)
    assert repo.item(tree.path)["verdict"] == "safe"

    run_once_with(repo, variable, place)

    item = repo.item(tree.path)
    assert (item["verdict"], item["title"], bool(item["owner"])) == ("in-use", "Fix VAT rounding", True)


def test_the_shell_can_undo_what_a_bare_run_cleaned_everywhere(repo, tmp_path, monkeypatch):
    tree = repo.worktree("login", phase=3, merged="squash")
    (state := tmp_path / "state").mkdir()
    run_once_with(repo, "XDG_STATE_HOME", state)

    repo.run("cleanup", "--everywhere", "--yes", "--quiet")

    assert not tree.path.exists()
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
    repo.run("undo", "--everywhere")
    assert tree.path.exists()


@pytest.mark.parametrize("content", ["{", "[]", '{"version": 1, "folders": {"XDG_CONFIG_HOME": [7]}}'])
@pytest.mark.slow
def test_damaged_notes_are_begun_anew(repo, home, moved, content):
    repo.write(home / NOTES, content)

    run_once_with(repo, "XDG_CONFIG_HOME", moved.parents[1])

    assert cleanup(repo) == ["other", "other"]


def test_a_later_releases_notes_are_read_and_left_alone(repo, home, moved, tmp_path):
    content = json.dumps({"version": 2, "folders": {"XDG_CONFIG_HOME": [str(moved.parents[1])]}, "more": 1})
    repo.write(home / NOTES, content)

    run_once_with(repo, "CODEX_HOME", tmp_path)

    assert (cleanup(repo), (home / NOTES).read_text()) == (["other", "other"], content)
