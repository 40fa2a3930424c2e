"""Many windows on one repository, each with a server process of its own."""

import asyncio
import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from lsprotocol import types

from contract.sample import user_settings
from lsp.client import until
from support.orphans import Orphans, quiet_worktree, runs
from support.trash import with_modules

pytestmark = pytest.mark.slow

QUIET = {"autoCleanup": False}


def reasons(repo, tree):
    return {reason["code"]: reason["message"] for reason in repo.item(tree.path)["reasons"]}


async def test_an_unsaved_buffer_keeps_its_worktree_from_everyone_else(repo, editor):
    tree = repo.worktree("login", phase=3, merged="squash")
    file = tree.path / "login.txt"
    first = await editor(repo, custom=True, settings=QUIET)
    second = await editor(repo.path.parent, wait=False, capabilities=types.ClientCapabilities())
    second.open(file)
    await second.hover(file)
    assert repo.item(tree.path)["verdict"] == "safe"

    second.type(file, "x")

    await until(lambda: first.row("login")["verdict"] == "in-use")
    assert "login.txt has unsaved changes in" in reasons(repo, tree)["unsaved-buffer"]
    assert (await first.run("remove", ids=["login"], force=True))["removed"] == []
    for command in (["remove", "--force", "login"], ["archive", "login"], ["cleanup", "--everywhere"]):
        repo.run(*command, "--yes")
        assert file.exists()
    second.close(file)
    await until(lambda: first.row("login")["verdict"] == "safe")


async def test_a_finished_task_stays_while_another_window_has_it_open(repo, editor):
    kept, other = (repo.worktree(name, phase=3) for name in ("kept", "other"))
    first = await editor(repo, custom=True, settings={"autoCleanup": True})
    (kept.path / "src").mkdir()
    second = await editor(kept.path / "src", settings=QUIET)

    for tree in (kept, other):
        repo.land(tree.branch)
    repo.complete(3)

    await until(lambda: not other.path.exists())
    assert "open-window" in reasons(repo, kept)
    await second.stop()
    await until(lambda: not kept.path.exists())
    await first.run("refresh")


async def test_a_window_that_opens_after_the_question_still_counts(repo, editor):
    tree = repo.worktree("login", phase=3, merged="squash")

    async def open_it_first(question):
        await editor(tree, settings=QUIET)
        return {"action": "remove"}

    user = await editor(repo, custom=True, answer=open_it_first, settings=QUIET)

    assert (await user.run("remove", ids=["login"]))["removed"] == []
    assert tree.path.exists()


@pytest.mark.parametrize("end", ["the server is killed", "the editor is killed", "the folder is closed"])
async def test_a_window_keeps_nothing_once_it_has_gone(repo, editor, sleeper, home, end):
    tree = repo.worktree("login", phase=3, merged="squash")
    window = sleeper(home)
    user = await editor(tree, settings=QUIET, process_id=window.pid)
    assert f"(pid {window.pid})" in reasons(repo, tree)["open-window"]
    assert tree.git("status", "--porcelain", "--ignored") == ""

    if end == "the folder is closed":
        folder = types.WorkspaceFolder(uri=tree.path.as_uri(), name="login")
        event = types.WorkspaceFoldersChangeEvent(added=[], removed=[folder])
        user.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
    else:
        (user.process if "server" in end else window).kill()
        await until(lambda: user.process.returncode is not None)

    await until(lambda: repo.item(tree.path)["verdict"] == "safe")


@pytest.mark.parametrize("end", ["reload", "crash"])
async def test_an_unsaved_edit_outlasts_its_server(repo, editor, home, end):
    tree, other = (repo.worktree(name, phase=3) for name in ("login", "other"))
    first = await editor(repo, custom=True, settings={"autoCleanup": True})
    second = await editor(home, custom=True, wait=False)
    second.notify("worktidy/unsaved", {"uris": [(tree.path / "login.txt").as_uri()]})
    await until(lambda: "unsaved-buffer" in reasons(repo, tree))
    if end == "crash":
        second.process.kill()
        await until(lambda: second.process.returncode is not None)
    await second.stop()

    for each in (tree, other):
        repo.land(each.branch)
    repo.complete(3)

    await until(lambda: not other.path.exists())
    await first.run("cleanupPhase", phase=3, force=True)
    assert repo.item(tree.path)["verdict"] == "active"
    assert "unsaved changes to login.txt" in reasons(repo, tree)["unsaved-buffer"]
    await first.run("remove", ids=["login"])
    assert not tree.path.exists()


