"""The language server's commands, errors, diagnostics and custom messages."""

import shutil

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from contract import sample, shapes
from contract.shapes import checked, codes, find, labels, row
from lsp.client import UNABLE, line_of, until
from support import pilot
from support.repo import Tree

INVALID_PARAMS, REQUEST_FAILED = -32602, -32803
COMMANDS = """
    status refresh cleanupPhase cleanup cleanupState remove undo start close slim trash.list trash.empty
    registry.list registry.add registry.remove registry.repair answer
    show archive rows.remove rows.archive trash.show trash.get
"""
DRY_RUNS = [
    ("cleanupPhase", {"phase": 3}, sample.LOGIN),
    ("cleanupPhase", {"phase": "3", "force": True}, sample.LOGIN | sample.SEARCH | sample.SIGNAL),
    ("cleanup", {"force": None, "root": None}, sample.OWNED_AND_SAFE),
    ("cleanup", {"failed": True}, sample.OWNED_AND_SAFE | sample.FAILED_TASK),
    ("cleanup", {"unowned": True}, sample.OWNED_AND_SAFE | sample.SPIKE),
    ("cleanup", {"task": "TASK-001"}, sample.COMPLETED_TASK),
    ("cleanup", {"owner": {"harness": "gsd-ralph", "unit": "4"}, "force": True}, sample.CART),
    ("cleanupState", {"force": False}, sample.CYCLE),
    ("cleanupState", {"memory": True}, sample.CYCLE | sample.MEMORY),
    ("remove", {"ids": ["../search"]}, set()),
    ("remove", {"ids": ["../search"], "force": True, "evenIfInUse": True}, sample.SEARCH),
    ("registry.repair", {}, set()),
    ("cleanupPhase", {"phase": 4, "finished": True}, set()),
    ("cleanup", {"task": "TASK-002", "finished": True}, set()),
    ("remove", {"ids": ["../login"], "keepBranch": True}, {"worktree login"}),
    ("archive", {"ids": ["../search"]}, {"worktree search"}),
]
REFUSALS = [
    ("nonsense", {}, INVALID_PARAMS),
    ("status", {"nonsense": True}, INVALID_PARAMS),
    ("status", {"sizes": "true"}, INVALID_PARAMS),
    ("cleanupPhase", {}, INVALID_PARAMS),
    ("cleanupPhase", {"phase": 3.5}, INVALID_PARAMS),
    ("cleanup", {"task": None}, INVALID_PARAMS),
    ("cleanup", {"task": ""}, INVALID_PARAMS),
    ("cleanup", {"owner": {"harness": "orc"}}, INVALID_PARAMS),
    ("cleanup", {"task": "TASK-001", "owner": {"harness": "orc", "unit": "TASK-001"}}, INVALID_PARAMS),
    ("remove", {"ids": []}, INVALID_PARAMS),
    ("remove", {"ids": "spike"}, INVALID_PARAMS),
    ("remove", {"ids": ["spike"], "evenIfInUse": True}, INVALID_PARAMS),
    ("start", {"phase": 3}, INVALID_PARAMS),
    ("close", {"merge": False, "message": "Text"}, INVALID_PARAMS),
    ("registry.add", {"phase": 3}, INVALID_PARAMS),
    ("registry.remove", {}, INVALID_PARAMS),
    ("show", {}, INVALID_PARAMS),
    ("archive", {"ids": []}, INVALID_PARAMS),
    ("rows.remove", {"rows": ["no ticket"]}, INVALID_PARAMS),
    ("rows.archive", {"rows": []}, INVALID_PARAMS),
    ("trash.get", {"item": "login"}, INVALID_PARAMS),
    ("show", {"item": "nothing"}, REQUEST_FAILED),
    ("trash.show", {"item": "nothing"}, REQUEST_FAILED),
    ("answer", {"question": "1"}, INVALID_PARAMS),
    ("cleanupPhase", {"phase": "three"}, REQUEST_FAILED),
    ("remove", {"ids": ["nothing"]}, REQUEST_FAILED),
    ("trash.empty", {"operation": "99"}, REQUEST_FAILED),
    ("answer", {"question": "1", "action": "Remove"}, REQUEST_FAILED),
]


async def error_of(request):
    with pytest.raises(JsonRpcException) as caught:
        await request
    assert caught.value.message
    return caught.value.code


