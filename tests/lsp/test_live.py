"""The server keeps up by itself, stays responsive, and is quiet when nothing happens."""

import asyncio
import itertools
import shutil

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from lsp import records
from lsp.client import FIRST, until
from worktidy.system.files import fs

pytestmark = pytest.mark.slow

QUIET = {"autoCleanup": False}


async def test_the_poll_alone_sees_every_kind_of_change(repo, editor):
    user = await editor(
        repo, capabilities=types.ClientCapabilities(), options={"settings": QUIET}, custom=True
    )

    tree = repo.worktree("login", phase=3)
    await until(lambda: user.row("login").get("verdict") == "active")
    repo.land(tree.branch)
    await until(lambda: user.warns_of("worktree login can go"))
    tree.write("notes.md")
    await until(lambda: user.warns_of("notes.md"))
    shutil.rmtree(tree.path)
    await until(lambda: user.row("login")["isDeleted"])

    planned = repo.worktree("search")
    plan = records.plan(repo, "in_progress", "search", planned)
    await until(lambda: "claude-pilot" in [each["label"] for each in user.repositories[0]["byOwner"]])
    done = records.plan(repo, "done", "search", planned)
    plan.unlink()
    await until(lambda: user.diagnostics(done))

    assert repo.run("remove", "--force", planned.path).code == 0
    await until(lambda: user.repositories[0]["trash"] and not user.diagnostics(done))
    assert user.registrations == []


async def test_watchers_are_registered_and_reread_only_what_changed(repo, editor, git_spy):
    repo.commit({"src/deep/app.py": "pass\n"})
    changed, other = (repo.worktree(name, phase=3, merged="squash") for name in ("changed", "other"))
    watching = types.DidChangeWatchedFilesClientCapabilities(
        dynamic_registration=True, relative_pattern_support=True
    )
    capabilities = types.ClientCapabilities(
        workspace=types.WorkspaceClientCapabilities(did_change_watched_files=watching)
    )
    user = await editor(repo, capabilities=capabilities, env=git_spy.env)
    [registration] = user.registrations
    bases = [watcher["globPattern"]["baseUri"] for watcher in registration.register_options["watchers"]]
    assert bases == [(repo.path / ".git").as_uri(), repo.path.as_uri()]
    before = len(git_spy.calls)

    user.report_change(changed.write("src/deep/app.py", "edited\n"))

    await until(lambda: user.warns_of("app.py"))
    assert any(str(changed.path) in call for call in git_spy.calls[before:])
    assert not any(str(other.path) in call for call in git_spy.calls[before:])


async def test_what_a_command_finds_deep_in_a_worktree_reaches_the_diagnostics(repo, editor):
    repo.commit({"src/deep/app.py": "pass\n"})
    tree = repo.worktree("login", phase=3, merged="squash")
    user = await editor(repo)
    tree.write("src/deep/app.py", "edited\n")

    assert (await user.run("cleanup"))["removed"] == []

    assert user.warns_of("app.py")


async def test_an_idle_server_runs_no_git_and_says_nothing(repo, phase, editor, git_spy):
    records.orc_worktree(repo, "TASK-001", "running")
    user = await editor(repo, custom=True, env=git_spy.env)

    async def pass_two_polls():
        """A changed setting shows up at a poll and needs no git, so it marks the polls as they pass."""
        for protected, verdict in [("phase-3/login", "protected"), ("nothing", "safe")]:
            fs.write_atomically(repo.path / ".worktidy.toml", f'protect = ["{protected}"]'.encode())
            await until(lambda verdict=verdict: user.row("login")["verdict"] == verdict)

    await pass_two_polls()
    calls = git_spy.calls
    user.report_change(repo.path / ".git/HEAD", repo.path / ".orc/orc.db-wal", repo.registry_file)
    user.open(repo.path / "README.md", "typing in the main checkout")
    await pass_two_polls()

    assert git_spy.calls == calls
    assert all(one != next_one for one, next_one in itertools.pairwise(user.inventories))
    assert (user.messages, user.offers) == ([], [])


async def test_an_unsaved_buffer_keeps_its_worktree_until_it_is_saved_or_undone(repo, phase, editor):
    login, _ = phase
    file = login.path / "login.txt"
    user = await editor(repo)

    user.open(file)
    user.type(file, "x")
    result = await user.run("remove", ids=["login"], force=True)
    assert [item["verdict"] for item in result["kept"]] == ["in-use", "in-use"]
    assert "login.txt has unsaved changes" in user.messages[-1]
    await until(lambda: not user.warns_of("login"))

    user.type(file, "", (0, 0), (0, 1))
    await until(lambda: user.warns_of("worktree login can go"))

    user.type(file, "y")
    await until(lambda: not user.warns_of("login"))
    file.write_text("ylogin\n")
    user.save(file)
    await until(lambda: user.warns_of("worktree login is finished, but holds work"))


