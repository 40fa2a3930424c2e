"""Two VS Code windows on one repository, with the built-in Git extension on."""

import contextlib
import re
from urllib.parse import quote

import psutil
from playwright.sync_api import expect

from editors.code_server import wait_for
from editors.workbench import Workbench, retried
from support.repo import days_ago


def second_window(first, folder=None):
    page = first.page.context.new_page()
    window = Workbench(page, first.server)
    page.goto(f"{first.server.url}/?" + (f"folder={quote(str(folder))}" if folder else "ew=true"))
    expect(window.problems).to_be_visible()
    return window


def commands_in(window, folder):
    found = []
    for process in window.server.process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(folder):
                found.append(" ".join(process.cmdline()))
    return "\n".join(found)


def expect_use(window, repo, tree, code):
    def check():
        window.page.wait_for_timeout(500)
        assert code in {reason["code"] for reason in repo.item(tree.path)["reasons"]}

    retried(check)


def test_a_worktree_is_kept_from_other_windows_and_closed_from_its_own(vscode, repo):
    repo.commit({"notes.md": "# Notes\n", "data.json": "{}\n"})
    tree = repo.worktree("login", phase=3)
    other = repo.worktree("search", phase=4, merged="squash")
    main = vscode(repo.path, settings={"terminal.integrated.defaultProfile.linux": "bash"})
    own = second_window(main, tree.path)
    own.open_file(tree.path / "data.json")
    wait_for(lambda: "json-language-features" in commands_in(own, tree.path))
    own.open_file(tree.path / "notes.md")
    wait_for(lambda: "markdown-language-features" in commands_in(own, tree.path))
    expect_use(own, repo, tree, "open-window")

    # An unsaved edit keeps another worktree from the first window, and from the terminal.
    expect(main.status_item).to_be_visible()
    for window in (own, without_folder := second_window(main)):
        window.open_file(other.path / "search.txt")
        window.editor.click()
        window.page.keyboard.type("x")
        expect(main.status_item).to_be_hidden()
        expect_use(window, repo, other, "unsaved-buffer")
        window.run("File: Revert File")
        expect(main.status_item).to_be_visible()
    without_folder.page.close()
    main.page.close()

    own.run("Terminal: Create New Terminal")
    wait_for(lambda: "bash" in commands_in(own, tree.path))
    own.run("Worktidy: Close worktree (squash-merge)")
    own.choices.filter(has_text="login").first.click()
    expect(own.dialog).to_contain_text("This window's folder, login, will go")
    own.screenshot("close-own-window")
    own.press("Merge and clean up")

    expect(own.page).to_have_url(at_main := re.compile(f"folder={re.escape(str(repo.path))}$"))
    assert not tree.path.exists()
    assert (repo.path / "login.txt").exists()
    own.press("Undo", own.page.locator(".notification-toast", has_text="Removed"))
    wait_for((tree.path / "login.txt").exists)

    own.page.goto(f"{own.server.url}/?folder={quote(str(other.path))}")
    expect(own.status_item).to_be_visible()
    own.run("Worktidy: Clean up all")
    expect(own.choices.filter(has_text="search")).to_be_visible()
    own.press("OK", own.picker)
    expect(own.dialog).to_contain_text("This window's folder, search, will go")
    own.press("Remove")
    expect(own.page).to_have_url(at_main)
    assert not other.path.exists()


def test_unsaved_edits_outlast_their_server_and_terminals_keep_their_worktree(vscode, repo, tmp_path):
    tree = repo.worktree("login", phase=3)
    (notes := tmp_path / "notes").mkdir()
    main = vscode(
        repo.path, settings={"worktidy.autoCleanup": True, "terminal.integrated.defaultProfile.linux": "bash"}
    )
    [main_server] = wait_for(main.server.language_servers)
    other = second_window(main, notes)
    other.open_file(tree.path / "login.txt")
    other.editor.click()
    other.page.keyboard.type("unsaved")
    expect_use(other, repo, tree, "unsaved-buffer")
    wait_for(lambda: main.server.has_backed_up("unsaved"))

    def others_server():
        return next((each for each in main.server.language_servers() if each != main_server), None)

    def verdict():
        return repo.item(tree.path)["verdict"]

    # The first window would now clean up as soon as nothing keeps the worktree.
    sibling = repo.worktree("search", phase=3, merged="squash")
    repo.land(tree.branch)
    repo.complete(3)
    wait_for(lambda: not sibling.path.exists())

    for end_it in (
        lambda: other.run("Developer: Reload Window"),
        lambda: other.run("Worktidy: Restart server"),
        lambda: others_server().kill(),
    ):
        before = others_server()
        end_it()
        wait_for(lambda before=before: verdict() != "safe" and others_server() not in (None, before))
        wait_for(lambda: verdict() == "in-use")
        assert (tree.path / "login.txt").exists()

    expect(other.line("unsaved")).to_be_visible()
    other.run("File: Revert File")
    wait_for(lambda: not tree.path.exists())

    # A terminal keeps its worktree, even from a deep clean.
    other.page.close()
    held, done = (repo.worktree(name, merged="squash", env=days_ago(9)) for name in ("held", "done"))
    main.run("Terminal: Create New Terminal")
    wait_for(lambda: "bash" in commands_in(main, repo.path))
    main.page.locator(".terminal-wrapper.active .xterm").click()
    main.page.keyboard.type(f"cd {held.path}\n")
    wait_for(lambda: "bash" in commands_in(main, held.path))
    main.show_view()
    main.hover(main.view.get_by_role("treeitem", name=re.compile("held, in use")), "window's terminal")
    main.use_title_button("Deep clean")
    expect(main.dialog).to_contain_text("worktree done")
    main.screenshot("deep-clean")
    main.dialog.locator(".monaco-button:not(.secondary)").click()
    main.expect_told("Removed worktree done")
    assert (held.path.exists(), done.path.exists()) == (True, False)
    main.run("Worktidy: Undo last cleanup")
    wait_for((done.path / "done.txt").exists)
