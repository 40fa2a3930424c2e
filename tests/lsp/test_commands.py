"""Each command, its question, and its answer to bad input."""

import pytest
from pygls.exceptions import JsonRpcException

from lsp.client import FIRST, UNABLE, names, until
from support import apps
from support.orphans import Orphans, quiet_worktree, runs
from support.trash import with_modules

INVALID_PARAMS, REQUEST_FAILED = -32602, -32803


async def refusal(request):
    with pytest.raises(JsonRpcException) as caught:
        await request
    return caught.value.code, caught.value.message


async def test_bad_arguments_are_refused_with_their_cause(repo, phase, editor):
    user = await editor(repo)
    cases = [
        ("cleanupPhase", [{"phase": 3, "force": "false"}], 'force must be true or false, not "false"'),
        ("cleanupPhase", [{"phase": 3, "dryRun": 1}], "dryRun must be true or false"),
        ("cleanupPhase", [{"phase": 3, "dry_run": True}], "did you mean dryRun?"),
        ("cleanupPhase", [{"phase": True}], "phase must be a string or a whole number"),
        ("cleanupPhase", [{"phase": 3.1}], "phase must be a string or a whole number"),
        ("cleanupPhase", [], "needs phase"),
        ("cleanupPhase", [3], "takes an object, not 3"),
        ("cleanupPhase", [{"phase": 3}, {}], "not 2 arguments"),
        ("cleanup", [False], "takes an object, not false"),
        ("cleanup", [{"task": None}], "task must be a string"),  # or a null would widen the cleanup
        ("cleanup", [{"task": ""}], "task must be a string that is not empty"),
        ("cleanup", [{"owner": {"harness": "orc"}}], "owner must be an object"),
        ("cleanup", [{"task": "TASK-001", "owner": {"harness": "orc", "unit": "x"}}], "not both"),
        ("remove", [{"ids": "login"}], "ids must be a list"),
        ("remove", [{"ids": []}], "one or more"),
        ("remove", [{"ids": ["login"], "evenIfInUse": True}], "only together with force"),
        ("status", [{"root": "shop"}], "absolute path"),
        ("cleanUp", [], "did you mean worktidy.cleanup?"),
    ]
    for name, arguments, cause in cases:
        code, message = await refusal(user.execute(f"worktidy.{name}", *arguments))
        assert (code, cause in message, user.messages[-1]) == (INVALID_PARAMS, True, message)

    assert (await user.run("cleanup", root=None, force=None, dryRun=True))["dry_run"]
    assert user.questions == []
    assert all(tree.path.exists() for tree in phase)


async def test_other_failures_name_their_cause(repo, phase, editor):
    user = await editor(repo)

    code, message = await refusal(user.run("remove", ids=["logn"]))
    assert (code, "did you mean login?" in message) == (REQUEST_FAILED, True)
    repo.registry_file.write_text("{oops")
    code, message = await refusal(user.run("cleanupPhase", phase=3))
    assert (code, "worktree-registry.json:1" in message) == (REQUEST_FAILED, True)
    assert user.messages[-1] == f'{message} For "Repair the registry", run worktidy.registry.repair.'
    assert repo.registry_file.read_text() == "{oops"


@pytest.mark.parametrize(
    ("custom", "answers"),
    [(False, [None, "Cancel", "Never offered"]), (True, [None, {}, {"action": "other"}, True, "remove"])],
)
async def test_no_answer_is_no_even_with_force(repo, phase, editor, custom, answers):
    user = await editor(repo, custom=custom)

    for user.answer in answers:
        result = await user.run("cleanupPhase", phase=3, force=True)
        assert (result["declined"], result["removed"], result["operation"]) == (True, [], None)

    assert len(user.questions) == len(answers)
    assert all(tree.path.exists() for tree in phase)
    assert user.messages == []


async def test_a_client_that_cannot_ask_answers_through_code_actions(repo, phase, editor):
    login, _ = phase
    user = await editor(repo, answer=UNABLE)

    row = user.warns_of("login")[0].range.start.line
    await user.run("cleanupPhase", phase=3, force=True)  # the next question takes its place

    result = await user.run("remove", ids=[login.path.as_uri()])

    assert result["declined"]
    assert "code actions" in user.messages[0]
    assert login.path.exists()
    go_ahead, cancel = (await user.fixes(repo.registry_file, row)).values()
    assert (go_ahead.title[:7], cancel.title[:7]) == ("Remove:", "Cancel:")
    await user.take(go_ahead)
    await until(lambda: "Removed worktree login" in user.messages[-1])
    assert not login.path.exists()
    assert "no longer open" in (await refusal(user.take(go_ahead)))[1]


