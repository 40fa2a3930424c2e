"""The other jobs of the palette, and the code lenses."""

import json

from playwright.sync_api import expect

from contract.sample import user_settings
from editors.code_server import wait_for
from support.repo import Tree


def test_a_long_plan_is_summarised_can_be_read_whole_and_can_be_cancelled(workspace, repo):
    for number in range(12):
        repo.worktree(f"shop-p3-{number:02}", f"phase/3/plan-{number:02}", phase=3, merged="merge")
    code = workspace(repo.path)
    code.expect_warnings(12)
    code.open_file(repo.registry_file)

    code.page.locator(".codelens-decoration a", has_text="Clean up phase 3").click()
    expect(code.dialog).to_contain_text("more")
    expect(code.dialog).not_to_contain_text("plan-11")
    code.screenshot("long-plan")
    code.press("Show whole list")
    expect(code.picker).to_contain_text("shop-p3-00")
    code.screenshot("whole-list")
    code.picker.locator("input[type=text]").fill("plan-11")
    expect(code.choices.first).to_contain_text("phase/3/plan-11")
    code.page.keyboard.press("Escape")
    assert len(repo.branches()) == 13
    code.press("Remove")
    code.expect_told("Removed 12 worktrees")
    assert repo.branches() == ["main"]

    code.run("Worktidy: Undo last cleanup")
    code.expect_told("Restored 12 worktrees")
    assert len(repo.branches()) == 13

    user_settings('before_remove = "sleep 600"')
    code.expect_warnings(12)
    code.run("Worktidy: Clean up all")
    code.press("OK", code.picker)
    code.press("Remove")
    code.press("Cancel", code.page.locator(".notification-list-item", has_text="In progress"))
    code.expect_told("Cancelled.")
    assert len(repo.branches()) == 13


def test_start_and_close(workspace, repo):
    repo.commit({".pilot/plan/pending/20260301_090000_add_cart.md": "# Add a cart\n"})
    code = workspace(repo.path)
    expect(code.view).to_contain_text("Nothing to clean")

    code.run("Worktidy: Start worktree")
    code.choice("For a phase").click()
    code.type_answer("The phase", "5")
    code.type_answer("A name", "login")
    expect(code.row("Still in use")).to_be_visible()
    [entry] = repo.registry["5"]
    tree = Tree(repo.path / entry["worktree_path"])
    tree.commit({"login.py": "print()\n"})

    code.run("Worktidy: Close worktree (squash-merge)")
    code.choices.filter(has_text=tree.path.name).click()
    expect(code.dialog).to_contain_text(entry["branch"])
    code.screenshot("close")
    code.dialog.locator(".monaco-button:not(.secondary)").click()
    expect(code.view).to_contain_text("Nothing to clean")
    assert repo.git("show", "main:login.py") == "print()"
    assert not tree.path.exists()

    code.run("Worktidy: Start worktree")
    code.choice("Add a cart").click()
    expect(code.view).to_contain_text("cart")
    [plan] = wait_for(lambda: list(repo.path.glob(".pilot/plan/in_progress/*add_cart.md")))
    [started] = repo.path.parent.glob("*cart")
    Tree(started).commit({"login.py": "theirs\n"})
    before = repo.commit({"login.py": "ours\n"})

    code.open_file(plan)
    code.page.locator(".codelens-decoration a", has_text="Close this plan").click()
    expect(code.dialog).to_contain_text("login.py")
    code.screenshot("conflict")
    code.dialog.get_by_role("button", name="Resolve").click()
    wait_for(lambda: Tree(started).git("ls-files", "--unmerged"))
    assert repo.git("rev-parse", "main") == before
    expect(code.notification("Resolve the conflicts")).to_contain_text("Open in new window")


def test_state_files_are_chosen_one_by_one(workspace, repo):
    signals = {"validation": {"complete": True}}
    cycle = {"project_root": str(repo.path), "current_phase": "validation", "completion_signals": signals}
    task = {"id": "1", "description": "Cart", "priority": 1, "status": "complete"}
    state = repo.write(".ralph/state.json", json.dumps(cycle))
    plan = repo.write(".ralph/implementation_plan.json", json.dumps({"tasks": [task]}))
    memory = repo.write(".ralph/MEMORY.md", "Remember\n")
    code = workspace(repo.path)
    code.expect_warnings(1)

    code.run("Worktidy: Clean up state")
    expect(code.choices.filter(has_text="MEMORY.md")).to_be_visible()
    expect(code.picker).to_contain_text("2 Selected")
    code.screenshot("state")
    code.choices.filter(has_text="implementation_plan.json").click()
    code.press("OK", code.picker)
    code.expect_told("Removed")
    assert (state.exists(), plan.exists(), memory.exists()) == (False, True, True)
