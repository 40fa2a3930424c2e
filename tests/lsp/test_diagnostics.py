"""Diagnostics, and the quick fixes that go with them."""

import json
import os
import shutil

import pytest
from lsprotocol import types

from lsp import records
from lsp.client import line_of, names, until
from support.repo import days_ago

pytestmark = pytest.mark.slow

Severity = types.DiagnosticSeverity
QUIET = {"autoCleanup": False}


async def test_only_finished_items_get_a_warning(repo, editor, sleeper):
    repo.worktree("done", phase=3, merged="squash")
    repo.worktree("going", phase=4)
    sleeper(repo.worktree("busy", phase=5, merged="squash").path)
    repo.worktree("precious", phase=6, merged="squash")
    user = await editor(repo, settings={"protect": ["precious"]})

    [warning] = user.diagnostics()

    assert user.diagnostics(repo.registry_file) == [warning]
    assert (warning.source, warning.code, warning.severity) == (
        "worktidy",
        "orphaned-worktree",
        Severity.Warning,
    )
    assert warning.message.startswith("Phase 3: worktree done can go (merged into main as ")
    assert line_of(repo.registry_file, '"3"') < warning.range.start.line < line_of(repo.registry_file, '"4"')


async def test_a_safe_item_is_removed_without_force(repo, phase, editor):
    login, search = phase
    user = await editor(repo)
    [warning] = user.warns_of("login")

    fixes = await user.fixes(repo.registry_file, warning.range.start.line)

    assert list(fixes) == ["Remove worktree login and branch phase-3/login", "Clean up phase 3"]
    assert all(list(fix.diagnostics) == [warning] for fix in fixes.values())
    assert await user.fixes(repo.registry_file, 0) == {}
    assert (
        await user.fixes(repo.registry_file, warning.range.start.line, only=["source.organizeImports"]) == {}
    )
    await user.take(next(iter(fixes.values())))
    assert (login.path.exists(), search.path.exists()) == (False, True)


async def test_a_clean_worktree_can_go_while_its_unmerged_branch_stays(repo, editor):
    tree = repo.worktree("draft", phase=3)
    repo.complete(3)
    user = await editor(repo)
    [warning] = user.diagnostics()

    fixes = await user.fixes(repo.registry_file, warning.range.start.line)
    assert "Force remove worktree draft and branch draft" in fixes
    await user.take(fixes["Remove worktree draft"])

    assert not tree.path.exists()
    assert "draft" in repo.branches()
    assert [each.code for each in user.diagnostics()] == ["orphaned-branch"]


async def test_an_unowned_worktree_is_information_and_can_be_registered(repo, editor):
    tree = repo.worktree("mine", "phase-7/mine", merged="squash")
    repo.git("branch", "my-own", env=days_ago(10))
    user = await editor(repo)
    anchor = tree.entry / "gitdir"

    [note] = user.diagnostics()
    assert (note.severity, user.diagnostics(anchor)) == (Severity.Information, [note])
    await user.take((await user.fixes(anchor))["Register in phase 7"])

    assert repo.registry["7"][0]["worktree_path"] == str(tree.path)
    assert user.diagnostics(anchor) == []
    assert [each.severity for each in user.diagnostics(repo.registry_file)] == [Severity.Warning]
    assert user.questions == []


async def test_loose_branches_share_one_diagnostic(repo, editor):
    for number in range(12):
        repo.git("branch", f"worktree-agent-a{number:07x}", env=days_ago(10))
    user = await editor(repo, custom=True)
    head = repo.path / ".git/HEAD"

    [warning] = user.diagnostics()
    assert (warning.code, user.diagnostics(head)) == ("orphaned-branch", [warning])
    await user.take((await user.fixes(head))["Remove 12 branches"])

    [question] = user.questions
    assert "and 4 more" in question["summary"]
    assert question["details"].count("worktree-agent-") == 12
    assert repo.branches() == ["main"]


async def test_stale_entries_and_leftover_folders(repo, editor):
    repo.register(2, repo.path.parent / "long-gone", "phase-2/long-gone")
    shutil.rmtree(repo.worktree("deleted", phase=3, merged="squash").path)
    forgotten = repo.worktree(
        "agent-a1b2c3d4", "worktree-agent-a1b2c3d4", at=repo.path / ".claude/worktrees/agent-a1b2c3d4"
    )
    shutil.rmtree(forgotten.entry)
    user = await editor(repo, settings=QUIET)

    assert [each.code for each in user.warns_of("Phase 2")] == ["stale-entry"]
    assert "stale-entry" in [each.code for each in user.warns_of("Phase 3")]
    assert "leftover-folder" in [each.code for each in user.warns_of("agent-a1b2c3d4")]
    for uri, found in list(user.client.diagnostics.items()):
        assert os.path.isfile(uri.removeprefix("file://")) or not found

    [stale] = user.warns_of("Phase 2")
    fixes = await user.fixes(repo.registry_file, stale.range.start.line)
    await user.take(next(fix for title, fix in fixes.items() if title.startswith("Remove ")))
    assert "2" not in repo.registry


