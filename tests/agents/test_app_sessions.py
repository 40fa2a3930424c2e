"""What agent apps' own records add: titles, and sessions that keep their worktree and branch."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import apps
from support.apps import merged_worktree, record
from support.dialogue import converse
from support.files import picture
from support.repo import days_ago
from worktidy import agents
from worktidy.agents import databases
from worktidy.system import processes

pytestmark = pytest.mark.slow

TITLE = "Fix VAT rounding"
WITH_RECORDS = [app for app in apps.PLACES if app != "windsurf"]
MAY_KEEP = ["claude-desktop", "codex", "conductor", "claude-squad", "vibe-kanban", "t3-code"]


def codes(item):
    return [reason["code"] for reason in item["reasons"]]


def owned(repo):
    return [item for item in repo.items() if item["owner"]]


@pytest.mark.parametrize("app", apps.PLACES)
def test_an_apps_merged_work_has_its_title_and_goes(repo, home, app):
    tree = merged_worktree(repo, app)
    has_record = app not in ("windsurf", "claude-squad")  # which forgets a session when it ends
    if has_record:
        record(app, repo.path, tree, TITLE, "archived")

    removed = repo.run("cleanup", "--yes", "--json").json["removed"]

    kinds = ["worktree"] if app in ("zed", "claude-squad") else ["worktree", "branch"]
    tool = "claude-code" if app == "claude-desktop" else app
    assert [(item["kind"], item["owner"]["harness"]) for item in removed] == [(kind, tool) for kind in kinds]
    assert {item["title"] == TITLE for item in removed} == {has_record}
    assert not tree.path.exists()


@pytest.mark.parametrize(
    ("app", "state", "code"),
    [
        *((app, "pinned", "pinned") for app in MAY_KEEP if app != "claude-squad"),
        *((app, "running", "live-session") for app in MAY_KEEP if app != "codex"),
        ("claude-desktop", "paused", "paused-session"),
    ],
)
def test_a_live_pinned_or_paused_session_keeps_its_worktree_and_branch(repo, app, state, code):
    record(app, repo.path, merged_worktree(repo, app), TITLE, state)

    result = repo.run("cleanup", "--force", "--yes", "--json").json

    assert result["removed"] == []
    assert [(item["verdict"], item["title"]) for item in result["kept"]] == [("in-use", TITLE)] * 2
    assert code in codes(result["kept"][0])


@pytest.mark.parametrize(
    ("pinned_at", "run", "verdict"),
    [
        ("2026-03-01T09:00:00Z", "completed", "in-use"),
        (None, "waiting", "in-use"),
        (None, "completed", "safe"),
    ],
)
def test_t3_codes_newer_database_outranks_the_one_that_it_copied(repo, home, pinned_at, run, verdict):
    tree = merged_worktree(repo, "t3-code")
    record("t3-code", repo.path, tree, "Before the copy", "pinned" if verdict == "safe" else None)
    payload = {"notes": "long " * 2000, "worktreePath": str(tree.path), "branch": tree.branch}
    thread = {"thread_id": "t", "title": TITLE, "payload_json": json.dumps(payload | {"pinnedAt": pinned_at})}
    apps.database(
        home / ".t3/userdata/statev2.sqlite",
        orchestration_v2_projection_threads=[thread, thread | {"thread_id": "u", "payload_json": "{}"}],
        orchestration_v2_projection_runs=[{"thread_id": "t", "status": run}],
    )

    assert [(item["verdict"], item["title"]) for item in owned(repo)] == [(verdict, TITLE)] * 2


def test_a_paused_claude_squad_session_keeps_its_branch_and_no_namesake(repo, tmp_path):
    tree = merged_worktree(repo, "claude-squad")
    repo.git("worktree", "remove", tree.path)
    record("claude-squad", tmp_path / "other/shop", tree, TITLE, "paused")
    assert owned(repo) == []

    record("claude-squad", repo.path, tree, TITLE, "paused")
    [item] = owned(repo)
    assert (item["branch"], item["verdict"], codes(item)) == (tree.branch, "in-use", ["paused-session"])
    assert repo.run("remove", "--force", "--yes", tree.branch).code == 3
    forced = repo.run("remove", "--force", "--even-if-in-use", "--dry-run", "--json", tree.branch)
    assert "needed-to-resume" in forced.out


def test_a_session_on_the_users_branch_keeps_it_without_owning_it(repo, home):
    tree = merged_worktree(repo, "claude-squad")
    repo.git("worktree", "remove", tree.path)
    file = record("claude-squad", repo.path, tree, TITLE, "paused")
    file.write_text(file.read_text().replace("false", "true"))

    item = repo.item(tree.branch)
    assert (item["owner"], item["verdict"]) == (None, "in-use")


@pytest.mark.parametrize("app", ["copilot", "vibe-kanban", "t3-code"])
def test_the_preview_says_that_an_archived_session_needs_its_branch(repo, app):
    tree = merged_worktree(repo, app)
    repo.git("worktree", "remove", tree.path)
    record(app, repo.path, tree, TITLE, "archived")

    [item] = owned(repo)
    assert (item["verdict"], item["title"], codes(item)[-1]) == ("safe", TITLE, "needed-to-resume")
    assert "without this branch" in " ".join(repo.run("cleanup", "--dry-run").out.split())


@pytest.mark.parametrize("app", WITH_RECORDS)
def test_a_half_written_record_costs_its_title_and_finishes_nothing(repo, app):
    tree = merged_worktree(repo, app)
    file = record(app, repo.path, tree, TITLE, "pinned")
    file.write_bytes(file.read_bytes()[:30])
    os.utime(file, (1, 1))

    status = repo.run("status", "--json").json

    [item] = [each for each in status["items"] if each["owner"] and each["kind"] == "worktree"]
    assert item["title"] != TITLE
    expected = ("active", [str(file)]) if app in MAY_KEEP else ("safe", [])
    assert (item["verdict"], [problem["path"] for problem in status["problems"]]) == expected


def test_another_projects_damaged_records_are_no_problem_here(repo, home):
    repo.worktree("mine")
    for name in (apps.CODEX_DB, apps.T3_DB, apps.SQUAD_STATE, apps.DESKTOP_LIST, apps.CONDUCTOR_DB):
        (home / name).parent.mkdir(parents=True)
        os.mkfifo(home / name)

    assert repo.run("status", "--json").json["problems"] == []


def test_a_session_in_the_users_own_worktree_names_and_keeps_it_but_owns_nothing(repo):
    tree = repo.worktree("mine", merged="squash", env=days_ago(9))
    record("codex", repo.path, tree, TITLE, "pinned")

    item = repo.item(tree)
    assert (item["owner"], item["title"], codes(item)) == (None, TITLE, ["pinned"])


def test_a_gone_worktree_inside_the_users_own_does_not_give_that_away(repo):
    mine = repo.worktree("mine", merged="squash", env=days_ago(9))
    inner = merged_worktree(repo, "claude-desktop", mine.path / ".claude/worktrees/calm-owl")
    repo.git("worktree", "remove", inner.path)
    record("claude-desktop", repo.path, inner, TITLE, "paused")

    assert [(item["name"], codes(item)) for item in owned(repo)] == [(inner.branch, ["paused-session"])]
    assert repo.item(mine)["title"] != TITLE


def test_a_pin_that_is_set_while_the_question_waits_counts(repo):
    tree = merged_worktree(repo, "codex")
    record("codex", repo.path, tree, TITLE)

    run = converse(
        repo, "cleanup", answers=["y"], meanwhile=lambda: record("codex", repo.path, tree, TITLE, "pinned")
    )

    assert tree.path.exists() and "pinned" in run.out + run.err


def test_a_gemini_chat_without_a_summary_has_its_first_prompt(repo):
    tree = merged_worktree(repo, "gemini-cli")
    said = ({"type": "user", "content": [{"text": text}]} for text in ("<session_context>", "Typed", "Later"))
    apps.write(record("gemini-cli", repo.path, tree, TITLE), *said)

    assert repo.item(tree)["title"] == "Typed"


def test_a_recent_turn_counts_as_a_touch(repo, home):
    tree = merged_worktree(repo, "opencode")
    row = {"directory": str(tree.path), "title": TITLE, "time_updated": int(time.time() * 1000)}
    apps.database(home / ".local/share/opencode/opencode.db", session=[row])

    assert "may-be-running" in codes(repo.item(tree))


def test_codex_is_read_from_its_mark_index_pins_and_open_lock(repo, home, sleeper):
    tree = merged_worktree(repo, "codex")
    apps.write(tree.entry / "codex-thread.json", {"ownerThreadId": "t1"})
    names = ({"id": "t1", "thread_name": name} for name in ("Earlier", TITLE))
    apps.write(home / ".codex/session_index.jsonl", *names)
    pins = apps.write(
        home / ".codex/.codex-global-state.json", {"history": [0] * 300_000, "pinned-thread-ids": ["t1"]}
    )
    with apps.write(home / ".codex/thread-writer-locks/t1.lock").open() as lock:
        writer = sleeper(home, pass_fds=[lock.fileno()])
    item = repo.item(tree)
    assert (item["title"], codes(item)) == (TITLE, ["pinned", "live-session"])

    pins.unlink()
    writer.kill()
    writer.wait()
    assert repo.item(tree)["verdict"] == "safe"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a reused pid")
def test_claude_codes_session_file_holds_only_for_the_process_that_wrote_it(repo, home, sleeper):
    tree, agent = merged_worktree(repo, "claude-code"), sleeper(home)
    session = {"pid": agent.pid, "cwd": str(tree.path / "src")}
    file = home / f".claude/sessions/{agent.pid}.json"

    apps.write(file, session | {"procStart": processes.start_tick(agent.pid)})
    assert [codes(item) for item in owned(repo)] == [["live-session"], ["checked-out"]]
    apps.write(file, session | {"procStart": "1"})
    assert repo.item(tree)["verdict"] == "safe"
    apps.write(file, session)
    agent.kill()
    agent.wait()
    assert repo.item(tree)["verdict"] == "safe"


def test_only_the_ends_of_a_huge_transcript_are_read(repo):
    tree = merged_worktree(repo, "claude-code")
    file = apps.transcript(tree.path, apps.prompt(tree.path, "hello"))
    with file.open("r+b") as sparse:
        sparse.seek(2**35)
        sparse.write(b'\n{"customTitle": "In the middle"}\n')
        sparse.seek(2**36)
        sparse.write(b'\n{"aiTitle": "At the end"}\n{"customTitle": "Half wri')

    assert repo.item(tree)["title"] == "At the end"


def test_which_line_of_a_transcript_is_the_title(repo):
    tree = merged_worktree(repo, "claude-code")
    typed = apps.prompt(tree.path, [{"type": "text", "text": "Typed"}])
    for lines, title in [
        ([apps.prompt(tree.path, "<command-name>/clear</command-name>"), typed], "Typed"),
        ([typed, {"customTitle": "Old"}, {"customTitle": "New"}, {"aiTitle": "Made up"}], "New"),
        ([typed, {"toolUseResult": {"customTitle": "Nested"}}, {"aiTitle": 7}, ["aiTitle"]], "Typed"),
        ([typed | {"isSidechain": True}], "Add vat"),
        ([apps.prompt(f"{tree.path.parent}-vat", "Of a path that is spelled alike")], "Add vat"),
        ([typed, {"aiTitle": "Two\nlines " + "x" * 9000}], "Two lines xxx"),
    ]:
        apps.transcript(tree.path, *lines)
        found = repo.item(tree)["title"]
        assert found.startswith(title) and len(found) < 300


def test_a_title_stays_text(repo):
    tree = merged_worktree(repo, "claude-code")
    record("claude-code", repo.path, tree, "\x1b]0;x\x07 \ud83d [red] $(touch x)")

    for run in (
        repo.run("status"),
        repo.run("status", "--json"),
        repo.run("cleanup", "--yes"),
        repo.run("undo"),
    ):
        assert (run.code, "\x1b" in run.out) == (0, False)


def test_a_subagents_worktree_has_its_description(repo):
    name = "agent-a1b2c3d4"
    tree = repo.worktree("w", f"worktree-{name}", at=repo.path / ".claude/worktrees" / name)
    project = apps.transcript(repo.path).parent
    apps.write(project / f"5b1e/subagents/{name}.meta.json", {"description": TITLE})

    assert repo.item(tree)["title"] == TITLE


def test_an_open_database_is_read_with_its_log_and_neither_locked_nor_changed(tmp_path):
    file = tmp_path / "app/state.sqlite"
    writer = apps.connect(file, threads=[{"title": TITLE}])
    writer.execute("PRAGMA locking_mode = EXCLUSIVE")  # any reader's lock would now be refused
    writer.execute("BEGIN IMMEDIATE")
    writer.execute("UPDATE threads SET title = 'Not committed'")
    before = {each.name: (each.stat().st_mtime_ns, each.stat().st_size) for each in file.parent.iterdir()}
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        sqlite3.connect(file, timeout=0).execute("SELECT * FROM threads")

    assert databases.read_tables(file, databases.Table("threads", "title")) == [[{"title": TITLE}]]
    assert {
        each.name: (each.stat().st_mtime_ns, each.stat().st_size) for each in file.parent.iterdir()
    } == before
    writer.close()


def test_a_closed_or_huge_database_is_read_in_place(tmp_path, monkeypatch):
    file = apps.database(tmp_path / "app/state.sqlite", threads=[{"title": TITLE}])
    before = picture(file.parent)
    assert databases.read_tables(file, databases.Table("threads", "title")) == [[{"title": TITLE}]]
    assert picture(file.parent) == before

    writer = apps.connect(file, threads=[{"title": "Only in the log"}])
    monkeypatch.setattr(databases, "LARGEST_COPY", 1)
    monkeypatch.delattr("shutil.copyfile")
    [rows] = databases.read_tables(file, databases.Table("threads", "title"))
    assert {"title": "Only in the log"} in rows

    writer.execute("PRAGMA journal_mode = PERSIST")
    writer.execute("UPDATE threads SET title = 'Beside a journal'")
    assert (file.parent / "state.sqlite-journal").stat().st_size
    assert databases.read_tables(file, databases.Table("threads", "title")) == [
        [{"title": "Beside a journal"}]
    ]
    writer.close()


def moved(app, home, to, monkeypatch):
    """Change the app's setting, and return the folder that it then uses and a worktree's path below that."""
    match app:
        case "codex":
            (home / ".codex").mkdir()
            (home / ".codex/config.toml").write_text(
                f"[desktop]\ngit-worktree-root = {json.dumps(str(to))}\n"
            )
            return to, "0a1f/shop"
        case "claude-desktop":
            preferences = {"chillingSlothLocation": {"customPath": str(to)}}
            apps.write(home / ".config/Claude/claude_desktop_config.json", {"preferences": preferences})
            return to, "shop/calm-owl"
        case "conductor":
            apps.database(
                home / apps.CONDUCTOR_DB, settings=[{"key": "conductor_root_path", "value": str(to)}]
            )
            return to / "workspaces", "shop/lisbon"
        case "opencode":
            monkeypatch.setenv("XDG_DATA_HOME", str(to))
            return to / "opencode/worktree", "9f2c/calm-owl"
        case "t3-code":
            monkeypatch.setenv("T3CODE_HOME", str(to))
            return to / "worktrees", "shop/t3code-1f9c02ab"


@pytest.mark.parametrize("app", ["codex", "claude-desktop", "conductor", "opencode", "t3-code"])
def test_a_setting_moves_an_apps_folder(repo, home, tmp_path, monkeypatch, app):
    folder, below = moved(app, home, tmp_path / "disk", monkeypatch)
    tree = merged_worktree(repo, app, folder / below)
    tool = "claude-code" if app == "claude-desktop" else app

    assert [item["owner"]["harness"] for item in owned(repo)] == [tool] * 2
    assert folder in agents.home_worktree_folders()
    assert (agents.tool_at(tree.path), agents.tool_at(repo.path)) == (tool, None)


def test_zeds_folder_is_shared_with_people_and_moved_by_its_settings(repo, home, tmp_path):
    repo.worktree("mine", at=tmp_path / "worktrees/shop/mine/shop")
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "worktrees/shop/bisect")
    tree = merged_worktree(repo, "zed", tmp_path / "trees/shop/calm-owl/shop")
    tree.git("switch", "-qc", "named-later")
    assert owned(repo) == []

    settings = '// "worktree_directory": "../no"\n{"a": "x//y", "git": {"worktree_directory": "../trees",},}'
    repo.write(home / ".config/zed/settings.json", settings)
    assert [Path(item["path"]) for item in owned(repo)] == [tree.path]


def test_gemini_and_claude_code_share_a_branch_pattern_but_no_branch(repo):
    merged_worktree(repo, "gemini-cli")
    repo.worktree("mine", at=repo.path / ".gemini/worktrees/mine")

    assert [item["owner"]["harness"] for item in owned(repo)] == ["gemini-cli"] * 2


def test_without_the_apps_no_heavy_parser_is_loaded(repo):
    repo.worktree("mine")
    command = [sys.executable, "-X", "importtime", "-m", "worktidy", "status"]
    imports = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=True).stderr

    assert "agents.apps" in imports and "markdown_it" not in imports and "yaml" not in imports


def test_tasks_and_plans_have_titles(repo):
    task, plan = repo.worktree("t", "orc/TASK-001"), repo.worktree("p", "feature/p")
    repo.write(".orc/tasks/TASK-001/task.yaml", "title: A task\nstatus: running\nbranch: orc/TASK-001\n")
    section = f"## Worktree Info\n- Branch: feature/p\n- Worktree Path: {plan.path}\n"
    repo.write(".pilot/plan/in_progress/p.md", f"# A plan\n\n{section}")
    trees = [repo.worktree(f"shop-p3-0{n}", f"phase/3/plan-0{n}") for n in (1, 2)]
    repo.write("plans/first.md", "# The first\n")
    repo.write(".planning/phases/03-pay/03-02-PLAN.md", "---\nwave: 1\n---\n<objective>\nThe second\n\nWhy\n")
    trees[0].write(".ralph/status.json", '{"phase": 03, "plan_file": "plans/first.md"}')
    trees[1].write(".ralph/status.json", "{}")

    titles = {item["path"]: item["title"] for item in repo.items()}
    found = [titles[str(each.path)] for each in (task, plan, *trees)]
    assert found == ["A task", "A plan", "The first", "The second"]
