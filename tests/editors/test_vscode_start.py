"""What the extension needs in order to run, and what it does without it."""

import json
import shutil
import sys

from playwright.sync_api import expect

from editors.code_server import wait_for
from support.repo import Repo, Tree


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

    code.server.configure({"worktidy.pythonPath": str(tmp_path / "python4")})
    code.press("Open setting", code.notification("python4 does not exist"))
    field = code.page.locator('.setting-item-contents[data-key="worktidy.pythonPath"] input')
    expect(field).to_have_value(str(tmp_path / "python4"))


def test_nothing_runs_before_trust_and_only_the_users_programs_after_it(vscode, repo, tmp_path):
    def git_named(name):
        note = f'[ -z "$WORKTIDY_CHILD" ] || touch "{tmp_path}/git-ran-{name}"'
        script = Tree(tmp_path).write(name, f'#!/bin/sh\n{note}\nexec {shutil.which("git")} "$@"\n')
        script.chmod(0o755)
        return str(script)

    tree = repo.worktree("shop-p3-01", phase=3, merged="squash")
    ran = tmp_path / "ran"
    for module in ("worktidy/__init__", "pygls", "sitecustomize", "json", "psutil"):
        repo.write(f"{module}.py", f"open({str(ran)!r}, 'w')\n")
    python = repo.write("python3", f"#!/bin/sh\ntouch '{ran}'\n")
    python.chmod(0o755)
    theirs = {
        "worktidy.pythonPath": str(python),
        "worktidy.beforeRemove": f"echo workspace >> '{ran}'",
        "git.path": git_named("theirs"),
    }
    mine = {
        "worktidy.beforeRemove": f"echo user >> '{ran}'",
        "git.path": [str(tmp_path / "gone"), git_named("mine")],
    }
    repo.write(".vscode/settings.json", json.dumps(theirs))
    code = vscode(repo.path, settings=mine, ask_trust=True, env={"PYTHONPATH": str(repo.path)})

    code.page.locator(r"#status\.workspaceTrust").click()
    trust = code.page.locator(".workspace-trust-editor .monaco-button", has_text="Trust").first
    expect(trust).to_be_visible()
    expect(code.icon).to_have_count(0)
    assert code.server.language_servers() == []

    trust.click()
    code.expect_warnings(1)
    assert not ran.exists()

    code.page.keyboard.press("Escape")
    code.run("Worktidy: Clean up phase")
    code.choice("phase 3").click()
    expect(code.dialog).to_contain_text("before_remove")
    code.press("Remove")
    code.expect_told("Removed worktree shop-p3-01")
    assert (ran.read_text(), tree.path.exists()) == ("user\n", False)
    assert [file.name for file in tmp_path.glob("git-ran-*")] == ["git-ran-mine"]


def test_restart_a_crash_and_the_log(workspace, repo):
    repo.worktree("shop-p3-01", phase=3, merged="squash")
    code = workspace(repo.path)
    code.expect_warnings(1)
    [first] = code.server.language_servers()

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


def test_folders_with_no_repository_or_nothing_to_clean_stay_quiet(workspace, repo, tmp_path):
    other = Repo.create(tmp_path / "blog")
    code = workspace()
    expect(code.view).to_contain_text("No folder of this workspace is in a git repository")

    workspace(repo.path)
    expect(code.view).to_contain_text("Nothing to clean")
    expect(code.trash).to_be_hidden()
    expect(code.status_item).to_be_hidden()
    expect(code.icon.locator(".badge")).to_be_hidden()
    assert code.notifications() == []
    code.screenshot("empty")

    kept = repo.worktree("shop-p3-01", phase=3, merged="squash")
    removed = other.worktree("blog-p3-01", phase=3, merged="squash")
    workspace(repo.path, other.path)
    code.expect_warnings(2)
    expect(code.row("blog")).to_be_visible()
    code.run("Worktidy: Clean up all")
    expect(code.choices).to_have_count(2)
    expect(code.picker).to_contain_text("2 Selected")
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
