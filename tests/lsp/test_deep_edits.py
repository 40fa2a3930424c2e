"""A verdict follows edits that nobody reports."""

import os

import pytest
from lsprotocol import types

from lsp.client import until
from worktidy.system.trees import TreeWatcher

DEEP = "src/a/b/c/app.py"


@pytest.mark.slow
async def test_the_view_follows_deep_edits_only_while_it_is_visible(repo, editor, git_spy):
    repo.commit({DEEP: "pass\n"})
    early, late = (repo.worktree(name, phase=3, merged="squash") for name in ("early", "late"))
    user = await editor(repo, custom=True, capabilities=types.ClientCapabilities(), env=git_spy.env)
    calls = git_spy.calls
    early.write(DEEP, "edited\n")
    user.notify("worktidy/unsaved", {"uris": []})
    await user.hover(repo.registry_file)
    assert (git_spy.calls, user.row("early")["verdict"]) == (calls, "safe")

    user.notify("worktidy/wantSizes", {"wanted": True})

    await until(lambda: user.row("early")["verdict"] == "has-work")
    assert not any(str(late.path) in call for call in git_spy.calls[len(calls) :])
    late.write(DEEP, "edited\n")
    await until(lambda: user.row("late")["verdict"] == "has-work")
    late.write(DEEP, "pass\n")
    await until(lambda: user.row("late")["verdict"] == "safe")


@pytest.mark.slow
async def test_an_editor_without_the_view_loses_a_stale_warning(repo, editor):
    repo.commit({DEEP: "pass\n"})
    tree = repo.worktree("login", phase=3, merged="squash")
    user = await editor(repo, capabilities=types.ClientCapabilities())
    assert user.warns_of("login can go")

    tree.write(DEEP, "edited\n")

    await until(lambda: user.warns_of("app.py"))


@pytest.mark.parametrize("share", [0.5, 0], ids=["reported", "no watches left"])
async def test_every_kind_of_change_is_noticed(tmp_path, monkeypatch, share):
    monkeypatch.setattr("worktidy.system.trees._SECONDS_BETWEEN_LOOKS", 0)
    tree, quiet = tmp_path / "tree", tmp_path / "quiet"
    file = tree / "new/deeper/file"
    for folder in (tree / "old", quiet):
        folder.mkdir(parents=True)
    watcher = TreeWatcher(share, looks_again=True)

    def changed():
        return set(watcher.changed({tree: (), quiet: ()}, 2**63))

    async def is_noticed(change):
        # A change within one tick of the file system's clock leaves the same time.
        before = (tmp_path / "clock").stat().st_ctime_ns
        await until(lambda: (tmp_path / "clock").touch() or (tmp_path / "clock").stat().st_ctime_ns > before)
        change()
        (tmp_path / "clock").touch()
        assert await until(changed) == {tree}
        changed()

    assert changed() == set()
    (tmp_path / "clock").touch()
    await is_noticed(lambda: file.parent.mkdir(parents=True))
    await is_noticed(lambda: file.write_text("one"))
    await is_noticed(lambda: (file.write_text("two"), os.utime(file, (0, 0))))
    await is_noticed(lambda: file.chmod(0o700))
    await is_noticed(lambda: (tree / "new").rename(tree / "old/moved"))
    await is_noticed((tree / "old/moved/deeper/file").unlink)
    assert changed() == set()
    watcher.close()
