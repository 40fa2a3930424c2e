"""The status, the picker and the editor's view list the same rows."""

from contract import sample
from support import trash
from worktidy.cli.picker.row_state import candidates
from worktidy.core import rows
from worktidy.lsp.workspace.snapshot import Snapshot


def test_all_leave_out_just_the_main_checkout_and_the_trunks_that_no_record_names(repo):
    sample.user_settings('target_branch = "trunk"\n')
    for name in ("trunk", "master"):
        repo.git("branch", name)
    repo.git("switch", "-qc", "topic")
    repo.git("worktree", "add", "-q", "../stable", "main")
    repo.register(3, "__MAIN_WORKTREE__", "master")
    inventory = trash.project(repo).status()

    of_view = rows.from_items(Snapshot(inventory).items)
    of_picker = [each.row for each in candidates(inventory).values()]
    of_status = repo.run("status").out

    assert of_view == of_picker
    assert [[item.name for item in row.items] for row in of_view] == [["stable"], ["master"], ["topic"]]
    assert all(f"  {name} " in of_status for name in ("stable", "branch master", "branch topic"))
    assert "2 protected" in of_status and "branch trunk" not in of_status
