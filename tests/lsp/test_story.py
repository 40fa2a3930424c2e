"""The main job, in an editor that has no code of ours, and in one that has."""

import pytest
from lsprotocol import types

from lsp.client import capabilities_of, line_of, names, until


@pytest.mark.parametrize("profile", ["visual-studio-code", "neovim", "emacs"])
async def test_clean_up_a_phase_force_the_rest_and_undo(repo, phase, editor, profile):
    login, search = phase
    user = await editor(repo, wait=False, capabilities=capabilities_of(profile))
    await until(lambda: len(user.diagnostics(repo.registry_file)) == 2)

    result = await user.run("cleanupPhase", phase=3)

    [question] = user.questions
    assert "worktree login" in question.message
    assert "notes.md" in question.message
    assert "worktree login" in names(result)
    assert "worktree search" in names(result, "kept")
    assert not login.path.exists()
    [warning] = user.diagnostics()
    assert (warning.code, warning.severity) == ("orphaned-worktree", types.DiagnosticSeverity.Warning)

    fixes = await user.fixes(repo.registry_file, warning.range.start.line)
    await user.take(fixes["Force remove worktree search and branch phase-3/search"])

    assert user.questions[1].actions[0].title == "Force remove"
    assert "notes.md" in user.questions[1].message
    assert repo.branches() == ["main"]
    assert not search.path.exists()
    assert user.diagnostics() == []

    await user.run("undo")

    assert (search.path / "notes.md").read_text() == "only here\n"
    [warning] = user.diagnostics()
    assert warning.range.start.line == line_of(repo.registry_file, str(search.path))
    assert not login.path.exists()
    assert (len(user.questions), user.offers, user.inventories) == (2, [], [])


async def test_a_dialog_confirms_and_the_result_offers_undo(repo, phase, editor):
    login, _ = phase
    user = await editor(repo, custom=True)

    await user.run("cleanupPhase", phase="3")

    [question] = user.questions
    assert question["title"].startswith("Clean up phase 3")
    assert question["actions"] == [{"id": "remove", "title": "Remove"}]
    assert (question["details"], question["choices"]) == (None, None)
    assert not login.path.exists()
    assert len(user.repositories[0]["trash"]) == 1

    offer, answer = await user.offer("Removed")
    assert [action.title for action in offer.actions] == ["Undo"]
    answer("Undo")

    await until(lambda: user.row("login") and not user.repositories[0]["trash"])
    assert (login.path / "login.txt").exists()
    assert "Restored" in user.messages[-1]
