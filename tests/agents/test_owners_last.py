"""An item keeps its owner through a rename, a reused folder and an earlier cleanup."""

import json

import pytest

from support import pilot, trash
from support.orc import Orc
from support.repo import days_ago
from support.verdicts import find, scan, sweep, verdict

APPS = [
    ("claude-code", "shop/.claude/worktrees/x", "worktree-x"),
    ("claude-code", "shop/apps/web/.claude/worktrees/y", "worktree-y"),
    ("claude-code", "shop/.claude/worktrees/calm-owl", "claude/bold-fox"),
    ("codex", "home/.codex/worktrees/0a1f/shop", "codex/x"),
    ("cursor", "home/.cursor/worktrees/shop/abc", "cursor/x"),
    ("copilot", "shop.worktrees/agents-x", "agents/x"),
]


def owners(repo, *subjects):
    items = scan(repo)
    return [(find(items, subject)["owner"] or {}).get("harness") for subject in subjects]


def remove_only_the_worktree(repo, *trees):
    """As a cleanup does while the branch is not merged."""
    assert [item.kind for item in trash.remove(repo, *trees, force=False).removed] == ["worktree"] * len(
        trees
    )


@pytest.fixture
def trees(repo, tmp_path):
    """One for each row of `APPS`."""
    return [
        repo.worktree(f"w{number}", branch, at=tmp_path / place, env=days_ago(2))
        for number, (_, place, branch) in enumerate(APPS)
    ]


def test_an_apps_branch_stays_its_own(repo, trees):
    tools = [tool for tool, _, _ in APPS]
    assert owners(repo, *trees, *(tree.branch for tree in trees)) == tools * 2
    renamed = [f"feat/login{number}" for number in range(len(trees))]
    for tree, name in zip(trees, renamed, strict=True):
        tree.git("branch", "-m", "login", env=days_ago(2))
        tree.git("branch", "-m", name, env=days_ago(2))
    assert owners(repo, *trees, *renamed) == tools * 2

    remove_only_the_worktree(repo, *trees)
    for name in renamed:
        repo.git("branch", "-m", name, f"{name}-last", env=days_ago(2))
        repo.land(f"{name}-last")

    assert {item["branch"]: item["owner"]["harness"] for item in sweep(repo)["removed"]} == {
        f"{name}-last": tool for name, tool in zip(renamed, tools, strict=True)
    }


def test_the_users_branch_in_an_apps_worktree_never_becomes_its_own(repo, trees):
    copies = [f"worktree-copy{number}" for number in range(len(trees))]
    for tree, copy in zip(trees, copies, strict=True):
        repo.git("branch", "--copy", tree.branch, copy)
        tree.git("switch", copy)
        repo.git("branch", "-D", tree.branch)
    # Only its branch's name tells a worktree of Copilot's from the user's own beside it.
    tools = [None if tool == "copilot" else tool for tool, _, _ in APPS]
    assert owners(repo, *trees, *copies) == tools + [None] * len(copies)

    remove_only_the_worktree(repo, *trees)

    assert owners(repo, *copies) == [None] * len(copies)


def test_a_reused_folder_and_both_of_its_branches_are_claude_codes(repo):
    tree = repo.worktree("w", "claude/first", at=repo.path / ".claude/worktrees/calm-owl")
    tree.git("switch", "-c", "claude/second", "main")

    assert owners(repo, tree, "claude/first", "claude/second") == ["claude-code"] * 3


def test_a_later_branch_of_the_same_name_is_unowned(repo, home):
    tree = repo.worktree("w", "cursor/x", at=home / ".cursor/worktrees/shop/abc")
    tip = repo.git("rev-parse", "cursor/x")
    remove_only_the_worktree(repo, tree)
    assert owners(repo, "cursor/x") == ["cursor"]

    for start, env in (("main", None), (tip, days_ago(-1))):
        repo.git("branch", "-D", "cursor/x")
        repo.git("branch", "cursor/x", start, env=env)
        assert owners(repo, "cursor/x") == [None]


def test_the_owner_outlasts_the_trash_and_a_damaged_journal_stops_no_scan(repo, home):
    remove_only_the_worktree(repo, repo.worktree("w", "cursor/x", at=home / ".cursor/worktrees/shop/abc"))
    assert repo.run("trash", "empty", "--force").code == 0
    (trash.folder(repo) / "journal/7.json").write_text('{"version": 2, "records": [{"item": 3}]}')

    assert owners(repo, "cursor/x") == ["cursor"]


def test_a_recorded_branch_keeps_its_owner_when_it_is_renamed(repo, home):
    trees = [repo.worktree("cart", phase=3), Orc(repo, home).task("TASK-001", "paused"), pilot.started(repo)]
    for number, tree in enumerate(trees):
        tree.git("branch", "-m", f"renamed-{number}")

    assert owners(repo, "renamed-0", "renamed-1", "renamed-2") == ["gsd-ralph", "orc", "claude-pilot"]
    assert [repo.run("close", tree.path, "--yes").code for tree in (trees[0], trees[2])] == [0, 0]
    assert (repo.branches(), repo.registry) == (["main", "renamed-1"], {"version": 1})


def test_a_branch_that_no_record_names_keeps_its_worktrees_owner(repo, home):
    scripted = repo.worktree("shop-p3-01", "phase/3/plan-01")
    scripted.write(".ralph/status.json", '{"phase": 3}')
    forgotten = Orc(repo, home).worktree("orc/TASK-009")
    active = repo.worktree("active", "wt/17")
    file = repo.write(".pilot/worktree_active.txt", f"{active.path}\n  Branch: wt/17\n")
    remove_only_the_worktree(repo, scripted, forgotten, active)
    file.unlink()

    assert owners(repo, "phase/3/plan-01", "orc/TASK-009", "wt/17") == ["gsd-ralph", "orc", "claude-pilot"]


def test_a_ralph_loop_is_listed_and_goes_only_when_named_and_unused(repo, home, sleeper):
    file = repo.write(".claude/ralph-loop.local.md", "---\nactive: true\niteration: 4\n---\nFix the tests\n")
    here, elsewhere = sleeper(home), sleeper(home)
    inner = repo.worktree("w", at=repo.path / ".claude/worktrees/w")
    for process, cwd in ((here, repo.path), (elsewhere, inner.path)):
        session = {"pid": process.pid, "cwd": str(cwd)}
        repo.write(home / f".claude/sessions/{process.pid}.json", json.dumps(session))
    assert verdict(repo.item(file)) == ("in-use", "live-executor")
    assert repo.run("remove", "--force", file).code == 3

    here.kill()
    here.wait()
    assert (repo.item(file)["kind"], verdict(repo.item(file))) == ("state", ("active", "unfinished"))
    assert repo.run("cleanup", "--force", "--json").json["removed"] == []
    assert repo.run("remove", "--yes", file).code == 0
    assert not file.exists()
