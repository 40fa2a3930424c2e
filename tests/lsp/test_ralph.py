"""A finished Ralph cycle is offered once, and its files can be chosen one by one."""

import pytest

from lsp import records
from lsp.client import UNABLE, until

pytestmark = pytest.mark.slow

QUIET = {"autoCleanup": False}
EVERYTHING = ["MEMORY.md", "implementation_plan.json", "injections.json", "state.json"]


def left(repo):
    return sorted(path.name for path in (repo.path / ".ralph").iterdir())


async def test_a_cycle_is_offered_when_it_completes_and_memory_stays(repo, editor):
    state = records.ralph_cycle(repo, complete=False)
    user = await editor(repo, custom=True)
    assert (user.diagnostics(), user.offers) == ([], [])

    records.ralph_cycle(repo, complete=True)
    offer, answer = await user.offer("The Ralph cycle is complete")
    await until(lambda: [each.code for each in user.diagnostics(state)] == ["stale-state"])
    answer(offer.actions[0].title)

    await user.offer("Removed")
    assert left(repo) == ["MEMORY.md"]
    assert {choice["label"]: choice["picked"] for choice in user.questions[0]["choices"]} == {
        f".ralph/{name}": name != "MEMORY.md" for name in EVERYTHING
    }


async def test_the_offer_is_not_repeated_after_a_restart_but_the_next_cycle_has_its_own(repo, editor):
    records.ralph_cycle(repo, complete=True)
    first = await editor(repo, answer=None)
    await until(lambda: first.questions)
    await first.run("refresh")
    await first.stop()
    marker = repo.worktree("marker", phase=1)
    second = await editor(repo, custom=True)

    # Offers come in order, so a repeat would arrive before this one.
    repo.land(marker.branch)
    await second.offer("Phase 1")
    assert (len(first.questions), len(second.offers)) == (1, 1)
    assert left(repo) == [*EVERYTHING, "worktree-registry.json"]

    records.ralph_cycle(repo, complete=False, number=2)
    await until(lambda: not second.warns_of("Ralph"))
    records.ralph_cycle(repo, complete=True, number=2)
    await second.offer("Ralph")


async def test_files_are_chosen_in_a_list(repo, editor):
    def pick(question):
        wanted = (".ralph/MEMORY.md", ".ralph/injections.json")
        return {"action": "remove", "choices": [c["id"] for c in question["choices"] if c["label"] in wanted]}

    records.ralph_cycle(repo, complete=True)
    user = await editor(repo, custom=True, answer=pick, settings=QUIET)

    await user.run("cleanupState")

    assert left(repo) == ["implementation_plan.json", "state.json"]
    await user.run("undo")
    assert left(repo) == EVERYTHING


async def test_files_come_ticked_even_after_the_view_has_measured_them(repo, editor):
    records.ralph_cycle(repo, complete=True)
    user = await editor(repo, custom=True, settings=QUIET)
    user.notify("worktidy/wantSizes", {"wanted": True})
    await until(lambda: all(row["size"] is not None for row in user.repositories[0]["rows"]))

    await user.run("cleanupState")

    assert left(repo) == ["MEMORY.md"]


async def test_files_are_chosen_one_by_one_in_any_editor(repo, editor):
    def pick(question):
        if "Choose file by file" in [action.title for action in question.actions]:
            return "Choose file by file"
        return "Remove" if "injections" in question.message else "Keep"

    state = records.ralph_cycle(repo, complete=True)
    user = await editor(repo, answer=pick, settings=QUIET)

    await user.take((await user.fixes(state))["Remove the cycle's state files"])

    assert left(repo) == ["MEMORY.md", "implementation_plan.json", "state.json"]
    assert len(user.questions) == 5


async def test_an_incomplete_cycle_goes_only_when_forced_and_memory_only_on_request(repo, editor):
    records.ralph_cycle(repo, complete=False)
    user = await editor(repo)

    assert (await user.run("cleanupState"))["removed"] == []
    assert (left(repo), user.questions) == (EVERYTHING, [])
    assert len((await user.run("cleanupState", force=True, dryRun=True))["removed"]) == 3
    await user.run("cleanupState", force=True, memory=True)

    assert "not complete" in user.questions[0].message
    assert left(repo) == []


async def test_an_offer_that_the_client_cannot_show_does_not_displace_a_quick_fix(repo, phase, editor):
    records.ralph_cycle(repo, complete=True)
    user = await editor(repo, answer=UNABLE)
    await until(lambda: user.messages)

    titles = list(await user.fixes(repo.registry_file, user.warns_of("login")[0].range.start.line))

    assert titles[0].startswith("Remove worktree login")
    assert titles[-3].startswith("Remove: The Ralph cycle is complete")
