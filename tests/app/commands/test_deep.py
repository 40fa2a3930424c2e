"""`cleanup --deep`: one command, one question and one undo for all that is finished."""

import shutil

import pytest

from contract import sample
from support import snapshot, trash
from support.repo import Repo, days_ago
from support.terminal import at_terminal
from support.verdicts import backdate, find, reasons


def deep(repo, *flags):
    run = repo.run("cleanup", "--deep", "--yes", "--json", *flags)
    assert (run.code, run.json["failed"]) == (0, []), run.err
    return run


@pytest.fixture
def server(repo, tmp_path):
    """The repository's origin, where pull requests are merged."""
    repo.git("clone", "-q", repo.path, tmp_path / "server")
    repo.git("remote", "add", "origin", tmp_path / "server")
    repo.git("fetch", "-q", "origin")
    repo.git("branch", "-q", "--set-upstream-to", "origin/main")
    return Repo(tmp_path / "server")


def test_it_takes_what_a_plain_cleanup_leaves_and_one_undo_restores_it(repo):
    trees = [sample.with_old_notes(repo), repo.worktree("mine", merged="squash")]
    before = [snapshot.contents(tree.path) for tree in trees], repo.git("for-each-ref")
    assert repo.run("cleanup", "--yes", "--json").json["removed"] == []

    deep(repo)

    assert (repo.branches(), [tree.path.exists() for tree in trees]) == (["main"], [False, False])
    assert deep(repo).json["removed"] == []
    assert repo.run("undo").code == 0
    assert ([snapshot.contents(tree.path) for tree in trees], repo.git("for-each-ref")) == before


def test_an_archive_outlasts_the_trash_of_its_merged_branch(repo):
    tree = sample.with_old_notes(repo)
    tip = tree.git("rev-parse", "HEAD")
    deep(repo)

    trash.expire(repo, days=100)
    trash.empty(repo, force=True)
    snapshot.collect_garbage(repo)

    assert repo.run("undo", "--only", "vat").code == 0
    assert (tree.git("rev-parse", tree.branch), tree.git("status", "--porcelain")) == (tip, "?? notes.md")


def test_of_your_own_work_it_takes_only_what_has_merged_commits(repo):
    old = days_ago(20)
    stay = [
        repo.worktree("unmerged", env=old),
        repo.worktree("empty", commit=False, env=old),
        repo.worktree("develop", merged="merge", env=old),
    ]
    for tree in stay:
        sample.backdate(tree.path, 20)
    repo.git("branch", "bookmark", "main~1", env=old)
    repo.git("worktree", "remove", repo.worktree("done", merged="squash").path)

    assert deep(repo).names("removed") == ["done"]
    assert {"empty", "bookmark"} <= set(deep(repo, "--unowned", "--dry-run").names("removed"))


def test_an_unmerged_branch_stays_when_its_idle_worktree_is_archived(repo):
    tree = sample.agent_worktree(repo, "idea", merged=None)
    tree.write("notes.md")
    sample.backdate(tree.path, 9)

    [archived] = deep(repo).json["removed"]

    assert "worktree-idea stays" in archived["reasons"][0]["message"]
    assert deep(repo).json["removed"] == [] and "worktree-idea" in repo.branches()


def test_the_note_on_saved_files_names_only_the_users(repo):
    sample.agent_worktree(repo, "vat").write("models/vat.bin", bytes(2_000_000))
    [note] = repo.run("archive", "vat", "--yes", "--json").json["notes"]
    assert note.endswith("so it is saved: models/vat.bin")


def test_a_merged_branch_is_not_said_to_stay(repo):
    sample.with_old_notes(repo)
    assert "stays" not in repo.run("cleanup", "--archive", "--yes").out
    assert repo.run("cleanup", "--yes", "--json").names("removed") == ["worktree-vat"]


@pytest.mark.parametrize("flag", ["--deep", "--archive"])
def test_work_of_the_last_day_is_archived_only_by_name(repo, flag):
    changes = ("new", "edited", "deleted", "detached", "bisect", "staged")
    trees = {name: repo.worktree(name, phase=3, merged="squash", env=days_ago(9)) for name in changes}
    for tree in trees.values():
        tree.write("notes.md", f"notes on {tree.branch}\n")
        sample.backdate(tree.path, 9)
    repo.complete(3)
    trees["new"].write("idea.md", "a minute ago\n")
    trees["edited"].write("edited.txt", "a minute ago\n")
    (trees["deleted"].path / "deleted.txt").unlink()
    trees["detached"].git("switch", "-q", "--detach")
    trees["detached"].commit({"more.txt": "more\n"})
    trees["bisect"].git("bisect", "start")
    trees["staged"].git("add", "notes.md")

    kept = repo.run("cleanup", flag, "--yes", "--json").json["kept"]

    for name, tree in trees.items():
        item = find(kept, tree)
        assert item["verdict"] == "has-work" and "recently-touched" in reasons(item), name
    assert repo.run("archive", *(tree.path for tree in trees.values()), "--yes").code == 0
    assert not any(tree.path.exists() for tree in trees.values())


