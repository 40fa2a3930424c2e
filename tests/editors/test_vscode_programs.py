"""Which Python and which git the extension runs."""

import json
import shutil

from playwright.sync_api import expect

from support.repo import Tree


def test_open_setting_finds_the_setting_in_a_remote_window(vscode, repo, tmp_path):
    code = vscode(repo.path, settings={"worktidy.pythonPath": str(tmp_path / "python3")})
    code.expect_told("does not exist")

    code.page.locator(".notification-toast .monaco-button", has_text="Open setting").click()

    field = code.page.locator('.setting-item-contents[data-key="worktidy.pythonPath"] input')
    expect(field).to_have_value(str(tmp_path / "python3"))


def test_the_users_git_path_is_run_and_the_workspaces_is_not(vscode, repo, tmp_path):
    def git_named(name):
        note = f'[ -z "$WORKTIDY_CHILD" ] || touch "{tmp_path}/ran-{name}"'
        script = Tree(tmp_path).write(name, f'#!/bin/sh\n{note}\nexec {shutil.which("git")} "$@"\n')
        script.chmod(0o755)
        return str(script)

    repo.worktree("shop-p3-01", phase=3, merged="squash")
    repo.write(".vscode/settings.json", json.dumps({"git.path": git_named("theirs")}))

    vscode(repo.path, settings={"git.path": [str(tmp_path / "gone"), git_named("mine")]}).expect_warnings(1)

    assert [file.name for file in tmp_path.glob("ran-*")] == ["ran-mine"]
