"""A command from the user's settings runs, and one from a workspace's does not."""

import json


def test_only_the_user_sets_before_remove(vscode, repo, tmp_path):
    tree = repo.worktree("shop-p3-01", phase=3, merged="squash")
    ran = tmp_path / "ran"
    repo.write(".vscode/settings.json", json.dumps({"worktidy.beforeRemove": f"echo workspace >> '{ran}'"}))
    code = vscode(repo.path, settings={"worktidy.beforeRemove": f"echo user >> '{ran}'"})
    code.expect_warnings(1)

    code.run("Worktidy: Clean up phase")
    code.choice("phase 3").click()
    assert "before_remove" in code.dialog.inner_text()
    code.press("Remove")
    code.expect_told("Removed 1 worktree")

    assert (ran.read_text(), tree.path.exists()) == ("user\n", False)
