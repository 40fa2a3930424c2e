import json

import pytest

from support.files import picture
from support.repo import days_ago
from support.verdicts import backdate, dead_pid, find
from worktidy.system import processes

STAMP, LATER = "2026-03-01T09-00-00", "2026-03-01T10-00-00"
GENERATED = [
    ("claude-code", "shop/.claude/worktrees/fix-login", "worktree-fix-login"),
    ("claude-code", "shop/.claude/worktrees/agent-a1b2c3d4", "worktree-agent-a1b2c3d4"),
    ("claude-code", "shop/.claude/worktrees/fix+login", "worktree-fix+login"),
    ("codex", "home/.codex/worktrees/0a1f/shop", "codex/fix-login"),
    ("cursor", "home/.cursor/worktrees/shop/abc", "cursor/abc"),
    ("copilot", f"shop.worktrees/copilot-worktree-{STAMP}", f"copilot-worktree-{STAMP}"),
    ("copilot", f"shop.worktrees/copilot-worktree-{LATER}", f"copilot/worktree-{LATER}"),
    ("copilot", "shop.worktrees/agents-fix-login", "agents/fix-login"),
    ("copilot", "shop.worktrees/fix-login", "team/agents/fix-login"),
    ("copilot", "home/.copilot/copilot-worktrees/shop/dev-calm-owl", "dev/calm-owl"),
]


def test_a_generated_worktree_and_branch_go_once_merged(repo, tmp_path):
    paths = [
        repo.worktree(f"w{number}", branch, at=tmp_path / place, merged="squash", env=days_ago(1)).path
        for number, (_, place, branch) in enumerate(GENERATED)
    ]
    before = picture(*paths)

    removed = repo.run("cleanup", "--yes", "--json").json["removed"]

    assert {(item["kind"], item["branch"], item["owner"]["harness"]) for item in removed} == {
        (kind, branch, tool) for tool, _, branch in GENERATED for kind in ("worktree", "branch")
    }
    assert ([path for path in paths if path.exists()], repo.branches()) == ([], ["main"])
    assert repo.run("undo").code == 0
    assert picture(*paths) == before


def test_what_the_user_made_stays_unowned(repo, tmp_path):
    for number, (place, branch) in enumerate(
        [
            ("shop/.claude/worktrees/mine", "my-feature"),
            ("agent-a1b2c3d4", "worktree-elsewhere"),
            ("shop.worktrees/hotfix", "hotfix"),
            ("shop.worktrees/agents-page", "agents-page"),
            ("shop.worktrees/feature-agents-ui", "feature/agents/ui"),
            ("shop.worktrees/subagents-ui", "subagents/ui"),
            ("home/.codex/worktrees/mine/shop", "codex/mine"),
        ]
    ):
        repo.worktree(f"w{number}", branch, at=tmp_path / place, merged="squash", env=days_ago(9))
    repo.git("branch", "worktree-agent-docs")

    assert [item["name"] for item in repo.items() if item["owner"]] == []


def test_the_users_own_branch_in_an_apps_worktree_stays(repo, home):
    repo.worktree("w", "mine", at=home / ".cursor/worktrees/shop/abc", merged="squash", env=days_ago(1))

    assert repo.run("cleanup", "--yes", "--json").names("removed") == ["abc"]


def test_apps_that_give_no_sign_of_life_need_quiet_minutes(repo, home):
    codex = repo.worktree("a", at=home / ".codex/worktrees/0a1f/shop", merged="squash")
    claude = repo.worktree("b", "worktree-b", at=repo.path / ".claude/worktrees/b", merged="squash")

    assert (repo.item(codex)["verdict"], repo.item(claude)["verdict"]) == ("active", "safe")


def test_codex_is_known_by_its_mark_and_its_detached_commits_are_work(repo, tmp_path):
    tree = repo.worktree("w", at=tmp_path / "codex/worktrees/thread/shop", env=days_ago(9))
    tree.git("switch", "--detach", env=days_ago(9))
    repo.git("branch", "-D", "w")
    (tree.entry / "codex-thread.json").write_text('{"version": 1, "ownerThreadId": "t"}')

    [kept] = repo.run("cleanup", "--yes", "--json", env={"CODEX_HOME": str(tmp_path / "codex")}).json["kept"]

    assert (kept["owner"]["harness"], kept["verdict"]) == ("codex", "has-work")