async def test_commands_that_change_nothing(shared_shop, editor):
    repo, user = shared_shop, await editor(shared_shop, answer=None, settings={"autoCleanup": False})
    offered = user.initialized.capabilities

    assert set(offered.execute_command_provider.commands) >= {f"worktidy.{c}" for c in COMMANDS.split()}
    assert all((offered.hover_provider, offered.code_action_provider, offered.code_lens_provider))
    assert await user.execute("worktidy.refresh") is None
    checked(await user.run("status", root=repo.path.as_uri()), shapes.STATUS, repository=str(repo.path))
    status = checked(await user.run("status", root=str(repo.path), sizes=True), shapes.STATUS)
    assert find(status["items"], "worktree search")["size"] > 0
    assert checked(await user.run("registry.list"), shapes.REGISTRY)["entries"]
    for command, values, taken in DRY_RUNS:
        result = checked(await user.run(command, dryRun=True, **values), shapes.REMOVAL, dry_run=True)
        assert labels(result["removed"]) == taken, (command, values)
    checked(await user.run("close", subject="../cart", dryRun=True), shapes.CLOSE, dry_run=True)
    checked(await user.run("slim", dryRun=True), shapes.DISK, dry_run=True)
    checked(await user.run("trash.empty", dryRun=True), shapes.DISK, dry_run=True)
    assert user.questions == []

    for command, values, code in REFUSALS:
        assert await error_of(user.run(command, **values)) == code, (command, values)
    assert await error_of(user.execute("worktidy.status", {}, {})) == INVALID_PARAMS


async def test_commands_that_change_things(repo, editor):
    for piece in (sample.complete_phase, sample.pending_plan, sample.unowned, sample.installed_packages):
        piece(repo)
    user = await editor(repo)

    done = checked(await user.run("cleanupPhase", phase=3, force=True), shapes.REMOVAL, operation="1")
    assert labels(done["removed"]) >= sample.SEARCH
    assert isinstance(user.questions[-1], types.ShowMessageRequestParams)
    undone = checked(await user.run("undo", operation="1"), shapes.UNDO, operation="1")
    search = find(undone["restored"], "worktree search")["id"]
    checked(await user.run("remove", ids=[search], force=True), shapes.REMOVAL, operation="2")
    listed = checked(await user.run("trash.list", sizes=True), shapes.TRASH)["operations"]
    assert (listed[0]["id"], listed[0]["held"] > 0) == ("2", True)
    emptied = checked(await user.run("trash.empty", operation="2", force=True), shapes.DISK)
    assert labels(emptied["removed"]) == sample.SEARCH

    checked(await user.run("registry.add", phase=6, item="spike"), shapes.REGISTERED, added=True)
    checked(await user.run("registry.remove", phase=6, item="spike"), shapes.REMOVAL, operation="3")
    checked(await user.run("undo"), shapes.UNDO, operation="3")

    vat = checked(await user.run("start", phase=5, name="vat"), shapes.START, branch="phase-5/vat", plan=None)
    Tree(repo.path.parent / "shop-p5-vat").commit({"vat.py": "pass\n"})
    closed = checked(await user.run("close", subject=vat["path"], message="Add VAT"), shapes.CLOSE)
    assert repo.git("log", "-1", "--format=%H %s") == f"{closed['commit']} Add VAT"
    file = repo.path / ".pilot/plan/pending/add_wishlist.md"
    plan = checked(await user.run("start", plan=True, file=file.as_uri()), shapes.START)
    checked(await user.run("close", subject=plan["plan"], merge=False), shapes.CLOSE, commit=None)
    assert (repo.path / ".pilot/plan/done/add_wishlist.md").exists()
    assert checked(await user.run("slim"), shapes.DISK, dry_run=False)["freed"] > 0


