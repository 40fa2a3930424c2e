"""What the terminal says to someone who has not read the manual."""

import re
import shlex

import pytest

from support.repo import days_ago
from support.verdicts import backdate


def session(repo, name, **options):
    at = repo.path / ".claude/worktrees" / name
    return repo.worktree(name, f"worktree-{name}", at=at, **options)


@pytest.fixture
def dirty(repo):
    tree = session(repo, "vat", merged="squash")
    backdate(tree.write("notes.md"), days=2)
    return tree


def test_kept_work_is_looked_at_or_archived_before_it_is_forced(repo, dirty):
    assert "--force" not in repo.run("cleanup", "--dry-run").out
    shown = repo.run("show", "vat").out
    assert "next     worktidy archive vat\n  or       worktidy remove --force vat" in shown
    assert "owner    Claude Code session vat\n" in shown
    assert "try: worktidy archive vat\n     or: worktidy remove --force vat" in repo.run("remove", "vat").out
    assert repo.item(dirty)["next_command"] == f"worktidy archive --yes {shlex.quote(str(dirty.path))}"


def test_freeing_space_says_how_to_free_that_of_kept_work(repo, dirty):
    session(repo, "done", merged="squash")
    said = repo.run("cleanup", "--free", "--yes").out
    assert "Kept: 1 worktree and 1 branch, with work" in said and "`worktidy cleanup --archive`" in said


def test_an_abandoned_worktree_is_followed_into_the_trash(repo):
    session(repo, "search", env=days_ago(20))
    repo.write(".worktidy.toml", "idle_days = 0\n")

    assert "its branch stays" in repo.run("cleanup", "--yes").out
    assert "search (Add search)" in repo.run("trash", "list").out
    for verb in ("archive", "show", "remove"):
        assert "`worktidy undo --only search` restores it" in repo.run(verb, "search").err
    assert "is only a branch" in repo.run("archive", "worktree-search").err


def test_an_undo_names_what_an_earlier_slim_dropped(repo, dirty):
    dirty.commit({"package.json": "{}", ".gitignore": "node_modules\n"})
    dirty.write("node_modules/a/package.json", '{"name": "a"}')
    dirty.write("node_modules/.package-lock.json", '{"packages": {"node_modules/a": {}}}')
    repo.run("slim", "vat", "--yes")
    assert not (dirty.path / "node_modules").exists()
    repo.run("archive", "vat", "--yes")

    assert "does not bring back node_modules in vat" in repo.run("undo", "--only", "vat").out


def test_a_preview_does_not_call_lost_what_is_saved(repo, dirty):
    dirty.commit({"package.json": "{}", ".gitignore": "dist\n"})
    dirty.write("dist/assets/index-YYSiPxYq.js")
    foreseen = repo.run("archive", "vat", "--dry-run", "--json").json["dropped"]
    assert foreseen == repo.run("archive", "vat", "--yes", "--json").json["dropped"]


def test_sizes_stay_in_their_column_beside_a_long_name(repo, dirty):
    session(repo, "a-name-that-is-far-too-long-for-its-column")
    sizes = [re.search(r"\d\.\d kB", line) for line in repo.run("status", "--sizes").out.splitlines()]
    ends = [size.end() for size in sizes if size]
    assert len(ends) == 2 and len(set(ends)) == 1


def test_a_long_name_without_a_size_leaves_its_reason_in_line(repo, dirty):
    session(repo, "cart", merged="squash")
    repo.git("branch", "worktree-agent-a41c07e9", "main~", env=days_ago(9))
    out = repo.run("status", "--sizes").out
    starts = [len(start) for start in re.findall("(?m)^(  \\S.*  )(?:merged into|it has no)", out)]
    assert len(starts) == 2 and len(set(starts)) == 1, out
