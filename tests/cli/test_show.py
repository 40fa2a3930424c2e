"""`worktidy show`, and the diff that it shares with the server's `worktidy/loss`."""

import shutil

import pytest

from contract import sample
from support import snapshot
from support.repo import Repo, Tree, days_ago
from support.terminal import at_terminal
from worktidy.app.commands import diffs
from worktidy.app.commands.show import ShowItem
from worktidy.app.project import Project
from worktidy.cli.commands import show
from worktidy.present import json_output

ESCAPE = "\x1b]0;owned\x07\x1b[2J\x9b31m"


def shown(repo, name, diff=False):
    """In this process, as JSON. The text is made too, and is in `text`."""
    result = ShowItem(str(getattr(name, "path", name)), repo.path, diff=diff).begin(Project.open(repo.path))
    return json_output.result_to_json(result) | {"text": "\n".join(show.lines(result))}


def files(result):
    return {file["name"]: file["state"] for file in result["files_at_risk"]}


def failed(result):
    return {check["check"] for check in result["checks"] if check["passed"] is False}


def subjects(result):
    return [commit["subject"] for commit in result["commits"]]


@pytest.mark.slow
def test_every_file_at_risk_is_named_in_the_text_and_the_json(repo):
    repo.commit({".gitignore": "node_modules/\nscratch/\n", "old.txt": "old\n", "local.conf": "a\n"})
    tree = repo.worktree("vat", merged="squash")
    expected = {f"a-shot-{n}.png": "untracked" for n in range(6)} | {"db/new/migration.sql": "untracked"}
    expected |= {f"scratch/{n // 100}/note-{n}.md": "ignored" for n in range(5200)}
    expected |= {"README.md": "modified", "staged.py": "staged", "local.conf": "hidden-edit"}
    for name in expected:
        tree.write(name, f"only here: {name}\n")
    tree.git("add", "staged.py")
    tree.git("update-index", "--assume-unchanged", "local.conf")
    (tree.path / "old.txt").unlink()
    expected["old.txt"] = "deleted"

    result, text = repo.run("show", "vat", "--json").json, repo.run("show", "../vat", "--diff").out

    assert files(result) == expected
    assert (result["verdict"], failed(result), result["gaps"]) == ("has-work", {"edits", "new-files"}, [])
    listing, _, diff = text.partition("diff --git")
    assert expected.keys() <= set(listing.split())
    assert {f"+only here: {name}" for name in expected if name != "old.txt"} <= set(diff.splitlines())


