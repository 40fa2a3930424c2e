import contextlib
import json
import shutil
import sqlite3

import pytest

from support.files import picture, settled
from support.orc import LAYOUTS, Orc
from support.repo import days_ago
from support.verdicts import exclude, find, scan


@pytest.fixture
def orc(repo, home):
    return Orc(repo, home)


def verdicts(repo):
    return {item["name"]: item["verdict"] for item in repo.items() if item["kind"] == "worktree"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cleanup_takes_terminal_tasks_under_any_prefix_and_undo_restores_them(repo, home, layout):
    orc = Orc(repo, home, layout)
    done = [
        orc.task("TASK-001", "completed"),
        orc.task("TASK-002", "closed", "feature/auth-TASK-002"),
        orc.task("TASK-AM-007", "finished", "orc/TASK-AM-007-am"),
        orc.task("TASK-004", "resolved", "quick-fix"),
    ]
    staying = [orc.task("TASK-0021", "paused"), orc.task("TASK-005", "failed")]
    orc.record("TASK-006", "completed", branch="orc/TASK-006")
    before = picture(repo.path, orc.store, orc.folder)

    run = repo.run("cleanup", "--yes", "--json")

    assert (run.code, run.json["problems"]) == (0, [])
    assert sorted(orc.folder.iterdir()) == sorted(tree.path for tree in staying)
    assert repo.branches() == ["main", "orc/TASK-0021", "orc/TASK-005"]
    assert repo.run("cleanup", "--dry-run", "--json").json["removed"] == []
    assert repo.run("undo").code == 0
    assert picture(repo.path, orc.store, orc.folder) == before
    assert all(tree.git("branch", "--show-current") == tree.branch for tree in done)


def test_a_task_takes_all_its_worktrees_and_warns_of_those_found_by_id(repo, orc):
    orc.task("TASK-002", "running")
    retry = orc.worktree("feature/x-TASK-002-retry", merged="squash")
    longer = orc.worktree("orc/TASK-0021", merged="squash")
    outside = repo.worktree("notes-on-TASK-002", merged="squash")

    assert repo.run("cleanup", "--task", "task-002", "--dry-run", "--quiet").err == ""
    run = repo.run("cleanup", "--task", "task-002", "--yes")

    assert run.code == 0
    assert list(orc.folder.iterdir()) == [longer.path]
    assert repo.branches() == ["main", outside.branch, longer.branch]
    assert run.err.count("matched by the id") == 1
    assert str(retry.path) in run.err


def test_the_stored_path_comes_before_the_id_in_a_name(repo, orc):
    tree = orc.worktree("other", "orc-TASK-002", merged="squash")
    orc.record("TASK-001", "running", worktree_path=str(tree.path))
    orc.record("TASK-002", "completed")

    item = repo.item(tree)

    assert (item["owner"]["unit"], item["verdict"]) == ("TASK-001", "active")
    assert repo.item("other")["owner"] is None


def test_a_detached_worktree_is_found_by_its_custom_branch_name(repo, orc):
    tree = orc.worktree("fix/typo", merged="merge")
    tree.git("switch", "--detach")
    orc.record("TASK-001", "completed", branch_name="fix/typo")

    assert repo.run("cleanup", "--task", "1", "--yes", "--json").names("removed") == ["fix-typo", "fix/typo"]


def test_a_branch_that_two_tasks_share_stays_while_one_goes_on(repo, orc):
    tree = orc.task("TASK-001", "completed", "shared")
    orc.record("TASK-002", "blocked", branch="shared")

    assert repo.run("cleanup", "--task", "TASK-001", "--yes").code == 3
    assert tree.path.exists()


def test_a_task_with_no_worktree_is_no_error(repo, orc):
    orc.record("TASK-001", "completed", branch="orc/TASK-001")

    run = repo.run("cleanup", "--task", "TASK-001", "--yes")

    assert run.code == 0
    assert "Nothing to clean" in run.out


def test_failed_tasks_go_on_request_or_by_config(repo, orc, home):
    tree = orc.task("TASK-001", "failed")

    def goes(*flags):
        return tree.path.name in repo.run("cleanup", "-n", "--json", *flags).names("removed")

    repo.write(".orc/config.yaml", "storage:\n  files:\n    cleanup_on_fail: true\n")
    assert not goes()
    assert goes("--failed")
    repo.write(".orc/config.yaml", "worktree:\n  cleanup_on_fail: true\n")
    assert goes()
    repo.write(home / ".orc/config.yaml", "worktree: {cleanup_on_fail: False}\n")
    assert not goes()


@pytest.mark.parametrize("layout", ["yaml", "home"])
def test_a_live_executor_is_skipped_and_a_dead_one_is_a_hint(repo, home, layout, sleeper):
    executor = sleeper(home)
    tree = Orc(repo, home, layout).task("TASK-001", "running", executor_pid=executor.pid)

    assert repo.run("cleanup", "--task", "TASK-001", "--force").code == 3
    assert repo.item(tree)["verdict"] == "in-use"
    executor.kill()
    executor.wait()
    item = repo.item(tree)
    assert item["verdict"] == "active"
    assert "dead-executor" in [reason["code"] for reason in item["reasons"]]


def test_an_open_pull_request_keeps_its_branch(repo, orc):
    tree = orc.task("TASK-001", "completed", merged=None)

    run = repo.run("cleanup", "--yes", "--json")

    assert (run.names("removed"), run.names("kept")) == ([tree.path.name], [tree.branch])
    assert tree.branch in repo.branches()


def test_work_may_be_merged_into_the_tasks_own_target(repo, orc):
    repo.git("switch", "-c", "initiative")
    tree = orc.task("TASK-001", "completed", target_branch="initiative")
    repo.git("switch", "main")

    assert repo.item(tree.branch)["landed"]["target"] == "initiative"
    assert repo.item("initiative")["verdict"] == "protected"


@pytest.mark.parametrize("first", range(4), ids=["workflow", "initiative", "staging", "config"])
def test_a_task_inherits_its_target_in_orcs_order(repo, orc, first):
    targets = ["flow", "epic", "dev/staging", "next"]
    flow, epic = ("" if index < first else targets[index] for index in range(2))
    for table, column, value in (("workflows", "target_branch", flow), ("initiatives", "branch_base", epic)):
        orc.sql(f"ALTER TABLE tasks ADD COLUMN {table[:-1]}_id TEXT DEFAULT 'a'")
        orc.sql(f"CREATE TABLE {table} (id TEXT, {column} TEXT)")
        orc.sql(f"INSERT INTO {table} VALUES ('a', ?), ('b', 'elsewhere')", value)
    staging = f"developer:\n  staging_branch: dev/staging\n  staging_enabled: {first < 3}\n"
    repo.write(".orc/config.yaml", f"{staging}completion:\n  target_branch: next\n")
    repo.git("switch", "-c", targets[first])
    tree = orc.task("TASK-001", "completed")
    repo.git("switch", "main")

    item = find(scan(repo), tree.branch)

    assert (item["verdict"], item["landed"]["target"]) == ("safe", targets[first])


def test_what_early_versions_write_into_a_worktree_is_not_work(repo, orc):
    exclude(repo, ".mcp.json")
    repo.write(".mcp.json", '{"mcpServers": {"docs": {"type": "stdio", "command": "docs"}}}')
    servers = {"docs": {"command": "docs"}, "playwright": {"command": "npx", "args": ["--isolated"]}}
    early, unnamed, added = (orc.task(f"TASK-00{number}", "completed") for number in (1, 2, 3))
    for tree in (early, unnamed, added):
        tree.write(".mcp.json", json.dumps({"mcpServers": servers}))
        tree.write(".claude/hooks/worktree-isolation.py")
        tree.write(
            ".claude/settings.json", f'{{"hooks": "python3 {tree.path}/.claude/hooks/worktree-isolation.py"}}'
        )
    (unnamed.path / ".claude/settings.json").unlink()
    added.write(".mcp.json", json.dumps({"mcpServers": servers | {"mine": {"command": "mine"}}}))

    items = scan(repo)

    assert [find(items, tree)["verdict"] for tree in (early, unnamed, added)] == [
        "safe",
        "has-work",
        "has-work",
    ]


def test_each_worktree_of_a_task_is_judged_by_its_own_files(repo, orc):
    injected = orc.task("TASK-001", "completed")
    plain, edited = (orc.worktree(f"orc/TASK-001-{name}", merged="squash") for name in ("am", "bo"))
    injected.write(".claude/settings.json", '{"hooks": "orc-worktree-isolation.py"}')
    injected.write(".mcp.json", '{"mcpServers": {"playwright": {"command": "npx"}}}')
    edited.write(".claude/settings.json", '{"hooks": "my own"}')

    items = [find(scan(repo), tree) for tree in (injected, plain, edited)]

    assert [item["verdict"] for item in items] == ["safe", "safe", "has-work"]
    assert {item["owner"]["unit"] for item in items} == {"TASK-001"}


def test_only_orcs_own_edit_of_the_agents_settings_is_not_work(repo, orc):
    repo.commit({".claude/settings.json": "{}\n"})
    hooked, edited = orc.task("TASK-001", "completed"), orc.task("TASK-002", "completed")
    for tree, text in ((hooked, "orc-worktree-isolation.py"), (edited, "my own hook")):
        tree.git("update-index", "--assume-unchanged", ".claude/settings.json")
        tree.write(".claude/settings.json", f'{{"hooks": "{text}"}}\n')
        tree.write(".claude/hooks/orc-worktree-isolation.py")

    assert verdicts(repo) == {"shop": "protected", "orc-TASK-001": "safe", "orc-TASK-002": "has-work"}


@pytest.mark.parametrize("writer", ["running", "crashed", "crashed-without-index"])
def test_writes_that_are_still_in_the_log_are_read_and_the_store_is_untouched(repo, home, writer, tmp_path):
    orc = Orc(repo, home, "home")
    tree = orc.task("TASK-001", "running")
    with contextlib.closing(sqlite3.connect(orc.database, isolation_level=None)) as connection:
        connection.execute("UPDATE tasks SET status = 'completed'")
        if writer != "running":
            shutil.copytree(orc.store, tmp_path / "at-the-crash")
            connection.close()
            shutil.copytree(tmp_path / "at-the-crash", orc.store, dirs_exist_ok=True)
        if writer == "crashed-without-index":
            (orc.store / "orc.db-shm").unlink()
        before = picture(orc.store)
        assert (orc.store / "orc.db-wal").stat().st_size

        assert repo.item(tree)["verdict"] == "safe"
        assert picture(orc.store) == before


def test_an_old_database_lacks_columns(repo, orc):
    orc.sql("DROP TABLE tasks")
    orc.sql("CREATE TABLE tasks (id TEXT, status TEXT, branch TEXT)")

    assert repo.item(orc.task("TASK-001", "Completed"))["verdict"] == "safe"


def test_the_newest_store_counts(repo, home):
    tree = Orc(repo, home, "yaml").task("TASK-001", "completed")
    Orc(repo, home, "repository").record("TASK-001", "failed", branch=tree.branch)
    assert "has failed" in repo.item(tree)["reasons"][0]["message"]

    Orc(repo, home, "home").record("TASK-001", "paused", branch=tree.branch)
    assert "is paused" in repo.item(tree)["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("layout", "file", "content", "cause"),
    [
        ("repository", "orc.db", "not a database, though it is long enough", "not a database"),
        ("home", "orc.db", "", "no table of tasks"),
        ("yaml", "tasks/TASK-001/task.yaml", "id: TASK-001\nstatus: [completed\n", "not valid YAML"),
        ("yaml", "tasks/TASK-001/task.yaml", "", "no status"),
        ("yaml", "tasks/TASK-001/state.yaml", "execution: {pid: 1\n", "not valid YAML"),
        ("repository", "config.yaml", "database:\n  driver: postgres\n", "reads only SQLite"),
    ],
)
def test_a_store_that_cannot_be_read_is_a_problem_and_finishes_nothing(
    repo, home, layout, file, content, cause
):
    orc = Orc(repo, home, layout)
    tree = orc.task("TASK-001", "completed")
    damaged = settled(repo.write(orc.store / file, content))

    run = repo.run("cleanup", "--force", "--unowned", "--json")

    [problem] = run.json["problems"]
    assert problem["path"] == str(damaged)
    assert cause in problem["message"]
    assert tree.path.exists()


def test_a_damaged_project_list_concerns_only_orcs_projects(repo, home):
    settled(repo.write(home / ".orc/projects.yaml", "projects: [\n"))
    assert repo.run("status", "--json").json["problems"] == []

    repo.write(".orc/config.yaml", "")
    assert len(repo.run("status", "--json").json["problems"]) == 1


def test_a_task_that_is_gone_is_finished_by_a_merge_or_idleness(repo, orc):
    orc.worktree("orc/TASK-001", merged="squash")
    orc.worktree("orc/TASK-002")
    orc.worktree("orc/TASK-003", env=days_ago(9))

    assert repo.run("cleanup", "--yes", "--json").names("removed") == [
        "orc-TASK-001",
        "orc-TASK-003",
        "orc/TASK-001",
    ]


def test_a_configured_folder_is_searched_for_ids(repo, orc):
    repo.write(".orc/config.yaml", "worktree:\n  dir: ../trees\n")
    orc.folder = repo.path.parent / "trees"
    orc.record("TASK-001", "completed")

    assert repo.item(orc.worktree("x/TASK-001"))["owner"] == {"harness": "orc", "unit": "TASK-001"}