async def test_what_changes_while_the_question_is_open_is_kept(repo, editor):
    edited, typed_in, untouched = (repo.worktree(name, phase=3, merged="squash") for name in ("a", "b", "c"))
    later = []

    def dither(question):
        edited.write("idea.md")
        user.open(typed_in.path / "b.txt")
        user.type(typed_in.path / "b.txt", "unsaved")
        later.append(repo.worktree("later", phase=3, merged="squash"))
        return FIRST

    user = await editor(repo, answer=dither, settings={"autoCleanup": False})

    result = await user.run("cleanupPhase", phase=3, force=True)

    assert names(result) == ["branch c", "worktree c"]
    assert [tree.path.exists() for tree in (edited, typed_in, *later, untouched)] == [True, True, True, False]


async def test_nothing_to_do_asks_nothing(repo, editor):
    user = await editor(repo)

    for name, values in [("cleanupPhase", {"phase": 9}), ("cleanup", {}), ("cleanupState", {}), ("slim", {})]:
        assert (await user.run(name, **values))["removed"] == []
    await user.run("trash.empty")
    await user.run("undo")
    await user.run("registry.repair")

    assert user.questions == []
    assert user.messages[0] == "Nothing to clean in phase 9."
    assert user.messages[-2:] == ["Nothing to undo.", "The registry needs no repair."]


async def test_what_is_in_use_goes_only_on_express_request(repo, editor, sleeper):
    tree = repo.worktree("busy", merged="squash")
    sleeper(tree.path)
    user = await editor(repo)

    assert names(await user.run("remove", ids=["busy"], force=True)) == []
    assert "in use by" in user.messages[-1]
    assert "worktree busy" in names(await user.run("remove", ids=["busy"], force=True, evenIfInUse=True))


@pytest.mark.needs("posix")
async def test_leftover_processes_end_only_with_the_key_stop(repo, editor):
    tree = quiet_worktree(repo)
    with Orphans() as orphans:
        process = orphans.start(tree.path)
        user = await editor(repo)

        assert (await user.run("cleanup"))["stopped"] == [] and runs(process)
        result = await user.run("remove", ids=["done"], stop=True)

        assert [each["pid"] for each in result["stopped"]] == [process.pid]
        assert f"pid {process.pid}" in str(user.questions[-1])
        assert not runs(process) and not tree.path.exists()


async def test_slim_and_empty_ask_before_they_delete_for_good(repo, phase, editor):
    login, search = phase
    with_modules(login)
    user = await editor(repo, custom=True, answer=None)

    assert (await user.run("slim"))["declined"]
    assert "Only what a tool can make again is deleted" in user.questions[0]["summary"]
    assert (await user.run("slim", dryRun=True))["freed"] >= 100_000
    assert (login.path / "node_modules").exists()
    user.answer = FIRST
    assert (await user.run("slim"))["freed"] >= 100_000
    assert not (login.path / "node_modules").exists()

    await user.run("cleanupPhase", phase=3, force=True)
    assert "worktree search" in names(await user.run("trash.empty"), "kept")
    assert "worktree search" in names(await user.run("trash.empty", force=True))
    assert "notes.md" in user.questions[-1]["summary"]
    assert user.repositories[0]["trash"] == []
    assert not search.path.exists()


async def test_finished_narrows_to_a_unit_without_naming_it(repo, editor):
    running = repo.worktree("cart", phase=3, commit=False)
    user = await editor(repo)

    for command, unit in (
        ("cleanupPhase", {"phase": 3}),
        ("cleanup", {"owner": {"harness": "gsd-ralph", "unit": "3"}}),
    ):
        assert (await user.run(command, finished=True, dryRun=True, **unit))["removed"] == []
        assert f"worktree {running.path.name}" in names(await user.run(command, dryRun=True, **unit))
    assert (user.questions, user.messages) == ([], [])
    assert not (repo.path / ".git/worktidy").exists()


async def test_a_question_leads_with_titles_and_says_what_an_app_would_miss(repo, editor):
    tree = apps.merged_worktree(repo, "vibe-kanban")
    repo.git("worktree", "remove", tree.path)
    apps.record("vibe-kanban", repo.path, tree, "Fix the VAT", "archived")
    user = await editor(repo, custom=True, answer=None)

    assert (await user.run("cleanup"))["declined"]
    assert f"• Fix the VAT (branch {tree.branch}): " in user.questions[0]["summary"]
    assert "without this branch" in user.questions[0]["summary"]
