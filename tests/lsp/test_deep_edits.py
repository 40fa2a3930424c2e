"""A verdict follows edits that nobody reports."""

import os
import sys

import pytest
from lsprotocol import types

from lsp.client import until
from worktidy.system.files.tree_watcher import TreeWatcher

DEEP = "src/a/b/c/app.py"
WITHOUT_WATCHES = """
from worktidy.lsp import server
from worktidy.lsp.workspace import watching
watching._SHARE_OF_A_VIEW = 0
server.serve()
"""


def settled_as_safe(inventory):
    rows = (row for each in inventory["repositories"] for row in each["rows"])
    return [row["name"] for row in rows if row["verdict"] == "safe" and not row["isChecking"]]


@pytest.mark.slow
@pytest.mark.parametrize("has_watches", [True, False])
async def test_the_view_follows_deep_edits_only_while_it_is_visible(
    repo, editor, git_spy, monkeypatch, has_watches
):
    if not has_watches:
        monkeypatch.setattr("lsp.client.WORKTIDY", (sys.executable, "-c", WITHOUT_WATCHES))
    repo.commit({DEEP: "pass\n"})
    early, late = (repo.worktree(name, phase=3, merged="squash") for name in ("early", "late"))
    user = await editor(repo, custom=True, capabilities=types.ClientCapabilities(), env=git_spy.env)
    calls = git_spy.calls
    early.write(DEEP, "edited\n")
    user.notify("worktidy/unsaved", {"uris": []})
    await user.hover(repo.registry_file)
    assert (git_spy.calls, user.row("early")["verdict"]) == (calls, "safe")

    user.notify("worktidy/wantSizes", {"wanted": True})

    await until(lambda: "late" in settled_as_safe(user.inventories[-1]))
    assert not any("early" in settled_as_safe(each) for each in user.inventories)
    await until(lambda: user.row("early")["verdict"] == "has-work")
    late.write(DEEP, "edited\n")
    await until(lambda: user.row("late")["verdict"] == "has-work")
    late.write(DEEP, "pass\n")
    await until(lambda: "late" in settled_as_safe(user.inventories[-1]))
    user.notify("worktidy/wantSizes", {"wanted": False})
    await until(lambda: not settled_as_safe(user.inventories[-1]))


@pytest.mark.slow
async def test_an_editor_without_the_view_loses_a_stale_warning(repo, editor):
    repo.commit({DEEP: "pass\n"})
    tree = repo.worktree("login", phase=3, merged="squash")
    user = await editor(repo, capabilities=types.ClientCapabilities())
    assert user.warns_of("login can go")

    tree.write(DEEP, "edited\n")

    await until(lambda: user.warns_of("app.py"))


def test_every_kind_of_change_is_reported(tmp_path):
    tree, quiet = tmp_path / "tree", tmp_path / "quiet"
    file = tree / "new/deeper/file"
    for folder in (tree / "old", quiet):
        folder.mkdir(parents=True)
    watcher, wanted = TreeWatcher(0.5), {tree: (), quiet: ()}
    assert set(watcher.changed(wanted, None)) == {tree, quiet}

    for change in (
        lambda: file.parent.mkdir(parents=True),
        lambda: file.write_text("one"),
        lambda: (file.write_text("two"), os.utime(file, (0, 0))),
        lambda: file.chmod(0o700),
        lambda: (tree / "new").rename(tree / "old/moved"),
        (tree / "old/moved/deeper/file").unlink,
    ):
        change()
        assert list(watcher.changed(wanted, None)) == [tree]
        assert list(watcher.changed(wanted, None)) == []
    watcher.close()
