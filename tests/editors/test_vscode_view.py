"""The Orphaned Worktrees and Trash views."""

import re
from urllib.parse import unquote

from playwright.sync_api import expect

from editors.workbench import PATIENCE_MS, retried
from support.trash import with_modules


def test_inspect_remove_restore_and_free_space(workspace, repo):
    one, two, dirty = (
        repo.worktree(f"shop-p3-0{n}", f"phase/3/plan-0{n}", phase=3, merged="squash") for n in "123"
    )
    with_modules(one, 2_000_000)
    notes = dirty.write("notes.md", "only-here\n")
    code = workspace(repo.path)
    code.expect_warnings(3)
    expect(code.icon.locator(".badge")).to_have_text(re.compile("[1-9]"))

    expect(code.row("shop-p3-01")).to_contain_text(re.compile(r"merged · 2(\.\d)? MB"))
    code.hover(code.row("shop-p3-03"), "notes.md")
    code.screenshot("view-tooltip")

    code.act(code.row("shop-p3-03"), "Force remove", code.dialog)
    expect(code.dialog).to_contain_text("notes.md")
    code.press("Show what would be lost")
    expect(code.changes).to_contain_text("only-here")
    code.press("Back to the question", code.notification("Force remove"))
    code.press("Cancel")

    code.click(code.row("shop-p3-01"), code.details.get_by_role("heading", name="Add shop-p3-01"))
    code.select(code.row("shop-p3-01"), code.row("shop-p3-02"))
    code.act(code.row("shop-p3-02"), "Remove", code.dialog)
    expect(code.dialog).to_contain_text("shop-p3-01")
    code.press("Remove")
    code.expect_warnings(1)
    assert (one.path.exists(), two.path.exists(), notes.exists()) == (False, False, True)

    operation = code.trash.get_by_role("treeitem").first
    expect(operation).to_contain_text("MB")
    operation.click(position={"x": 60, "y": 10})
    expect(code.row("Add shop-p3-02", code.trash).last).to_have_attribute("aria-level", "2")

    code.run("Worktidy: Free space")
    expect(code.choices).to_have_count(3)
    code.screenshot("free-space")
    code.choice("Free the space of the trash and of finished worktrees").click()
    expect(code.dialog).to_contain_text("Undo brings back all the rest")
    code.dialog.get_by_role("button", name=re.compile(r"^Free \d")).click()
    expect(operation).to_contain_text("kB")

    code.act(operation, "Restore", code.row("shop-p3-01"))
    expect(code.trash).to_be_hidden()
    code.expect_warnings(3)
    assert (one.path / "shop-p3-01.txt").exists()
    assert not (one.path / "node_modules/left-pad/index.js").exists()

    code.act(code.row("phase 3"), "Clean up", code.dialog)
    code.press("Remove")
    code.expect_warnings(1)
    code.act(operation, "Delete for good", code.dialog)
    expect(code.dialog).to_contain_text("cannot be undone")
    expect(code.dialog.locator(".monaco-button:not(.secondary)")).to_have_text("Keep everything")
    code.press("Delete for good")
    expect(code.trash).to_be_hidden()
    assert not one.path.exists()

    def open_window():
        code.row("shop-p3-03").hover(position={"x": 60, "y": 10})
        with code.page.context.expect_page(timeout=PATIENCE_MS / 3) as opened:
            code.press("Open in new window", code.row("shop-p3-03"))
        return opened.value

    window = retried(open_window)
    window.wait_for_url(re.compile("folder="), wait_until="commit")
    assert unquote(window.url).endswith(f"folder={dirty.path}")