@pytest.mark.needs("posix")
async def test_an_edit_that_is_left_just_before_the_last_check_still_counts(repo, editor, home):
    tree = repo.worktree("login", phase=3, merged="squash")
    user_settings('before_remove = "touch ~/planned; until [ -e ~/left ]; do sleep 0.1; done"')
    cleanup = asyncio.create_task(asyncio.to_thread(repo.run, "cleanup", "--yes", "--json"))
    await until((home / "planned").exists)

    ended = await editor(home, wait=False, settings=QUIET)
    ended.open(file := tree.path / "login.txt")
    ended.type(file, "x")
    await ended.stop()
    (home / "left").touch()

    assert (await cleanup).json["removed"] == []
    assert file.exists()


@pytest.mark.needs("posix")
@pytest.mark.parametrize("hold", ["a window", "an unsaved edit", "an unsaved edit of an ended window"])
async def test_no_process_is_stopped_in_a_worktree_that_an_editor_holds(repo, editor, home, hold):
    tree = quiet_worktree(repo)
    with Orphans() as orphans:
        process = orphans.start(tree.path)
        assert "leftover-process" in reasons(repo, tree)
        user = await editor(tree if hold == "a window" else home, wait=hold == "a window", settings=QUIET)
        if hold != "a window":
            user.open(file := tree.path / "done.txt")
            user.type(file, "x")
        await until(lambda: "leftover-process" not in reasons(repo, tree))
        if "ended" in hold:
            await user.stop()

        result = repo.run("remove", "--stop", "--force", "--json", tree.path).json

        assert (result["stopped"], runs(process), tree.path.exists()) == ([], True, True)


async def test_it_counts_for_a_day_or_until_that_workspace_reports_again(repo, editor, home):
    trees = [repo.worktree(name, phase=3, merged="squash") for name in ("login", "search")]
    for folder, tree in zip((home, repo), trees, strict=True):
        ended = await editor(folder, wait=False, settings=QUIET)
        ended.open(file := tree.path / f"{tree.branch}.txt")
        ended.type(file, "x")
        await ended.stop()
    assert [repo.item(tree.path)["verdict"] for tree in trees] == ["active", "active"]

    again = await editor(repo, custom=True, settings=QUIET)
    again.notify("worktidy/unsaved", {"uris": []})

    await until(lambda: again.row("search")["verdict"] == "safe")
    assert again.row("login")["verdict"] == "active"
    [copy] = home.rglob("unsaved/*.json")
    assert json.loads(copy.read_text())["version"] == 1
    os.utime(copy, (time.time() - 86500,) * 2)
    assert repo.item(trees[0].path)["verdict"] == "safe"


async def test_a_window_is_seen_from_a_run_without_its_variables(repo, editor, tmp_path):
    tree = repo.worktree("login", phase=3, merged="squash")
    await editor(tree, settings=QUIET, env={"XDG_STATE_HOME": str(tmp_path / "state")})

    assert "open-window" in reasons(repo, tree)


async def test_the_record_has_a_version_and_dead_ones_are_cleared(repo, editor, home):
    tree = repo.worktree("login", phase=3, merged="squash")
    crashed = await editor(tree, settings=QUIET)
    crashed.process.kill()
    await until(lambda: crashed.process.returncode is not None)

    user = await editor(repo, settings=QUIET)

    [record] = home.rglob("windows/*.json")
    assert json.loads(record.read_text()) | {"editor": ""} == {
        "version": 1,
        "editor": "",
        "folders": [str(repo.path)],
        "unsaved": [],
    }
    record.write_text("{")
    assert "cannot be read" in reasons(repo, tree)["open-window"]
    await user.stop()
    assert list(record.parent.iterdir()) == []


@pytest.fixture
def child():
    """This test's process stands for the editor."""
    started = []

    def start(folder, *command, children=0):
        started.append(process := psutil.Popen(command, cwd=folder, stdin=subprocess.PIPE))
        deadline = time.monotonic() + 60
        while process.status() != psutil.STATUS_SLEEPING or len(process.children()) != children:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return process

    yield start
    for process in started:
        for each in process.children(recursive=True):
            each.kill()
        process.kill()
        process.communicate()


WAIT = (sys.executable, "-c", "input()")


async def test_only_the_asking_windows_helpers_are_passed_over(repo, editor, child):
    commands = {
        "markdown": (*WAIT, "--node-ipc"),
        "git": ("git", "cat-file", "--batch"),
        "idle": ("bash", "--init-file", "/dev/null"),
        "agent": (*WAIT, "--stdio", "fix-the-language-server"),
        "script": ("bash", "-c", "read line"),
    }
    trees = {name: repo.worktree(name, phase=3, merged="squash") for name in (*commands, "running")}
    for name, command in commands.items():
        child(trees[name].path, *command)
    running = child(trees["running"].path, "bash")
    running.stdin.write(b"(cd /; exec sleep 600)\n")
    running.stdin.flush()
    await until(running.children)
    user = await editor(repo, settings=QUIET)

    assert {repo.item(tree.path)["verdict"] for tree in trees.values()} == {"in-use"}
    await user.run("cleanup", free=True)

    assert [name for name, tree in trees.items() if tree.path.exists()] == [
        "idle",
        "agent",
        "script",
        "running",
    ]


