from support.files import picture
from support.repo import Repo, worktidy


def test_the_sample_shows_each_agent_tool_and_its_readme_works(tmp_path, home):
    (home / ".gitconfig").write_text(
        "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[core]\nautocrlf = true\n"
    )
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.md\nsrc/\n")

    status = worktidy("demo", tmp_path / "a sample", "--json", cwd=tmp_path).json

    owners = {item["owner"]["harness"] for item in status["items"] if item["verdict"] == "safe"}
    assert owners == {"gsd-ralph", "claude-pilot", "orc", "ralph", "claude-code", "copilot"}
    assert status["problems"] == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a sample", "home"]
    sample = Repo(tmp_path / "a sample/shop")
    assert sample.git("status", "--porcelain") == ""
    shown = worktidy("-C", sample.path, "status", cwd=tmp_path).out
    assert "TASK-008 has failed" in shown.partition("Still in use")[0]
    assert sample.run("cleanup", "3", "--yes", "--json").names("kept")[-1] == "shop-p3-03"
    assert sample.run("remove", "--force", "../shop-p3-03").code == 0
    assert sample.run("undo").code == 0
    assert sample.run("close", "--yes").code == 0


def test_a_deep_cleanup_archives_the_samples_old_notes(tmp_path):
    worktidy("demo", tmp_path / "sample", cwd=tmp_path)
    removed = worktidy("cleanup", "--deep", "--dry-run", "--json", cwd=tmp_path / "sample/shop").json[
        "removed"
    ]
    assert [item["name"] for item in removed if item["work"]] == ["shop-p3-03"]


def test_a_folder_that_holds_something_is_refused(repo):
    before = picture(repo.path)

    for place in (".", "README.md"):
        run = repo.run("demo", place)
        assert (run.code, "not an empty folder" in run.err) == (2, True)
    assert picture(repo.path) == before