def test_unsaved_files_merges_and_settings_show_by_themselves(workspace, repo):
    merged = repo.worktree("shop-p3-01", "phase/3/plan-01", phase=3, merged="squash")
    running = repo.worktree("shop-p4-01", "phase/4/plan-01", phase=4)
    code = workspace(repo.path)
    code.expect_warnings(1)

    code.open_file(merged.path / "README.md")
    code.line("shop").click()
    code.page.keyboard.type("draft")
    code.expect_warnings(0)
    code.expect_verdict("shop-p3-01", "in use")
    code.run("File: Revert File")
    code.expect_verdict("shop-p3-01", "safe to remove")

    repo.land(running.branch)
    code.expect_warnings(2)
    code.expect_told("Phase 4 has finished")

    code.server.configure({"worktidy.protect": ["phase/3/*"]})
    expect(code.row("Protected")).to_be_visible()
    code.click(code.row("Protected"), code.row("shop-p3-01"))
    code.expect_verdict("shop-p3-01", "protected")

    repo.registry_file.write_text(repo.registry_file.read_text()[:-3])
    tab = code.page.locator(".tab.active", has_text="worktree-registry.json")
    code.click(code.row("worktree-registry.json"), tab)
    code.screenshot("view-damaged")

    code.run("Worktidy: Undo last cleanup")
    code.expect_told("undo")
    code.run("Worktidy: Show log")
    expect(code.page.locator(".tab.active")).to_contain_text(".log")
    assert len(code.notifications()) == 2


def test_names_stay_plain_text(workspace, repo):
    name = "$(bug)[x](command:workbench.action.openSettings)**b**"
    tree = repo.worktree("odd", "phase/3/$(bug)", phase=3, commit=False, at=repo.path.parent / name)
    repo.land(tree.commit({"odd.txt": "odd\n"}, name), "merge")
    code = workspace(repo.path)
    code.expect_warnings(1)

    def expect_plain(place):
        expect(place).to_contain_text(re.compile(r"\$\W?\(bug\)\[x\] ?\(command:.*\*\*b\*\*"))
        links = "a[href*=openSettings], a[data-href*=openSettings]"
        expect(place.locator(f".codicon-bug, strong:text-is('b'), {links}")).to_have_count(0)

    row = code.view.get_by_role("treeitem").filter(has_text="[x]").first
    expect(row).to_contain_text("$(bug)[x](command:")
    expect(row.locator(".codicon-bug")).to_have_count(0)
    expect_plain(code.hover(row, "Safe to remove"))
    code.open_file(repo.registry_file)
    expect_plain(code.hover(code.line("worktree_path"), "Safe to remove"))
    code.screenshot("editor-hover")

    code.run("Worktidy: Remove")
    choice = code.choices.filter(has_text="[x]").first
    expect_plain(choice)
    code.press("OK", code.picker)
    expect_plain(code.dialog)
    code.press("Remove")
    expect_plain(code.notification("Removed"))
    assert not tree.path.exists()


def test_a_selection_forces_only_what_is_ticked_and_the_registry_is_saved_first(workspace, repo):
    trees = {
        f"shop-p{phase}-0{n}": repo.worktree(f"shop-p{phase}-0{n}", phase=phase, merged="squash")
        for phase in (3, 4, 5)
        for n in "12"
    }
    for name in ("shop-p5-01", "shop-p5-02"):
        trees[name].write("notes.md", "only here\n")
    code = workspace(repo.path)
    code.expect_warnings(6)
    code.expect_verdict("shop-p4-02", "safe to remove")

    def left():
        return [name for name, tree in trees.items() if tree.path.exists()]

    code.select(code.row("phase 3"), code.row("phase 4"))
    code.act(code.row("phase 4"), "Clean up", code.dialog)
    expect(code.dialog).to_contain_text("Remove 4 worktrees")
    code.press("Cancel")

    code.open_file(repo.registry_file)
    code.line("worktree_path").click()
    code.page.keyboard.press("End")
    code.page.keyboard.type(" ")
    expect(code.page.locator(".tab.dirty")).to_be_visible()

    code.run("Worktidy: Remove")
    expect(code.picker).to_contain_text("4 Selected")
    code.choice("Add shop-p3-01").click()
    code.choice("Add shop-p5-01").click()
    code.screenshot("ticked")
    code.press("OK", code.picker)
    code.press("Save and go on", code.notification("Save it first"))
    expect(code.dialog).to_contain_text("notes.md")
    code.press("Force remove")
    code.expect_told("Removed 4 worktrees")
    assert left() == ["shop-p3-01", "shop-p5-02"]

    code.expect_warnings(2)
    code.select(code.row("shop-p3-01"), code.row("shop-p5-02"))
    code.act(code.row("shop-p5-02"), "Force remove", code.choices.first)
    expect(code.choices).to_have_count(2)
    expect(code.picker).to_contain_text("1 Selected")
