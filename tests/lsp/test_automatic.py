"""What the server does without being asked."""

import shutil

import pytest

from lsp import records
from lsp.client import FIRST, until
from support.repo import days_ago

pytestmark = pytest.mark.slow


async def settled(repo, user):
    """Wait until the server has reacted to all before: it deals with finished units in order."""
    task = f"TASK-9{len(user.offers):02}"
    marker = records.orc_worktree(repo, task, "running", commit=False)
    await user.run("refresh")
    records.orc_task(repo, task, "completed")
    await user.offer(task)
    assert not marker.path.exists()
    return [offer.message for offer, _ in user.offers if "TASK-9" not in offer.message]


async def test_on_start_entries_of_deleted_worktrees_go_and_can_be_brought_back(repo, editor):
    owned = repo.worktree("owned", phase=3, merged="squash")
    idle = repo.worktree("idle", env=days_ago(10))
    recent = repo.worktree("recent")
    locked = repo.worktree("locked", phase=4)
    repo.git("worktree", "lock", locked.path)
    entries = [tree.entry for tree in (owned, idle, recent, locked)]
    for tree in (owned, idle, recent, locked):
        shutil.rmtree(tree.path)
    user = await editor(repo)

    offer, answer = await user.offer("Removed")

    assert [entry.exists() for entry in entries] == [False, False, True, True]
    assert [action.title for action in offer.actions] == ["OK", "Undo"]
    answer("Undo")
    await until(lambda: user.messages)
    assert all(entry.exists() for entry in entries)
    await user.stop()

    again = await editor(repo, custom=True)
    assert await settled(repo, again) == []
    assert all(entry.exists() for entry in entries)


async def test_a_failure_on_start_is_only_a_logged_warning(repo, editor, home):
    tree = repo.worktree("owned", phase=3, merged="squash")
    entry = tree.entry
    shutil.rmtree(tree.path)
    repo.write(".git/worktidy", "a file where the trash should be")
    user = await editor(repo)
    [log] = home.rglob("server.log")

    await until(lambda: "WARNING Clearing the entries of deleted worktrees failed" in log.read_text())

    assert entry.exists()
    assert user.diagnostics()
    assert (user.messages, user.offers) == ([], [])


async def test_a_completed_task_loses_its_worktree_and_undo_is_for_keeps(repo, editor):
    tree = records.orc_worktree(repo, "TASK-007", "blocked")
    earlier = records.orc_worktree(repo, "TASK-001", "completed")
    user = await editor(repo, custom=True)

    records.orc_task(repo, "TASK-007", "completed")
    offer, answer = await user.offer("TASK-007")

    assert not tree.path.exists()
    assert tree.branch in repo.branches()
    answer("Undo")
    await until(lambda: user.messages)
    assert await settled(repo, user) == [offer.message]
    assert (tree.path.exists(), earlier.path.exists(), user.questions) == (True, True, [])


async def test_a_completed_task_waits_for_its_last_process_and_keeps_its_work(repo, editor, sleeper):
    busy, dirty = (records.orc_worktree(repo, task, "running") for task in ("TASK-001", "TASK-002"))
    process = sleeper(busy.path)
    notes = dirty.write("notes.md")
    user = await editor(repo, custom=True)

    for task in ("TASK-001", "TASK-002"):
        records.orc_task(repo, task, "completed")
    assert await settled(repo, user) == []
    assert busy.path.exists()

    notes.unlink()
    await until(lambda: user.warns_of("orc-TASK-002 can go"))
    process.kill()
    process.wait()
    await user.offer("TASK-001")
    assert (busy.path.exists(), dirty.path.exists()) == (False, True)


async def test_a_finished_phase_is_offered_once(repo, editor):
    first, second = (repo.worktree(name, phase=3) for name in ("first", "second"))
    user = await editor(repo, custom=True)

    repo.land(first.branch)
    assert await settled(repo, user) == []
    repo.land(second.branch)
    offer, answer = await user.offer("Phase 3 has finished")
    repo.complete(3)
    await user.run("refresh")
    assert first.path.exists()

    answer(offer.actions[0].title)
    _, answer = await user.offer("Removed 2 worktrees")
    assert (len(user.questions), first.path.exists(), second.path.exists()) == (1, False, False)
    answer("Undo")
    await until(lambda: user.row("first"))
    assert [message for message in await settled(repo, user) if "Phase 3 has" in message] == [offer.message]