async def test_diagnostics_and_their_fixes(repo, editor):
    sample.complete_phase(repo)
    sample.stale_entry(repo)
    sample.unowned(repo)
    repo.git("worktree", "remove", repo.worktree("vat", phase=3, merged="squash").path)
    repo.git("branch", "alone", "vat")
    repo.register(3, "__MAIN_WORKTREE__", "alone")
    shutil.rmtree(repo.worktree("forgotten", phase=3).entry)
    pilot.pointer(repo, "old", pilot.plan(repo, "add_coupons", "done"))
    repo.write(".orc/config.yaml", "worktree: [\n")
    sample.backdate(repo.path / ".orc", 1)
    user = await editor(repo)
    severity = types.DiagnosticSeverity

    assert {(each.source, each.code, each.severity) for each in user.diagnostics()} >= {
        ("worktidy", "orphaned-worktree", severity.Warning),
        ("worktidy", "orphaned-worktree", severity.Information),
        ("worktidy", "orphaned-branch", severity.Warning),
        ("worktidy", "stale-entry", severity.Warning),
        ("worktidy", "leftover-folder", severity.Warning),
        ("worktidy", "stale-state", severity.Warning),
        ("worktidy", "damaged-record", severity.Error),
    }
    file = repo.registry_file
    line = line_of(file, str(repo.path.parent / "login"))
    assert "orphaned-worktree" in [d.code for d in user.diagnostics(file) if d.range.start.line == line]
    assert "login" in await user.hover(file, line)
    assert "worktidy.cleanupPhase" in [lens.command.command for lens in await user.lenses(file)]
    fixes = (await user.fixes(file, line)).values()
    remove = next(fix for fix in fixes if fix.command.command == "worktidy.remove")
    assert labels((await user.take(remove))["removed"]) == sample.LOGIN

    # A client that cannot show a question answers it through a code action.
    user.answer = UNABLE
    checked(await user.run("remove", ids=["../spike"]), shapes.REMOVAL, declined=True, removed=[])
    yes, *_ = (await user.fixes(file)).values()
    assert (yes.command.command, set(yes.command.arguments[0])) == ("worktidy.answer", {"question", "action"})
    await user.take(yes)
    await until(lambda: "spike" not in repo.branches())


async def test_custom_messages(shop, editor):
    repo, notes = shop, shop.path.parent / "search/notes.md"
    repo.commit({"cart.txt": "another cart\n"})
    user = await editor(repo, custom=True, answer=None)

    checked(await user.run("cleanup"), shapes.REMOVAL, declined=True, removed=[], operation=None)
    assert checked(user.questions[-1], shapes.CONFIRM, choices=None)["actions"]
    checked(await user.run("close", subject="../cart"), shapes.CLOSE, conflicts=["cart.txt"], commit=None)
    assert {a["id"] for a in checked(user.questions[-1], shapes.CONFIRM)["actions"]} >= {"resolve", "keep"}
    memory = find(repo.items(), "state MEMORY.md")["id"]
    user.answer = lambda question: {"action": question["actions"][0]["id"], "choices": [memory]}
    assert labels((await user.run("cleanupState"))["removed"]) == sample.MEMORY
    choices = checked(user.questions[-1], shapes.CONFIRM)["choices"]
    assert [choice["id"] for choice in choices if not choice["picked"]] == [memory]

    [repository] = checked(user.inventories[-1], shapes.INVENTORY)["repositories"]
    assert (repository["name"], repository["cleanable"] > 0) == ("shop", True)
    assert [[each["id"] for each in operation["rows"]] for operation in repository["trash"]] == [[memory]]
    assert set(row(user, "login")["actions"]) >= {"remove", "archive", "open"}
    assert set(row(user, "search")["actions"]) >= {"forceRemove", "archive", "open"}
    assert "close" in row(user, "cart")["actions"]
    assert [plan["file"].rpartition("/")[2] for plan in repository["plans"]] == ["add_wishlist.md"]

    loss = await user.request("worktidy/loss", {"root": repository["root"], "id": row(user, "search")["id"]})
    assert "+only here" in checked(loss, {"text": str})["text"]
    assert await error_of(user.request("worktidy/loss", {})) == INVALID_PARAMS
    assert (await user.request("worktidy/logFile"))["uri"].startswith("file:///")
    user.notify("worktidy/wantSizes", {"wanted": True})
    await until(lambda: row(user, "search")["size"] and user.repositories[0]["trash"][0]["held"])
    user.notify("worktidy/unsaved", {"uris": [notes.as_uri()]})
    await until(lambda: row(user, "search")["verdict"] == "in-use")
    assert "unsaved-buffer" in codes(find((await user.run("status"))["items"], "worktree search"))