async def test_plans_tasks_and_locks_are_marked_in_text_files(repo, editor):
    tree = repo.worktree("login", merged="squash")
    plan = records.plan(repo, "done", "login", tree)
    lock = repo.path / ".pilot/plan/.locks/vanished.md.lock"
    lock.mkdir(parents=True)
    task = records.orc_worktree(repo, "TASK-007", "completed", merged="squash")
    user = await editor(repo)

    [on_plan] = user.diagnostics(plan)
    assert on_plan.range.start.line == line_of(plan, "Worktree Path")
    assert [each.code for each in user.diagnostics(task.entry / "gitdir")] == ["orphaned-worktree"]
    [on_lock] = user.diagnostics(repo.path / ".git/HEAD")
    assert on_lock.code == "stale-state"
    [fix] = (await user.fixes(repo.path / ".git/HEAD")).values()
    await user.take(fix)
    assert not lock.exists()


async def test_a_damaged_registry_is_an_error_at_its_place_and_can_be_repaired(repo, phase, editor):
    good = repo.registry
    damaged = json.dumps(good, indent=2).removesuffix("}") + ', "4": [ oops'
    repo.registry_file.write_text(damaged)
    user = await editor(repo)

    [error] = user.diagnostics(repo.registry_file)
    assert (error.code, error.severity) == ("damaged-record", Severity.Error)
    assert (error.range.start.line, error.range.start.character) == (line_of(repo.registry_file, "oops"), 9)
    await user.take((await user.fixes(repo.registry_file, 0))["Repair the registry"])

    assert "2 salvaged entries" in user.questions[0].message
    assert repo.registry["3"] == good["3"]
    assert {each.code for each in user.diagnostics()} == {"orphaned-worktree"}
    await user.run("undo")
    assert repo.registry_file.read_text() == damaged


async def test_an_unreadable_database_is_reported_on_a_text_file(repo, editor):
    repo.write(".orc/orc.db", b"not a database" * 100)
    user = await editor(repo)

    [error] = user.diagnostics(repo.path / ".git/HEAD")

    assert error.code == "damaged-record"
    assert "orc.db" in error.message


async def test_warnings_follow_unsaved_edits(repo, phase, editor):
    file = repo.registry_file
    user = await editor(repo)

    def rows():
        return sorted(each.range.start.line for each in user.diagnostics(file))

    first, second = rows()
    user.open(file)
    user.type(file, "\n\r\n\r")
    await until(lambda: rows() == [first + 3, second + 3])
    assert any("login" in title for title in await user.fixes(file, first + 3))
    assert "Worktree `login`" in await user.hover(file, first + 3)

    user.type(file, "", (first + 3, 0), (second + 3, 0))
    await until(lambda: rows() == [first + 3])
    assert "search" in user.diagnostics(file)[0].message

    user.close(file)
    await until(lambda: rows() == [first, second])


@pytest.mark.parametrize(("encoding", "width"), [("utf-16", 3), ("utf-8", 7), ("utf-32", 2)])
async def test_columns_are_in_the_clients_units(repo, editor, encoding, width):
    # To Python, but not to an editor, U+2028 ends a line.
    file = repo.write(repo.registry_file, '{"note": "🦀\u2028", "version": 1}')
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    user = await editor(repo, capabilities=types.ClientCapabilities(general=general))
    column = len('{"note": "", "version": ') + width

    user.open(file)
    user.type(file, "?", (0, column), (0, column + 1))

    [error] = await until(lambda: user.diagnostics(file))
    assert error.range == types.Range(types.Position(0, column), types.Position(0, column + 2))
    user.type(file, "1", (0, column), (0, column + 1))
    await until(lambda: not user.diagnostics(file))


async def test_a_name_that_is_not_utf8_reaches_a_strict_client(repo, editor):
    tree = repo.worktree("odd", at=repo.path.parent / os.fsdecode(b"caf\xe9"), merged="squash")
    anchor = tree.entry / "gitdir"
    user = await editor(repo, custom=True)

    json.dumps([await user.run("status"), user.inventories], ensure_ascii=False).encode()
    result = await user.take((await user.fixes(anchor))["Remove worktree caf\\xe9 and branch odd"])

    assert names(result) == ["branch odd", "worktree caf\\xe9"]
    assert not tree.path.exists()
