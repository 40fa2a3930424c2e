"""Workspaces of every shape, and settings."""

import shutil

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp.client import names, until
from support.repo import Repo

pytestmark = pytest.mark.slow


def change_folders(user, added=(), removed=()):
    added, removed = (
        [types.WorkspaceFolder(uri=f.as_uri(), name=f.name) for f in each] for each in (added, removed)
    )
    event = types.WorkspaceFoldersChangeEvent(added=added, removed=removed)
    user.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))


async def test_several_repositories_come_and_go(repo, phase, editor, tmp_path):
    blog = Repo.create(tmp_path / "blog")
    draft = blog.worktree("draft", phase=3, merged="squash")
    user = await editor(repo, phase[1], custom=True)
    assert [each["name"] for each in user.repositories] == ["shop"]
    with pytest.raises(JsonRpcException, match="not in a repository of this workspace"):
        await user.run("cleanup", root=str(blog.path))

    change_folders(user, added=[blog.path])
    await until(lambda: user.diagnostics(blog.registry_file))
    with pytest.raises(JsonRpcException, match="several repositories"):
        await user.run("cleanup")
    await user.run("cleanupPhase", phase=3, root=blog.path.as_uri())
    assert (draft.path.exists(), phase[0].path.exists()) == (False, True)

    change_folders(user, removed=[repo.path, phase[1].path])
    await until(lambda: [each["name"] for each in user.repositories] == ["blog"])
    assert user.diagnostics() == []


async def test_a_subfolder_finds_its_repository(repo, phase, editor):
    user = await editor(repo.write("src/app.py").parent)

    assert len(user.diagnostics(repo.registry_file)) == 2


async def test_a_linked_worktree_can_be_the_workspace_and_be_removed(repo, phase, editor):
    login, _ = phase
    user = await editor(login)

    assert "worktree login" in names(await user.run("cleanup"))
    await user.run("undo", root=str(repo.path))

    assert login.path.exists()


async def test_a_workspace_behind_a_symlink_gets_its_own_spelling(repo, phase, editor, tmp_path):
    link = tmp_path / "a link"
    link.symlink_to(repo.path)
    user = await editor(link)
    file = link / ".ralph/worktree-registry.json"

    assert user.diagnostics() == user.diagnostics(file)
    assert "Clean up phase 3" in await user.fixes(file, user.diagnostics()[0].range.start.line)


async def test_a_folder_without_a_repository_is_quiet_until_it_has_one(editor, tmp_path):
    folder = tmp_path / "plain"
    folder.mkdir()
    user = await editor(folder, custom=True, wait=False)
    await until(lambda: user.inventories)
    assert (user.inventories, user.messages) == ([{"repositories": []}], [])
    assert await user.hover(folder / "notes.md") == ""
    with pytest.raises(JsonRpcException, match="not inside a git repository"):
        await user.run("status")

    Repo(folder).git("init")
    await until(lambda: user.repositories)
    shutil.rmtree(folder / ".git")
    await until(lambda: not user.repositories)


async def test_no_folder_at_all(editor):
    user = await editor()

    with pytest.raises(JsonRpcException, match="no folder of this workspace"):
        await user.run("cleanup")


async def test_a_missing_git_is_named_once(repo, editor, tmp_path):
    user = await editor(repo, wait=False, env={"PATH": str(tmp_path)})

    await until(lambda: user.messages)
    user.configure(idleDays=1)
    with pytest.raises(JsonRpcException, match="needs git"):
        await user.run("status")

    warnings = [each.message for each in user.client.messages if each.type == types.MessageType.Warning]
    assert warnings == ["worktidy leaves shop alone: worktidy needs git, and there is none on the PATH."]


async def test_a_failing_scan_withdraws_the_warnings_and_recovers(repo, phase, editor):
    config = repo.path / ".git/config"
    good = config.read_text()
    user = await editor(repo, custom=True)

    config.write_text("[broken")
    await until(lambda: user.repositories[0]["problems"])
    assert user.diagnostics() == []
    config.write_text(good)

    await until(lambda: len(user.diagnostics()) == 2)
    assert len(user.messages) == 1


async def test_settings_apply_without_a_restart(repo, phase, editor):
    user = await editor(
        repo, settings={"idleDays": None, "pythonPath": "python3", "trace": {"server": "off"}}
    )

    user.configure(protect=["phase-3/login"])
    assert names(await user.run("cleanup")) == []
    await until(lambda: not user.warns_of("login"))
    user.configure()
    await until(lambda: user.warns_of("login"))
    repo.write(".worktidy.toml", 'protect = ["phase-3/*"]\n')
    await until(lambda: not user.diagnostics())

    assert len(user.messages) == 1


async def test_settings_reach_a_server_that_cannot_ask_for_them(repo, phase, editor):
    options = {"settings": {"protect": ["phase-3/login"]}}
    user = await editor(repo, capabilities=types.ClientCapabilities(), options=options)
    assert not user.warns_of("login")

    pushed = {"worktidy": {"protect": ["phase-3/search"]}}
    user.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings=pushed))

    await until(lambda: user.warns_of("login") and not user.warns_of("search"))


async def test_what_an_editor_cannot_set_is_refused(repo, editor):
    user = await editor(repo, settings={"roots": ["/"], "repositoryLitter": ["*.md"]})

    roots, litter = user.messages
    assert roots.startswith("roots can be set in your own config.toml, but not in the editor")
    assert litter.startswith("repository_litter is not a setting") and "roots" not in litter


async def test_settings_that_cannot_be_read_block_removal(repo, phase, editor):
    user = await editor(repo, settings={"protect": 7, "idelDays": 1})

    [error] = user.diagnostics()
    assert "protect must be a list of patterns" in error.message
    assert user.messages[0].startswith("idel_days is not a setting")
    with pytest.raises(JsonRpcException, match="protect must be"):
        await user.run("cleanup")

    file = repo.write(".worktidy.toml", "\nidle_days = \n")
    user.configure()
    [error] = await until(lambda: user.diagnostics(file))
    assert (error.code, error.range.start.line) == ("damaged-record", 1)
    assert phase[0].path.exists()