def test_a_worktree_and_its_branch_are_one_and_nothing_changes(repo, tmp_path):
    repo.git("init", "-q", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    tree = repo.worktree("vat", "fix/vat", env=days_ago(20))
    tree.commit({"README.md": "a\nb\n", "logo.bin": b"\0"}, "Round the VAT", days_ago(20))
    before = snapshot.contents(repo.path), snapshot.files(tree.path)

    result = shown(repo, "fix/vat", diff=True)

    assert (snapshot.contents(repo.path), snapshot.files(tree.path)) == before
    assert (result["item"]["path"], result["branch"]["branch"]) == (str(tree.path), "fix/vat")
    assert subjects(result) == ["Round the VAT", "Add vat"]
    stat = {file["name"]: (file["added"], file["removed"]) for file in result["diffstat"]}
    assert stat == {"README.md": (2, 1), "logo.bin": (None, None), "vat.txt": (1, 0)}
    assert (result["verdict"], failed(result), result["pushed"]) == ("has-work", {"commits"}, False)
    assert "worktidy remove --force vat" in result["text"]
    assert result["item"]["size"] > 0 and "+vat" in result["diff"]
    tree.git("push", "-q", "origin", "fix/vat")
    assert shown(repo, tree)["pushed_to"] == ["origin/fix/vat"]


@pytest.mark.parametrize("how", ["squash", "merge", "fast-forward"])
def test_a_merged_branch_still_shows_its_own_commits(repo, how):
    tree = repo.worktree("vat")
    tree.commit({"more.txt": "more\n"}, "Add more")
    repo.commit({"before.txt": "1\n"}, "Other work")
    if how == "fast-forward":
        tree.git("rebase", "-q", "main")
        repo.git("merge", "-q", "--ff-only", "vat")
    else:
        repo.land("vat", how)
    repo.commit({"after.txt": "1\n"}, "Later work")
    repo.worktree("fresh", commit=False)

    result = shown(repo, tree)

    assert subjects(result) == ["Add more", "Add vat"]
    assert [file["name"] for file in result["diffstat"]] == ["more.txt", "vat.txt"]
    assert [check["passed"] for check in result["checks"]] == [True] * 8
    assert "landed" in next(c["codes"] for c in result["checks"] if c["check"] == "commits")
    assert subjects(shown(repo, "fresh")) == []


def test_a_paused_rebase_hides_no_commit(repo):
    tree = repo.worktree("vat")
    repo.commit({"vat.txt": "another\n"})
    tree.git("rebase", "main", check=False)

    result = shown(repo, tree)

    assert (subjects(result), files(result)) == (["Add vat"], {"vat.txt": "modified"})
    assert "paused-operation" in failed(result)


def test_stashes_and_loose_commits_belong_to_the_worktree_that_made_them(repo):
    tree, detached = repo.worktree("vat"), repo.worktree("try")
    detached.git("switch", "-q", "--detach")
    detached.commit({"idea.txt": "idea\n"}, "An idea")
    for checkout, message in ((tree, "half done"), (repo, "of main"), (detached, "loose")):
        checkout.write("README.md", f"{message}\n")
        checkout.git("stash", "push", "-qm", message)
    tree.git("branch", "-m", "renamed")

    assert [(s["name"], s["message"]) for s in shown(repo, tree)["stashes"]] == [
        ("stash@{2}", "On vat: half done")
    ]
    result = shown(repo, detached)
    assert [stash["name"] for stash in result["stashes"]] == ["stash@{0}"]
    assert [(c["subject"], c["on_no_branch"]) for c in result["commits"]] == [
        ("An idea", True),
        ("Add try", False),
    ]


@pytest.mark.slow
def test_every_item_can_be_shown_and_has_the_verdict_of_the_status(repo, sleeper):
    sample.everything(repo)
    sample.user_settings('protect = ["kept"]\n')
    repo.write(".env", "KEY=main\n")
    repo.worktree("kept").write("notes.md")
    busy = repo.worktree("busy", merged="merge")
    busy.write("draft.md")
    sleeper(busy.path)
    outer = repo.worktree("outer", merged="merge")
    repo.worktree("inner", at=outer.path / "inner").write("inner.md")
    gone, moved = repo.worktree("gone"), repo.worktree("moved")
    gone.write("staged.md")
    gone.git("add", ".")
    shutil.rmtree(gone.path)
    moved.path.rename(moved.path.with_name("elsewhere"))
    lost = repo.worktree("lost")
    lost.write("deep/plan.md")
    shutil.rmtree(lost.entry)

    results = {}
    for item in repo.items():
        result = results[item["kind"], item["name"]] = shown(repo, item["id"], diff=True)
        [same] = [each for each in (result["item"], result["branch"]) if each and each["id"] == item["id"]]
        assert same["verdict"] == item["verdict"], item["name"]
        assert bool(failed(result)) == (result["verdict"] != "safe"), item["name"]

    assert failed(results["worktree", "kept"]) == {"protection", "finished", "commits", "new-files"}
    assert files(results["worktree", "kept"]) == {"notes.md": "untracked"}
    assert failed(results["worktree", "busy"]) == {"use", "new-files"}
    assert files(results["worktree", "shop"])[".env"] == "ignored"
    assert files(results["worktree", "outer"]) == {}
    assert files(results["worktree", "gone"]) == {"staged.md": "staged"}
    assert files(results["folder", "lost"])["deep/plan.md"] == "forgotten"
    assert "its files were not read" in results["worktree", "moved"]["gaps"][0]
    states = [name for (kind, _), result in results.items() if kind == "state" for name in files(result)]
    assert ".ralph/merge-signals/phase-3-complete" in states


def test_a_nested_repository_gives_its_files_and_one_line_for_its_git_folder(repo):
    tree = repo.worktree("vat", merged="squash")
    Repo.create(tree.path / "lib")

    assert files(shown(repo, tree)) == dict.fromkeys(
        ["lib/.git/", "lib/.gitignore", "lib/README.md"], "nested"
    )


def test_a_stray_is_shown_by_its_path(repo, tmp_path):
    tree = repo.worktree("vat")
    shutil.rmtree(repo.path)

    result = repo.run("show", tree.path, "--json", "--diff", cwd=tmp_path).json

    assert files(result)["vat.txt"] == "forgotten" and "+vat" in result["diff"]
    assert (result["verdict"], failed(result)) == ("has-work", {"new-files"})


def test_the_diff_names_what_it_leaves_out(repo, monkeypatch):
    tree = repo.worktree("vat")
    tree.write("a.bin", b"\0\1")
    for number in range(250):
        tree.write(f"notes/{number:03}.md", f"note {number}\n")
    identity = repo.item(tree)["id"]

    loss = diffs.loss_text(Project.open(repo.path), identity)
    assert "+note 249\n" in loss and "+vat\n" in loss and "# Left out: a.bin (binary: 2 B)" in loss

    monkeypatch.setattr(diffs, "_LONGEST_TEXT", 1000)
    result = shown(repo, tree, diff=True)
    assert "# Left out: notes/249.md (the diff is too long)" in result["diff"]
    assert "# Left out: the commits (the diff is too long)" in result["diff"]
    assert result["gaps"][0].startswith("the diff leaves out a.bin")


def test_no_escape_sequence_reaches_the_terminal(repo):
    tree = Tree(repo.worktree("vat").path)
    tree.commit({f"in{ESCAPE}git": ESCAPE}, f"Subject {ESCAPE}", {"GIT_AUTHOR_NAME": f"A{ESCAPE}z"})
    tree.write("README.md", ESCAPE)
    tree.git("stash", "push", "-qm", ESCAPE)
    tree.write(f"new\n{ESCAPE}\udcff", f"{ESCAPE}\r\n".encode() + b"\xff")

    run = at_terminal("show", "vat", "--diff", "-v", cwd=repo.path, env={"NO_COLOR": "1"})

    assert run.code == 0, run.out
    assert not set(run.out) & set("\x1b\x07\x9b\r")
    assert run.out.count("\\x1b]0;owned") >= 8


def test_files_that_were_not_read_are_not_called_none(repo):
    tree = repo.worktree("w")
    tree.write("notes.md")
    tree.path.rename(tree.path.with_name("elsewhere"))
    assert "Files at risk: not known" in repo.run("show", "w").out


def test_a_worktree_without_commits_is_pushed_only_if_its_own_branch_is(repo, tmp_path):
    repo.git("clone", "-q", "--bare", repo.path, tmp_path / "origin.git")
    repo.git("remote", "add", "-f", "origin", tmp_path / "origin.git")
    tree = repo.worktree("fresh", commit=False)
    assert (shown(repo, tree)["pushed"], shown(repo, repo.path)["pushed_to"]) == (False, ["origin/main"])
    tree.git("push", "-q", "origin", "fresh")
    assert shown(repo, tree)["pushed_to"] == ["origin/fresh"]
