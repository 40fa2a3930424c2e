import json
import os
import shlex

import pytest

from support.dialogue import converse
from support.faults import refusal_at, run_bound_by_permissions
from support.files import picture, settled
from support.repo import Tree
from support.trash import perform
from worktidy.app.commands.cleanup import CleanUp, scope_from_options
from worktidy.present import hints

CYCLE = ["implementation_plan.json", "injections.json", "progress.txt", "state.json"]


def cycle(repo, tasks=("complete", "complete"), **changes):
    state = {
        "project_root": str(repo.path),
        "current_phase": "validation",
        "last_activity_at": "2026-03-01T09:00:00.123456",
        "completion_signals": {"validation": {"complete": True}},
    }
    repo.write(".ralph/state.json", json.dumps(state | changes)).chmod(0o600)
    repo.write(".ralph/implementation_plan.json", json.dumps({"tasks": [{"status": each} for each in tasks]}))
    repo.write(".ralph/injections.json", '{"content": "a"}\n{"content": "b"}\n')
    for name in ("progress.txt", "MEMORY.md", "memory/phases/building.md"):
        repo.write(f".ralph/{name}")


def test_state_goes_on_request_memory_on_a_further_one_and_nothing_else_ever(repo):
    for name in ("progress.txt", ".ralph/config.yaml", ".ralph/session_history/s.jsonl", ".ralph/PROMPT.md"):
        repo.write(name)
    repo.register(3, "__MAIN_WORKTREE__", "main")
    without = picture(repo.path)
    cycle(repo)
    before = picture(repo.path)

    assert "the Ralph cycle is complete" in repo.run("status").out
    assert repo.run("cleanup", "--force", "--json").json["removed"] == []
    assert repo.run("cleanup", "--state", "--yes", "--json").names("removed") == CYCLE
    assert repo.run("undo").code == 0
    assert picture(repo.path) == before
    assert repo.run("cleanup", "--state", "--memory", "--yes").code == 0
    assert picture(repo.path) == without
    assert "MEMORY.md" in repo.run("trash", "list", "--json").out
    assert repo.run("undo").code == 0
    assert picture(repo.path) == before


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"current_phase": "building"}, "building phase"),
        ({"paused": True}, "paused"),
        ({"tasks": ()}, "no tasks"),
        ({"tasks": ("complete", "blocked", "pending")}, "1 task is open"),
        ({"circuit_breaker": {"state": "closed", "failure_count": 1}}, "last iteration failed"),
        ({"completion_signals": {}}, "validation has not passed"),
        ({"completion_signals": {"validation": {"complete": "false"}}}, "validation has not passed"),
    ],
)
def test_an_incomplete_cycle_is_kept_unless_forced(repo, changes, why):
    cycle(repo, **changes)

    run = repo.run("cleanup", "--state", "--yes", "--json")

    assert (run.code, run.names("kept")) == (3, CYCLE)
    assert why in run.json["kept"][0]["reasons"][0]["message"]
    assert repo.run("cleanup", "--state", "--force", "--json").names("removed") == CYCLE


def test_a_skipped_task_does_not_hold_up_a_validated_cycle(repo):
    cycle(repo, ("complete", "blocked"), circuit_breaker={"failure_count": 0})

    assert repo.run("cleanup", "--state", "--yes", "--json").names("removed") == CYCLE


@pytest.mark.parametrize("text", ['{"iteration": 3, "active": true}', '{"project_root": ".", "loops": 2}'])
def test_another_tools_state_is_not_claimed(repo, text):
    repo.write(".ralph/state.json", text)
    repo.write(".ralph/progress.txt")

    status = repo.run("status", "--json").json

    assert (status["problems"], [item for item in status["items"] if item["owner"]]) == ([], [])
    assert repo.run("cleanup", "--state", "--force", "--json").json["removed"] == []


@pytest.mark.parametrize("place", ["worktree", "subfolder"])
def test_the_cycle_of_the_callers_folder_is_meant(repo, place):
    cycle(repo, current_phase="building")
    own = repo.worktree("shop-api") if place == "worktree" else Tree(repo.path / "apps/api")
    cycle(own)
    inside = own.write("src/a.py").parent
    before = picture(repo.path / ".ralph"), picture(own.path)

    assert repo.run("cleanup", "--state", "--yes", "--json", cwd=inside).names("removed") == CYCLE
    for _ in range(2):  # once it is cleared, the main checkout's is still not meant
        assert repo.run("cleanup", "--state", "--memory", "--force", cwd=inside).code == 0

    assert os.listdir(own.path / ".ralph") == []
    assert [repo.run("undo").code for _ in range(2)] == [0, 0]
    assert (picture(repo.path / ".ralph"), picture(own.path)) == before


def test_a_folder_without_a_cycle_means_that_of_its_own_checkout(repo):
    cycle(repo)

    in_worktree = repo.run("cleanup", "--state", "--force", "--json", cwd=repo.worktree("other").path)
    in_subfolder = repo.run("cleanup", "--state", "--yes", "--json", cwd=repo.write("src/app.py").parent)

    assert (in_worktree.code, in_worktree.names("removed"), in_worktree.names("kept")) == (0, [], [])
    assert in_subfolder.names("removed") == CYCLE


def test_damaged_state_finishes_nothing(repo):
    cycle(repo)
    settled(repo.write(".ralph/implementation_plan.json", '{"tasks": [\n{"status": "complete"},\n'))

    run = repo.run("cleanup", "--state", "--yes", "--json")

    assert (run.code, run.json["removed"], run.json["problems"][0]["line"]) == (3, [], 3)


def test_the_user_chooses_file_by_file(repo):
    cycle(repo)

    run = converse(repo, "cleanup", "--state", "--json", answers=["c", "y", "n", "n", "y"])

    assert run.names("removed") == ["progress.txt", "state.json"]
    assert (repo.path / ".ralph/injections.json").exists()


def test_a_tracked_file_is_pointed_out(repo):
    cycle(repo)
    repo.commit({".ralph/progress.txt": "tracked\n"})

    assert repo.run("cleanup", "--state", "--dry-run").out.count("tracked by git") == 1


def test_a_file_that_cannot_be_removed_is_reported_and_the_rest_go(repo):
    cycle(repo)
    stuck = repo.path / ".ralph/memory"
    stuck.chmod(0o500)  # moving a folder rewrites its ".."

    run = run_bound_by_permissions(repo, "cleanup", "--state", "--memory", "--yes", "--json")

    stuck.chmod(0o700)
    assert (run.code, run.names("failed")) == (1, ["memory"])
    assert os.listdir(repo.path / ".ralph") == ["memory"]
    assert repo.run(*shlex.split(run.json["failed"][0]["next_command"])[1:]).code == 0
    assert os.listdir(repo.path / ".ralph") == []


def test_the_retry_hint_works_whichever_file_failed(repo):
    cycle(repo)
    with refusal_at("implementation_plan.json ->"):
        [failed] = perform(repo, CleanUp(scope_from_options(state=True))).failed

    assert repo.run(*shlex.split(hints.command(failed.hint))[1:]).code == 0
    assert sorted(os.listdir(repo.path / ".ralph")) == ["MEMORY.md", "memory"]


def test_memory_that_outlives_its_cycle_is_no_incomplete_cycle(repo):
    cycle(repo)
    repo.run("cleanup", "--state", "--yes")

    shown = repo.run("status").out

    assert "no Ralph cycle is under way" in shown
    assert "Nothing to clean" in shown
