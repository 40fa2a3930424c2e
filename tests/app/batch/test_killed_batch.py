"""A cleanup of many repositories is killed. One undo restores that cleanup, and no earlier one."""

import itertools

import pytest

from support import faults
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.commands.rows import RemoveRows
from worktidy.app.commands.undo import Undo
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Answer, Batch, BatchJob, InScope
from worktidy.app.project import Context, Project
from worktidy.core import rows
from worktidy.core.model import Control
from worktidy.core.selection import AllOwned


def approved_job(batch):
    return batch.begin(Context(), Control()).accept(Answer())


def undo_under(folder):
    state = InScope(Undo(), SearchScope(folder)).begin(Context(), Control())
    result = state.run(Control()) if isinstance(state, BatchJob) else state
    assert not result.problems
    assert not any(each.kept or each.failed for each in result.by_repository.values())


@pytest.fixture
def earlier(run, finished):
    """The worktree that an earlier cleanup took."""
    _, tree = finished("src/blog")
    assert run("cleanup", "--under", "src", "--yes").code == 0
    return tree


@pytest.mark.slow
def test_a_kill_at_any_step(home, earlier, finished, stray):
    shop, tree = finished("src/shop")
    lost = stray("src/idea")
    cleanup = InScope(CleanUp(AllOwned(), force=True), SearchScope(home / "src"))
    log = home / ".local/state/worktidy/sweeps.json"
    only_earlier = log.read_text()

    for step in itertools.count(1):
        log.write_text(only_earlier)
        job = approved_job(cleanup)
        if not faults.died_at(step, lambda job=job: job.run(Control())):
            break
        if log.read_text() != only_earlier:  # until then, it has not begun
            undo_under(home / "src")
        assert (tree.path.exists(), lost.exists(), earlier.path.exists()) == (True, True, False), step
        assert shop.branches() == ["main", "worktree-fix"]
        assert not Project.open(shop.path).store.pending()
    assert (step > 10, tree.path.exists(), lost.exists()) == (True, False, False)


def test_the_command_line_and_a_second_undo(run, earlier, finished):
    shop, tree = finished("src/shop")
    assert faults.killed_at(shop, f"os.rename {tree.path}", "cleanup", "--under", shop.path.parent, "--yes")

    for _ in range(2):
        assert run("undo", "--under", "src").code == 0
        assert (shop.item(tree)["verdict"], earlier.path.exists()) == ("safe", False)


def test_chosen_rows(home, earlier, finished):
    shop, tree = finished("src/shop")
    [row] = [row for row in rows.from_items(Project.open(shop.path).status().items) if row.is_ready]
    job = approved_job(Batch({shop.path: RemoveRows([row.choice(shop.path)])}, shared_undo=True))
    assert faults.died_at(f"os.rename {tree.path}", lambda: job.run(Control()))

    undo_under(home / "src")

    assert (tree.path.exists(), earlier.path.exists()) == (True, False)


def test_a_later_operation_with_the_same_number_is_not_taken_for_it(run, earlier, finished):
    shop, tree = finished("src/shop")
    assert faults.killed_at(shop, "apply-1-", "cleanup", "--under", shop.path.parent, "--yes")
    assert shop.run("cleanup", "--yes", "--json").json["operation"] == "1"

    result = run("undo", "--under", "src")

    assert (result.code, tree.path.exists(), earlier.path.exists()) == (0, False, False)
    assert "interrupted" in result.out


def test_a_cleanup_that_took_nothing_does_not_hide_the_one_before(home, earlier, finished):
    _, tree = finished("src/shop")
    job = approved_job(InScope(CleanUp(AllOwned()), SearchScope(home / "src")))
    tree.write("late.md")
    job.run(Control())

    undo_under(home / "src")

    assert earlier.path.exists()