@pytest.mark.parametrize(
    "reason", ["claude agent agent-a1b2c3d4 (pid {})", "claude session a (pid {} start {})"]
)
def test_claude_codes_lock_holds_only_while_its_process_lives(repo, home, sleeper, reason):
    agent = sleeper(home)
    tree = repo.worktree("a", "worktree-a", at=repo.path / ".claude/worktrees/a", merged="squash")
    repo.git(
        "worktree",
        "lock",
        "--reason",
        reason.format(agent.pid, processes.start_tick(agent.pid) or "soon"),
        tree.path,
    )
    assert repo.item(tree)["verdict"] == "in-use"

    agent.kill()
    agent.wait()
    assert repo.run("cleanup", "--yes", "--json").names("removed") == ["a", "worktree-a"]


@pytest.mark.slow
def test_thousands_of_loose_agent_branches_go_and_come_back(repo):
    unmerged = repo.git("commit-tree", "-p", "main", "-m", "Empty it", repo.git("mktree"), env=days_ago(9))
    tips = ["main"] * 2000 + [unmerged]
    script = "".join(f"create refs/heads/worktree-agent-a{n:07x} {tip}\n" for n, tip in enumerate(tips))
    repo.git("update-ref", "--stdin", input=script, env=days_ago(9))

    assert repo.run("cleanup", "--yes").code == 0
    assert repo.branches() == ["main", f"worktree-agent-a{2000:07x}"]
    assert repo.run("undo").code == 0
    assert len(repo.branches()) == 2002


@pytest.mark.parametrize(
    "switch", [("switch", "-qc", "feat/login"), ("checkout", "-qb", "feat/login", "main")]
)
def test_the_branches_that_claude_code_made_in_its_worktree_go_with_it(repo, switch):
    repo.git("branch", "mine", env=days_ago(9))
    tree = repo.worktree("login", "worktree-login", commit=False, at=repo.path / ".claude/worktrees/login")
    tree.git("switch", "-q", "mine")
    tree.git("switch", "-qc", "attempt")
    tree.commit({"attempt.py": "attempt\n"})
    tree.git("switch", "-q", "worktree-login")
    tree.git(*switch)
    tree.commit({"login.py": "login\n"})
    assert repo.run("cleanup", "--yes", "--json").names("removed") == []
    repo.land("feat/login")
    repo.git("worktree", "lock", tree.path)
    assert repo.run("cleanup", "--yes", "--json").names("removed") == []
    repo.git("worktree", "unlock", tree.path)

    run = repo.run("cleanup", "--yes", "--json")

    assert (run.names("removed"), run.names("kept")) == (
        ["feat/login", "login", "worktree-login"],
        ["attempt"],
    )
    assert repo.branches() == ["attempt", "main", "mine"]


def test_a_worktree_on_loan_from_treehouse_is_in_use(repo, home, sleeper):
    pool = home / ".treehouse/shop-1a2b"
    slots = {"leased": {"leased": True}, "busy": {"owner_pid": sleeper(home).pid}}
    slots |= {"crashed": {"owner_pid": dead_pid()}, "free": {"leased": False}}
    trees = [repo.worktree(name, at=pool / name / "shop", merged="squash") for name in slots]
    listed = [{"path": str(tree.path), **slots[tree.branch]} for tree in trees]
    state = repo.write(pool / "treehouse-state.json", json.dumps({"worktrees": listed}))
    items = repo.items()
    assert [find(items, tree)["verdict"] for tree in trees] == ["in-use", "in-use", "safe", "safe"]

    state.write_text('{"worktrees": [{"pa')
    backdate(state, 1)
    status = repo.run("status", "--json").json
    assert {find(status["items"], tree)["verdict"] for tree in trees} == {"in-use"}
    assert [problem["path"] for problem in status["problems"]] == [str(state)]