async def test_an_idle_terminal_keeps_any_worktree_but_the_windows_own(repo, child, editor, home):
    own, other = (repo.worktree(name, phase=3, merged="squash") for name in ("login", "search"))
    pids = [child(tree.path, "bash").pid for tree in (own, other)]
    user = await editor(own, custom=True, settings=QUIET, process_id=child(home, *WAIT).pid)
    assert user.row("login")["verdict"] == "in-use"
    user.notify("worktidy/terminals", {"pids": pids, "names": ["bash", "scratch"]})

    result = await user.run("cleanupPhase", phase=3)

    assert (own.path.exists(), other.path.exists()) == (False, True)
    assert 'terminal "scratch"' in result["kept"][0]["reasons"][0]["message"]


async def test_an_editors_helper_stops_an_automatic_cleanup_but_not_the_users(repo, child, editor):
    tree = repo.worktree("login", phase=3)
    child(tree.path, *WAIT, "--node-ipc")
    user = await editor(repo, custom=True, settings={"autoCleanup": True})
    assert user.row("login")["verdict"] == "active"

    repo.land(tree.branch)
    repo.complete(3)

    offer, answer = await user.offer("has finished")
    assert tree.path.exists()
    answer(offer.actions[0].title)
    await until(lambda: not tree.path.exists())


@pytest.mark.parametrize("command", ["close", "cleanup"])
async def test_a_window_hears_that_its_folder_will_go_and_where_to_move(repo, editor, command):
    tree = repo.worktree("login", phase=3, merged="squash" if command == "cleanup" else None)
    user = await editor(tree, custom=True, settings=QUIET)
    moves = []
    user.client.feature("worktidy/leave")(lambda params: moves.append(params))

    result = await user.run(command)

    assert user.questions[0]["summary"].startswith("This window's folder, login, will go")
    [move] = moves
    assert (move["folders"], move["to"]) == ([tree.path.as_uri()], repo.path.as_uri())
    assert move["operation"] == result["operation"]
    await user.run("undo", root=move["root"], operation=move["operation"])
    assert tree.path.exists()
    assert len(moves) == 1


async def test_an_editor_that_cannot_move_is_told_the_way(repo, editor):
    tree = repo.worktree("login", phase=3, merged="squash")
    user = await editor(tree, settings=QUIET)

    await user.run("cleanup")

    assert "This window's folder, login, will go" in user.questions[0].message
    assert any(f"Go on in {repo.path}." in message for message in user.messages)


@pytest.mark.parametrize("command", ["registry.repair", "cleanup"])
async def test_an_unsaved_registry_is_to_be_saved_first(repo, phase, editor, command):
    user = await editor(repo, settings=QUIET)
    user.open(repo.registry_file)
    user.type(repo.registry_file, "{")
    before = repo.registry_file.read_text()

    with pytest.raises(Exception, match=r"has unsaved changes.*Save it first"):
        await user.run(command)

    assert (repo.registry_file.read_text(), user.questions) == (before, [])


async def test_a_button_saves_the_registry_and_goes_on(repo, phase, editor):
    user = await editor(repo, custom=True, settings=QUIET)
    user.notify("worktidy/unsaved", {"uris": [repo.registry_file.as_uri()]})
    with pytest.raises(Exception, match="Save it first"):
        await user.run("registry.repair")
    _, press = await user.offer("Save it first")

    repo.registry_file.write_text(repo.registry_file.read_text()[:-3])
    press("Save and go on")
    await user.hover(repo.registry_file)
    user.notify("worktidy/unsaved", {"uris": []})

    await user.offer("Repaired the registry")
    assert len(repo.registry["3"]) == 2


async def test_slim_looks_for_other_windows_last_of_all(repo, editor, git_spy):
    repo.commit({".gitignore": "node_modules/\n"})
    tree = repo.worktree("login", phase=3, merged="squash")
    with_modules(tree, 1000)

    def approve(question):
        git_spy.hold("ls-files -z -- node_modules")  # after the last plan, and before the pack is written
        return {"action": "delete"}

    user = await editor(repo, custom=True, answer=approve, settings=QUIET, env=git_spy.env)
    slimming = asyncio.create_task(user.run("slim"))
    await until(lambda: git_spy.is_holding)
    await editor(tree, settings=QUIET)
    git_spy.release()

    result = await slimming
    assert [(item["name"], item["reasons"][0]["code"]) for item in result["kept"]] == [
        ("login/node_modules", "changed")
    ]
    assert (tree.path / "node_modules/left-pad/index.js").exists()
