"""The main job, from the first warning to the undo."""

from playwright.sync_api import expect


def test_clean_up_a_phase_force_the_rest_and_undo(vscode, repo):
    login, search, dirty = (
        repo.worktree(f"shop-p3-0{n}", f"phase/3/plan-0{n}", phase=3, merged="squash") for n in "123"
    )
    notes = dirty.write("notes.md", "only here\n")
    running = repo.worktree("shop-p4-01", "phase/4/plan-01", phase=4)
    repo.complete(3)
    code = vscode(repo.path)

    code.expect_warnings(3)
    expect(code.status_item).to_contain_text("to clean")
    assert code.notifications() == []
    code.status_item.click()
    code.open_file(repo.registry_file)
    code.page.locator(".tab.active").dblclick()  # a preview tab would give way to the next one
    expect(code.page.locator(".squiggly-warning")).to_have_count(3)
    code.expect_verdict("shop-p3-03", "holds work")
    code.screenshot("story-1-warnings")

    code.run("Worktidy: Clean up phase")
    expect(code.choice("phase 3")).to_contain_text("shop-p3-01")
    expect(code.choice("phase 4")).to_contain_text("active")
    code.screenshot("story-2-phases")
    code.choice("phase 3").click()
    for text in ("shop-p3-01", "phase/3/plan-02", "notes.md"):
        expect(code.dialog).to_contain_text(text)
    code.screenshot("story-3-dialog")
    assert login.path.exists()
    code.press("Remove")
    code.expect_told("Removed 2 worktrees")
    code.expect_warnings(1)
    expect(code.row("shop-p3-01")).to_have_count(0)
    assert [tree.path.exists() for tree in (login, search, dirty, running)] == [False, False, True, True]
    assert repo.branches() == ["main", dirty.branch, running.branch]
    code.screenshot("story-4-result")
    assert len(code.notifications()) == 1

    expect(code.editor).not_to_contain_text("shop-p3-01")
    code.take(code.quick_fixes("shop-p3-03", "Show what would be lost"))
    expect(code.changes).to_contain_text("only")
    code.page.locator(".tab", has_text="worktree-registry.json").click()
    fix = code.quick_fixes("shop-p3-03", "Force remove")
    code.screenshot("story-5-quick-fix")
    code.take(fix)
    expect(code.dialog).to_contain_text("notes.md")
    code.screenshot("story-6-force")
    code.press("Force remove")
    code.expect_told("Removed")
    code.expect_warnings(0)
    expect(code.status_item).to_be_hidden()
    assert not dirty.path.exists()

    code.press("Undo", code.notification("Removed"))
    code.expect_told("Restored")
    code.expect_verdict("shop-p3-03", "holds work")
    assert notes.read_text() == "only here\n"
    assert dirty.git("branch", "--show-current") == dirty.branch
    assert [entry["branch"] for entry in repo.registry["3"]] == [dirty.branch]
