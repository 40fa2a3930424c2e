"""What the extension needs in order to run, and what it does without it."""

import json
import sys

from playwright.sync_api import expect

from editors.code_server import wait_for
from support.repo import Repo


def test_a_missing_python_is_named_once_and_the_setting_mends_it(vscode, repo, tmp_path):
    repo.worktree("shop-p3-01", phase=3, merged="squash")
    code = vscode(repo.path, settings={"worktidy.pythonPath": str(tmp_path / "python3")})

    code.expect_told(f"needs Python 3.11 or newer, but {tmp_path}/python3 does not exist")
    code.show_view()
    expect(code.view).to_contain_text("found none that works")
    code.screenshot("no-python")

    code.run("Worktidy: Show log")
    expect(code.page.locator(".panel .view-lines")).to_contain_text("does not exist")
    assert len(code.notifications()) == 1
    code.run("Worktidy: Clean up phase")
    code.expect_told("does not exist")

    assert len(code.notifications()) == 1
    code.reload()
    expect(code.view).to_contain_text("found none that works")
    assert code.notifications() == []

    code.server.configure({"worktidy.pythonPath": sys.executable})
    code.expect_warnings(1)


def test_nothing_runs_before_trust_and_nothing_of_the_workspace_after_it(vscode, repo, tmp_path):
    repo.worktree("shop-p3-01", phase=3, merged="squash")
    ran = tmp_path / "ran"
    for module in ("worktidy/__init__", "pygls", "sitecustomize", "json", "psutil"):
        repo.write(f"{module}.py", f"open({str(ran)!r}, 'w')\n")
    python = repo.write("python3", f"#!/bin/sh\ntouch '{ran}'\n")
    python.chmod(0o755)
    repo.write(".vscode/settings.json", json.dumps({"worktidy.pythonPath": str(python)}))
    code = vscode(repo.path, ask_trust=True, env={"PYTHONPATH": str(repo.path)})

    code.page.locator(r"#status\.workspaceTrust").click()
    trust = code.page.locator(".workspace-trust-editor .monaco-button", has_text="Trust").first
    expect(trust).to_be_visible()
    expect(code.icon).to_have_count(0)
    assert code.server.language_servers() == []

    trust.click()
    code.expect_warnings(1)
    assert not ran.exists()


def test_restart_a_crash_and_the_log(vscode, repo):
    repo.worktree("shop-p3-01", phase=3, merged="squash")
    code = vscode(repo.path)
    code.expect_warnings(1)
    [first] = code.server.language_servers()

    code.show_view()
    code.act(code.row("shop-p3-01"), "Remove", code.dialog)
    code.press("Remove")
    code.expect_told("Removed")

    code.run("Worktidy: Restart server")
    [second] = wait_for(lambda: [each for each in code.server.language_servers() if each != first])
    code.press("Undo", code.notification("Removed"))
    code.expect_told("Restored")
    code.notifications()
    code.expect_warnings(1)
    wait_for(lambda: code.server.language_servers() == [second])

    second.kill()
    repo.worktree("shop-p3-02", phase=3, merged="squash")
    code.expect_warnings(2)
    code.run("Worktidy: Refresh")
    code.run("Worktidy: Show log")
    expect(code.page.locator(".tab.active")).to_contain_text(".log")
    assert code.notifications() == []


def test_folders_with_no_repository_or_nothing_to_clean_stay_quiet(vscode, repo, tmp_path):
    (tmp_path / "notes").mkdir()
    other = Repo.create(tmp_path / "blog")
    workspace = tmp_path / "all.code-workspace"

    def set_folders(*names):
        workspace.write_text(json.dumps({"folders": [{"path": name} for name in names]}))

    set_folders("notes")
    code = vscode(workspace, dark=False)
    code.show_view()
    expect(code.view).to_contain_text("No folder of this workspace is in a git repository")

    set_folders("notes", "shop")
    expect(code.view).to_contain_text("Nothing to clean")
    expect(code.trash).to_be_hidden()
    expect(code.status_item).to_be_hidden()
    expect(code.icon.locator(".badge")).to_be_hidden()
    assert code.notifications() == []
    code.screenshot("empty")

    kept = repo.worktree("shop-p3-01", phase=3, merged="squash")
    removed = other.worktree("blog-p3-01", phase=3, merged="squash")
    set_folders("notes", "shop", "blog")
    code.expect_warnings(2)
    expect(code.row("blog")).to_be_visible()
    code.run("Worktidy: Clean up all")
    expect(code.choices).to_have_count(2)
    code.screenshot("two-repositories")
    code.choice("Add shop-p3-01").click()
    code.press("OK", code.picker)
    expect(code.dialog).to_contain_text("blog: Remove")
    code.press("Remove")
    code.expect_warnings(1)
    assert (kept.path.exists(), removed.path.exists()) == (True, False)

    code.select(code.row("shop-p3-01"))  # a title button is handed this row, and must not go by it
    code.use_title_button("Undo last cleanup", code.trash)
    code.expect_told("blog: Restored")
