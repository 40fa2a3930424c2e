"""One table, one question and one undo."""

import os
import shlex

import filelock
import pytest

from support import apps
from support.terminal import at_terminal
from support.verdicts import backdate_files


def exist(*trees):
    return [tree.path.exists() for tree in trees]


def test_one_question_with_what_goes_beside_it(home, finished):
    trees = [finished(place)[1] for place in ("src/shop", "code/blog")]
    trees[0].write("notes.md")

    declined = at_terminal("cleanup", "--everywhere", "--force", cwd=home, typed="n\n")
    assert exist(*trees) == [True, True]
    assert "Force remove 2 worktrees and 2 branches in 2 repositories?" in declined.out
    assert "with work that exists nowhere else:" in declined.out

    done = at_terminal("cleanup", "--everywhere", cwd=home, typed="y\n")
    assert (done.code, done.out.count("[y/N]"), exist(*trees)) == (0, 1, [True, False])
    assert done.out.index("Kept:") < done.out.index("Will go to the trash:") < done.out.index("[y/N]")


def test_undo_restores_the_last_sweep_and_nothing_else(run, finished):
    _, older = finished("src/older")
    run("cleanup", "--everywhere", "--yes")
    (shop, first), (_, second) = finished("src/shop"), finished("code/blog")
    run("cleanup", "--everywhere", "--free", "--yes")
    unrelated = shop.worktree("later", merged="squash")
    shop.run("remove", "--yes", "later")
    run("slim", "--everywhere", "--yes")

    assert run("undo", "--everywhere", "--only", "fix").code == 2
    assert run("undo", "--everywhere", "--dry-run").code == 0
    assert exist(older, first, second, unrelated) == [False] * 4
    assert run("undo", "--under", "code").code == 0
    assert exist(older, first, second, unrelated) == [False, False, True, False]
    for _ in range(2):
        assert run("undo", "--everywhere").code == 0
        assert exist(older, first, second, unrelated) == [False, True, True, False]


def test_undo_does_not_take_another_operation_for_the_sweeps(run, finished):
    shop, _ = finished("src/shop")
    run("cleanup", "--everywhere", "--yes")
    shop.path.rename(shop.path.with_name("old"))
    namesake, tree = finished("src/shop")
    namesake.run("cleanup", "--yes")

    assert run("undo", "--everywhere").code == 1
    assert not tree.path.exists()


@pytest.mark.slow
def test_a_locked_repository_and_one_with_bad_settings_stop_no_other(run, finished):
    (locked, first), (damaged, second), (_, third) = (finished(f"src/{name}") for name in "abc")
    damaged.write(".worktidy.toml", "protect = 3")
    (locked.path / ".git/worktidy").mkdir()

    with filelock.FileLock(locked.path / ".git/worktidy/lock"):
        result = run("cleanup", "--under", "src", "--yes", "--json")

    assert (result.code, exist(first, second, third)) == (1, [True, True, False])
    assert [each["path"] for each in result.json["problems"]] == [str(locked.path), str(damaged.path)]


SENSELESS = [
    "cleanup 3 --everywhere -y",
    "cleanup --task TASK-1 --under src -y",
    "cleanup --state --everywhere -y",
    "cleanup --unowned --force --everywhere -y",
    "cleanup --everywhere --under src -y",
    "cleanup --under '' -y",
    "cleanup --under missing -y",
    "cleanup --everywhere --force",
    "slim fix --everywhere -y",
    "undo 1 --everywhere",
    "trash empty 1 --everywhere -y",
]


def test_what_makes_no_sense_is_refused(run, finished):
    _, tree = finished("src/shop")
    for words in SENSELESS:
        assert (run(*shlex.split(words)).code, tree.path.exists()) == (2, True), words


def test_the_trash_of_all(run, finished):
    (_, shop), (_, blog) = finished("src/shop"), finished("src/blog")
    shop.write("notes.md", "only here\n")
    run("cleanup", "--everywhere", "--force", "--yes")

    assert run("trash", "list", "--everywhere").out.count("Clean up") == 2
    assert len(run("trash", "show", "--everywhere", "fix", "--json").json["repositories"]) == 2
    assert run("trash", "get", "--everywhere", "fix", "fix.txt").code == 2
    assert run("trash", "empty", "--everywhere", "--force").code == 2
    assert run("trash", "empty", "--everywhere", "--yes").code == 0
    assert run("trash", "get", "--everywhere", shop.path, "notes.md").out == "only here\n"
    run("undo", "--everywhere")
    assert exist(shop, blog) == [True, False]


def test_sizes_come_largest_first_with_what_freeing_gives(run, finished):
    finished("src/a-small")
    large, tree = finished("src/b-large")
    tree.write("node_modules/.cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    tree.commit({"package.json": "{}"})
    tree.write("node_modules/.cache/webpack/0.pack", os.urandom(2_000_000))
    large.land(tree.branch)

    text = run("status", "--everywhere", "--sizes").out.partition("--free gives")[2]
    assert text.index("b-large (claude-code)") < text.index("a-small")
    promised = sum(
        e["freeable"] for e in run("status", "--everywhere", "--sizes", "--json").json["repositories"]
    )
    freed = sum(
        e["freed"] for e in run("cleanup", "--everywhere", "--free", "-y", "--json").json["repositories"]
    )
    assert promised > 2_000_000
    assert freed == pytest.approx(promised, rel=0.05)


def test_a_next_command_works_from_anywhere(run, finished):
    _, tree = finished("src/shop")
    items = run("status", "--everywhere", "--json").json["repositories"][0]["items"]
    command = next(item["next_command"] for item in items if item["name"] == "fix")

    assert run(*shlex.split(command)[1:], "--yes").code == 0
    assert not tree.path.exists()


@pytest.mark.parametrize("hold", ["locked", "pinned", None])
def test_a_worktree_stays_while_another_repositorys_worktree_in_it_is_in_use(run, finished, hold):
    (_, outer), (blog, _) = finished("src/shop"), finished("src/blog")
    inner = blog.worktree("inner", at=outer.path / "libs/blog")
    if hold == "locked":
        blog.git("worktree", "lock", inner.path)
    elif hold:
        apps.record("codex", blog.path, inner, "Fix the feed", hold)
    backdate_files(outer.path, days=2)

    run("cleanup", "--everywhere", "--archive", "--yes")

    assert inner.path.exists() == bool(hold)


def test_a_repository_that_was_moved_since_is_named_once_with_the_way_on(home, run, finished):
    shop, _ = finished("src/shop")
    run("cleanup", "--everywhere", "--yes")
    shop.path.rename(home / "src/store")

    result = run("undo", "--everywhere")

    assert (result.code, result.err.count(str(shop.path))) == (1, 1)
    assert "moved or deleted" in result.err
