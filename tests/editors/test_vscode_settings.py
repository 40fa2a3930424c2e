"""A command from the user's settings runs, and one from a workspace's does not."""

import json

from playwright.sync_api import expect


def test_only_the_user_sets_before_remove(vscode, repo, tmp_path):
    tree = repo.worktree("shop-p3-01", phase=3, merged="squash")
    ran = tmp_path / "ran"
    repo.write(".vscode/settings.json", json.dumps({"worktidy.beforeRemove": f"echo workspace >> '{ran}'"}))
    code = vscode(repo.path, settings={"worktidy.beforeRemove": f"echo user >> '{ran}'"})
    code.expect_warnings(1)

    code.run("Worktidy: Clean up phase")
    code.choice("phase 3").click()
    expect(code.dialog).to_contain_text("before_remove")
    code.press("Remove")
    code.expect_told("Removed worktree shop-p3-01")

    assert (ran.read_text(), tree.path.exists()) == ("user\n", False)
