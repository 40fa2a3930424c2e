"""The server reads a branch's phase as the terminal does."""

from pathlib import Path

from pygls.uris import to_fs_path


async def test_an_unowned_worktree_is_offered_to_the_phase_that_its_branch_names(repo, editor):
    repo.worktree("cart", "phase-4/cart", phase=4)
    repo.worktree("x", "phase-5A/x", merged="squash")
    user = await editor(repo)
    [(uri, [finding])] = [(uri, found) for uri, found in user.client.diagnostics.items() if found]

    fixes = await user.fixes(Path(to_fs_path(uri)), finding.range.start.line)

    [offer] = [fix for fix in fixes.values() if fix.command.command == "worktidy.registry.add"]
    assert (await user.take(offer))["entry"]["phase"] == "5A"
    assert [entry["branch"] for entry in repo.registry["5A"]] == ["phase-5A/x"]