@pytest.mark.needs("posix")
def test_an_old_file_that_was_brought_in_today_is_work_of_the_last_day(repo, home):
    ways = {
        "moved": (shutil.move, "idea.md"),
        "copied": (shutil.copy2, "idea.md"),
        "folder": (shutil.move, "a"),
    }
    for name, (bring, source) in ways.items():
        tree = sample.agent_worktree(repo, name)
        for file in ("idea.md", "a/b/idea.md"):
            repo.write(home / name / file, "only here\n")
        sample.backdate(home / name, 30)
        sample.backdate(tree.path, 9)
        bring(home / name / source, tree.path / source)
    earlier = sample.agent_worktree(repo, "earlier")
    idea = earlier.write("idea.md", "only here\n")
    sample.backdate(earlier.path, 9)
    backdate(idea, 30)  # its ctime alone is new, as after a chmod

    assert deep(repo, "--dry-run").names("removed") == ["earlier", earlier.branch]


def test_an_edit_deep_in_a_nested_repository_is_work_of_the_last_day(repo):
    tree = sample.agent_worktree(repo, "vat")
    nested = Repo.create(tree.path / "lib")
    nested.commit({"src/tax.py": "1\n"})
    sample.backdate(tree.path, 9)
    assert "vat" in deep(repo, "--dry-run").names("removed")

    nested.write("src/tax.py", "2\n")

    assert deep(repo).json["removed"] == []


def test_looking_at_old_staged_work_does_not_make_it_recent(repo):
    tree = sample.with_old_notes(repo)
    tree.git("add", "notes.md")
    sample.backdate(repo.path / ".git/worktrees", 9)
    repo.run("status"), repo.run("show", "vat", "--diff")
    assert "vat" in deep(repo).names("removed")


def test_a_recent_commit_does_not_keep_a_merged_worktree_with_old_work(repo):
    tree = sample.with_old_notes(repo)
    tree.commit({"more.txt": "more\n"})
    repo.land(tree.branch)
    assert "vat" in deep(repo).names("removed")


def test_it_fetches_unless_told_not_to(repo, server):
    tree = repo.worktree("fix", "worktree-fix", at=repo.path / ".claude/worktrees/fix")
    server.git("fetch", "-q", "origin")
    server.land("origin/worktree-fix")

    assert deep(repo, "--no-fetch").json["removed"] == []
    assert deep(repo).names("removed") == ["fix", tree.branch]


def test_a_failed_fetch_is_named_and_stops_nothing(repo, tmp_path):
    repo.git("remote", "add", "origin", tmp_path / "gone")
    tree = sample.agent_worktree(repo, "done")
    assert "could not fetch origin of shop" in deep(repo).err and not tree.path.exists()


def test_it_frees_the_earlier_trash_and_keeps_its_undo(repo):
    tree = sample.installed_packages(repo)
    assert repo.run("cleanup", "--yes").code == 0

    foreseen, done = deep(repo, "--dry-run").json, deep(repo).json

    assert done["freed"] > 300_000 and foreseen["freed"] == pytest.approx(done["freed"], rel=0.1)
    assert (repo.run("undo").code, (tree.path / "web.txt").exists()) == (0, True)


@pytest.mark.needs("terminal")
@pytest.mark.parametrize("flag", ["--deep", "--free"])
def test_the_one_question_has_the_size(repo, flag):
    tree = sample.installed_packages(repo)
    shown = at_terminal("cleanup", flag, cwd=repo.path, typed="n\n").out
    assert shown.count("[y/N]") == 1 and " kB" in shown.partition("[y/N]")[0].rpartition("\n\n")[2]
    assert (tree.path / "node_modules").exists()


SENSELESS = ["--force", "--state", "--task T-1", "3", "--finished", "--memory"]


def test_what_makes_no_sense_with_it_is_refused(repo):
    tree = sample.agent_worktree(repo, "done")
    for other in SENSELESS:
        run = repo.run("cleanup", "--deep", "--yes", *other.split())
        assert (run.code, tree.path.exists()) == (2, True), other
        assert ("PHASE" if other == "3" else other.split()[0]) in run.err


def test_status_tells_of_the_last_unattended_cleanup_until_it_is_undone(repo, home):
    sample.with_old_notes(repo), sample.agent_worktree(repo, "done")
    for _ in range(2):  # the second finds nothing, and must not hide the first
        assert repo.run("cleanup", "--deep", "--yes", "--quiet").code == 0

    last = repo.run("status", "--json").json["last_unattended"]
    assert (last["operation"], [item["name"] for item in last["archived"]]) == ("1", ["vat"])
    for flags in ([], ["--everywhere"]):
        run = repo.run("status", *flags)
        said = " ".join((run.out + run.err).split())
        assert "unattended cleanup" in said and "archived 1 worktree" in said

    repo.run("undo")
    assert repo.run("status", "--json").json["last_unattended"] is None


@pytest.mark.parametrize("text", ["{", '{"version": 1, "unattended": [1, {"repository": 2}]}'])
def test_a_damaged_note_of_it_stops_nothing(repo, home, text):
    repo.write(home / ".local/state/worktidy/unattended.json", text)
    sample.agent_worktree(repo, "done")
    assert repo.run("status", "--json").json["last_unattended"] is None
    assert repo.run("cleanup", "--yes", "--quiet").code == 0
    assert repo.run("status", "--json").json["last_unattended"]["operation"] == "1"