async def test_a_client_can_report_what_is_unsaved(repo, phase, editor):
    user = await editor(repo, custom=True)

    user.notify("worktidy/unsaved", {"uris": [(phase[0].path / "new.png").as_uri(), "untitled:Untitled-1"]})
    await until(lambda: user.row("login")["verdict"] == "in-use")
    user.notify("worktidy/unsaved", {"uris": []})
    await until(lambda: user.row("login")["verdict"] == "safe")


@pytest.mark.parametrize("command", ["refresh", "cleanup"])
async def test_hovers_fixes_and_lenses_do_not_wait_for_git(repo, phase, editor, git_spy, command):
    user = await editor(repo, env=git_spy.env)
    row = user.warns_of("login")[0].range.start.line
    git_spy.hold("update-ref" if command == "cleanup" else "status")
    running = asyncio.create_task(user.run(command))
    await until(lambda: git_spy.is_holding)

    user.open(repo.registry_file)
    user.type(repo.registry_file, "\n")

    assert "Worktree `login`" in await user.hover(repo.registry_file, row + 1)
    assert "Clean up phase 3" in await user.fixes(repo.registry_file, row + 1)
    assert len(await user.lenses(repo.registry_file)) == 1
    assert not running.done()
    git_spy.release()
    await running


async def test_a_slow_first_scan_shows_the_cheap_facts_first(repo, phase, editor, git_spy):
    git_spy.hold("status")
    user = await editor(repo, custom=True, wait=False, env=git_spy.env)

    assert (await until(lambda: user.row("login")))["verdict"] == "active"
    assert user.row("login")["actions"] == []
    assert user.diagnostics() == []
    git_spy.release()
    await until(lambda: user.row("login")["verdict"] == "safe")


async def held_cleanup(repo, editor, git_spy, **options):
    """A cleanup that was approved, and is stuck before its first move."""

    def approve(question):
        git_spy.hold("pack-objects")
        return FIRST

    user = await editor(repo, answer=approve, env=git_spy.env)
    user.client.progress_reports["mine"] = []
    running = asyncio.create_task(
        user.execute("worktidy.cleanupPhase", {"phase": 3, "force": True}, **options)
    )
    await until(lambda: git_spy.is_holding)
    return user, running


async def test_long_work_reports_progress_and_can_be_cancelled(repo, phase, editor, git_spy):
    user, running = await held_cleanup(repo, editor, git_spy, token="mine")
    reports = user.client.progress_reports["mine"]
    assert (reports[0].kind, reports[0].title, reports[0].cancellable) == ("begin", "Clean up phase 3", True)

    user.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token="mine"))
    await user.hover(repo.registry_file)
    git_spy.release()

    assert (await running)["cancelled"]
    assert reports[-1].kind == "end"
    assert user.messages[-1].startswith("Cancelled.")
    assert any(tree.path.exists() for tree in phase)


async def test_cancelling_the_request_stops_the_work_too(repo, phase, editor, git_spy):
    user, running = await held_cleanup(repo, editor, git_spy, msg_id="job")

    user.client.cancel_request(types.CancelParams(id="job"))
    with pytest.raises(JsonRpcRequestCancelled):
        await running
    git_spy.release()

    await until(lambda: user.messages)
    assert user.messages[0].startswith("Cancelled.")
    assert any(tree.path.exists() for tree in phase)


async def test_a_cancelled_request_takes_no_late_yes(repo, phase, editor):
    late = asyncio.Future()
    user = await editor(repo, answer=lambda question: late)
    running = asyncio.create_task(user.execute("worktidy.cleanup", msg_id="job"))
    await until(lambda: user.questions)

    user.client.cancel_request(types.CancelParams(id="job"))
    with pytest.raises(JsonRpcRequestCancelled):
        await running
    late.set_result(FIRST)
    await user.run("refresh")
    await user.stop()

    assert phase[0].path.exists()


@pytest.mark.parametrize("how", ["shutdown", "terminate"])
async def test_a_running_cleanup_finishes_before_the_server_ends(repo, phase, editor, git_spy, how):
    user, running = await held_cleanup(repo, editor, git_spy)

    ending = asyncio.create_task(user.shut_down()) if how == "shutdown" else user.process.terminate()
    await user.hover(repo.registry_file)
    assert user.process.returncode is None
    git_spy.release()
    await until(lambda: user.process.returncode is not None)
    await asyncio.gather(*filter(None, [running, ending]), return_exceptions=True)

    assert repo.branches() == ["main"]
    assert repo.run("status", "--json").json["problems"] == []


async def test_shutdown_withdraws_an_open_question(repo, phase, editor):
    user = await editor(repo, answer=lambda question: asyncio.Future())
    running = asyncio.create_task(user.run("cleanup"))
    await until(lambda: user.questions)

    await user.stop()

    assert (await running)["declined"]
    assert phase[0].path.exists()
