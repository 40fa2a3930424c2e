"""The hooks that docs/agent-tools.md suggests, run in the middle of each tool's own steps."""

import json
import shlex
from pathlib import Path

import pytest

from support import pilot
from support.files import picture
from support.orc import Orc
from support.repo import WORKTIDY
from support.tables import slow_but

MANUAL = (Path(__file__).parents[2] / "docs/agent-tools.md").read_text("utf-8")
PROGRAM = shlex.join(WORKTIDY)


def documented(repo, call):
    assert f"`worktidy {call}`" in MANUAL
    return repo.run(*call.split())


@pytest.fixture
def hooked(repo, home):
    """A repository with the post-merge hook. It gives a function that counts the hook's successful runs."""
    assert "`worktidy cleanup --yes`" in MANUAL
    log = repo.write(home / "hook.log", "")
    script = f"#!/bin/sh\n{PROGRAM} cleanup --yes && echo >> {shlex.quote(str(log))}\n"
    repo.write(".git/hooks/post-merge", script).chmod(0o755)
    return lambda: len(log.read_text())


def test_the_post_merge_hook_clears_what_is_merged_and_does_not_block_a_close(repo, hooked):
    tree = repo.worktree("shop-p3", phase=3)
    repo.land(tree.branch, "merge")
    assert not tree.path.exists()

    pilot.started(repo)
    assert repo.run("close", "--yes").code == 0


def test_the_post_merge_hook_spares_the_worktree_that_merges(repo, hooked):
    tree = repo.worktree("shop-p3", phase=3, merged="squash")
    assert hooked() == 1

    tree.git("merge", "--no-edit", "main")

    assert (hooked(), tree.path.exists()) == (2, True)


@pytest.mark.parametrize("earlier", slow_but(["first", "stashed", "signalled"], "first"))
def test_the_post_merge_hook_leaves_gsd_ralphs_merge_what_it_needs(repo, hooked, earlier):
    branches = ["phase-3/auth", "phase/3/plan-01"]
    for number, branch in enumerate(branches):
        repo.git("switch", "-c", branch, "main")
        repo.commit({f"{number}.py": "pass\n"})
        repo.register(3, "__MAIN_WORKTREE__", branch)
    repo.git("switch", "main")
    if earlier == "signalled":  # by a merge that was rolled back
        repo.complete(3)
    if earlier == "stashed":
        repo.git("stash", "push", "--include-untracked")

    rollback = repo.write(
        ".ralph/merge-rollback.json", '{"phase": 3, "timestamp": "2026-03-02T10:00:00+01:00"}'
    )
    for branch in branches:
        repo.git("merge", "--no-ff", "--no-edit", branch)
        assert rollback.exists() and set(branches) < set(repo.branches())
    assert hooked() == 2
    repo.write(".ralph/merge-signals/phase-3-complete", '{"completed_at": "2026-03-02T09:00:05Z"}')
    if earlier == "stashed":
        repo.git("stash", "pop")

    assert documented(repo, "cleanup 3 --finished --yes").code == 0
    assert (repo.branches(), rollback.exists(), repo.registry) == (["main"], False, {"version": 1})


def test_a_phase_whose_merge_failed_its_tests_stays_until_it_is_named(repo):
    tree = repo.worktree("shop-p3", phase=3, merged="merge")
    rollback = repo.write(".ralph/merge-rollback.json", '{"phase": 3}')

    assert documented(repo, "cleanup 3 --finished --yes").code == 0
    assert tree.path.exists() and rollback.exists()

    assert repo.run("cleanup", "3", "--yes").code == 0
    assert not tree.path.exists() and not rollback.exists()


def test_orcs_hook_takes_a_task_only_once_it_is_finished(repo, home, hooked):
    orc = Orc(repo, home)
    tree = orc.task("TASK-007", "finalizing")
    assert (hooked(), tree.path.exists()) == (1, True)
    other = orc.task("TASK-002", "completed", merged=None)

    for status in ("running", "paused", "blocked", "failed", "completed"):
        orc.sql("UPDATE tasks SET status = ? WHERE id = 'TASK-007'", status)
        assert documented(repo, "cleanup --task TASK-007 --finished --yes").code == 0
        assert tree.path.exists() == (status != "completed")

    assert other.path.exists()


def test_finished_needs_a_unit(repo):
    run = repo.run("cleanup", "--finished", "--yes")

    assert (run.code, "--finished needs a phase or --task" in run.err) == (2, True)


def test_a_cleanup_between_any_two_of_claude_pilots_steps_takes_nothing_early(repo, hooked):
    def assert_nothing_goes():
        assert repo.run("cleanup", "--yes", "--json").json["removed"] == []

    pending = pilot.plan(repo, "a")
    pilot.lock(repo, "a")
    assert_nothing_goes()
    tree = repo.worktree("shop-wt-a", "feature/a", commit=False)
    assert_nothing_goes()
    plan = pilot.plan(repo, "a", "in_progress", tree=tree)
    pending.unlink()
    pilot.pointer(repo, "main", plan)
    assert_nothing_goes()
    tree.commit({"a.py": "pass\n"})

    repo.git("merge", "--squash", tree.branch)
    assert (hooked(), tree.path.exists(), len(pilot.marks(repo))) == (1, True, 2)
    repo.git("commit", "-m", "Add a")
    assert_nothing_goes()

    assert documented(repo, "close --yes").code == 0
    assert (repo.git("rev-list", "--count", "main"), repo.branches(), pilot.marks(repo)) == (
        "2",
        ["main"],
        [],
    )


def test_ralphs_hook_spares_a_new_cycle_that_still_has_the_old_signal(repo):
    state = {"project_root": str(repo.path), "completion_signals": {"validation": {"complete": True}}}
    for phase, task, failures in (
        ("planning", "complete", 0),
        ("validation", "pending", 0),
        ("validation", "complete", 1),
    ):
        changes = {"current_phase": phase, "circuit_breaker": {"failure_count": failures}}
        repo.write(".ralph/state.json", json.dumps(state | changes))
        repo.write(".ralph/implementation_plan.json", json.dumps({"tasks": [{"status": task}]}))
        before = picture(repo.path)

        assert documented(repo, "cleanup --state --yes").code == 3
        assert picture(repo.path) == before