async def test_in_other_editors_the_offer_is_the_question(repo, editor):
    tree = repo.worktree("login", phase=3)
    user = await editor(repo, answer=FIRST)

    repo.land(tree.branch)

    await until(lambda: user.messages)
    [question] = user.questions
    assert question.message.startswith("Phase 3 has finished. Remove worktree login and branch login?")
    assert not tree.path.exists()


async def test_auto_cleanup_takes_every_recorded_unit_but_nothing_owned_by_location(repo, editor):
    recorded = repo.worktree("login", phase=3)
    located = repo.worktree("fix", "worktree-fix", at=repo.path / ".claude/worktrees/fix")
    user = await editor(repo, custom=True, settings={"autoCleanup": True})

    repo.land(located.branch)
    repo.land(recorded.branch)

    [said] = await settled(repo, user)
    assert said.startswith("Phase 3 has finished. Removed")
    assert (recorded.path.exists(), user.row("fix")["verdict"]) == (False, "safe")


async def test_auto_cleanup_false_stops_it_all(repo, editor):
    deleted = repo.worktree("deleted", phase=3, merged="squash")
    entry = deleted.entry
    shutil.rmtree(deleted.path)
    task = records.orc_worktree(repo, "TASK-007", "blocked")
    user = await editor(repo, custom=True, settings={"auto_cleanup": False})

    records.orc_task(repo, "TASK-007", "completed")
    records.ralph_cycle(repo, complete=True)
    await until(lambda: user.warns_of("TASK-007") and user.warns_of("Ralph"))
    await user.run("refresh")
    await user.stop()

    assert (entry.exists(), task.path.exists(), user.offers, user.messages) == (True, True, [], [])


async def test_the_worktree_that_is_open_is_offered_not_taken(repo, editor):
    tree = records.orc_worktree(repo, "TASK-007", "running")
    user = await editor(tree, custom=True)

    records.orc_task(repo, "TASK-007", "completed")

    await user.offer("can go")
    assert tree.path.exists()


async def test_the_trash_expires_in_the_background_but_work_does_not(repo, phase, editor):
    assert repo.run("cleanup", 3, "--force").code == 0
    user = await editor(repo, custom=True, settings={"trashDays": 0})

    def trashed():
        rows = (row for operation in user.repositories[0]["trash"] for row in operation["rows"])
        return {row["title"] for row in rows if row["kind"] == "worktree" and row["stage"] != "saved"}

    await until(lambda: "Add login" not in trashed())
    assert "Add search" in trashed()
    assert (user.messages, user.offers) == ([], [])


async def test_a_new_worktree_in_a_finished_phase_is_left_alone(repo, editor):
    repo.worktree("first", phase=3).write("notes.md")
    user = await editor(repo, custom=True, settings={"autoCleanup": True})
    repo.complete(3)
    await until(lambda: user.warns_of("first"))

    fresh = repo.worktree("fresh", phase=3, commit=False)

    assert await settled(repo, user) == []
    assert fresh.path.exists()


async def test_a_task_that_runs_again_finishes_again(repo, editor):
    tree = records.orc_worktree(repo, "TASK-007", "completed")
    user = await editor(repo, custom=True)

    records.orc_task(repo, "TASK-007", "running")
    await until(lambda: not user.diagnostics())
    records.orc_task(repo, "TASK-007", "completed")

    await user.offer("TASK-007")
    assert not tree.path.exists()


async def test_a_task_has_not_just_finished_when_its_record_becomes_readable(repo, editor):
    old = repo.worktree("old", "orc/TASK-001", at=repo.path / ".orc/worktrees/orc-TASK-001")
    repo.write(".orc/tasks/TASK-001/task.yaml", "status: [")
    repo.write(".ralph/state.json", "damaged, and of no account to orc")
    user = await editor(repo, custom=True)

    repo.write(".orc/tasks/TASK-001/task.yaml", "status: completed")

    assert await settled(repo, user) == []
    assert old.path.exists()


async def test_a_worktree_that_held_work_does_not_go_unasked_with_its_sibling(repo, editor, sleeper):
    busy = records.orc_worktree(repo, "TASK-001", "running")
    dirty = repo.worktree("retry", "retry/TASK-001", at=repo.path / ".orc/worktrees/retry-TASK-001")
    process, notes = sleeper(busy.path), dirty.write("notes.md")
    user = await editor(repo, custom=True)
    records.orc_task(repo, "TASK-001", "completed")
    assert await settled(repo, user) == []

    notes.unlink()
    await until(lambda: user.warns_of("retry-TASK-001 can go"))
    process.kill()
    process.wait()
    offer, _ = await user.offer("TASK-001")

    assert "can go" in offer.message
    assert (busy.path.exists(), dirty.path.exists()) == (True, True)
