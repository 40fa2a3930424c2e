"""One row for one piece of work, led by its title."""

import pytest

from support.repo import Tree, days_ago
from support.terminal import at_terminal


def row_of(repo, name, *args):
    (row,) = [line for line in repo.run(*args).out.splitlines() if f"  {name} " in f"{line} "]
    return row


def amended(repo, tree):
    tree.git("commit", "-q", "--amend", "-m", "Fix the VAT")
    tree.commit({"more.txt": "more\n"}, "Go on")


def started_over(repo, tree):
    tree.git("reset", "-q", "--hard", "main")
    tree.commit({"vat.txt": "vat\n"}, "Fix the VAT")


def stepped_back(repo, tree):
    amended(repo, tree)
    tree.git("reset", "-q", "--hard", "HEAD~")


def merged(repo, tree):
    amended(repo, tree)
    repo.land("w", "merge")


def with_no_reflog(repo, tree):
    amended(repo, tree)
    repo.git("reflog", "expire", "--expire=now", "--all")


def stacked_with_no_reflog(repo, tree):
    tree.git("branch", "lower")
    tree.commit({"vat.txt": "vat\n"}, "Fix the VAT")
    repo.git("reflog", "expire", "--expire=now", "--all")


@pytest.mark.parametrize(
    "history", [amended, started_over, stepped_back, merged, with_no_reflog, stacked_with_no_reflog]
)
def test_the_title_is_the_subject_of_its_own_first_commit(repo, history):
    history(repo, repo.worktree("w"))
    assert [item["title"] for item in repo.items() if item["branch"] == "w"] == ["Fix the VAT"] * 2


def test_with_no_commit_the_title_is_the_name(repo):
    repo.worktree("fresh", commit=False)
    assert {item["title"] for item in repo.items() if item["branch"] == "fresh"} == {"fresh"}


def test_a_title_stays_text_and_is_kept_in_the_trash(repo):
    tree = repo.worktree("w", commit=False)
    tree.commit({"a.txt": "a\n"}, "\x1b[2J[b]税" + " and more" * 40)
    repo.land("w")

    row = row_of(repo, "w")
    assert row.startswith("  \\x1b[2J[b]税 and") and "..." in row and len(row) < 80
    title = repo.run("remove", "w", "--yes", "--json").json["removed"][0]["title"]
    assert repo.run("trash", "list", "--json").json["operations"][0]["items"][0]["title"] == title


def test_a_title_takes_the_room_that_its_row_leaves(repo):
    title = "Fix the VAT rounding in credit notes"
    tree = repo.worktree("w", commit=False)
    tree.commit({"a.txt": "a\n"}, title)
    repo.land("w")

    row = row_of(repo, "w")
    assert title in row and "merged into main" in row and len(row) <= 80


def test_a_title_that_cannot_be_seen_is_none(repo):
    repo.worktree("w", commit=False).commit({"a.txt": "a\n"}, "\u200b \u2060")
    assert {item["title"] for item in repo.items() if item["branch"] == "w"} == {"w"}


def test_a_kept_row_does_not_point_to_the_status(repo):
    repo.git("worktree", "lock", repo.worktree("w", phase=3, merged="squash").path)
    text = repo.run("cleanup", "--dry-run").out
    assert "locked by hand" in text and "try:" not in text


def test_a_worktree_and_its_branch_share_the_worse_verdict(repo):
    repo.worktree("w", "feat/unmerged", env=days_ago(9), phase=3)
    repo.complete(3)

    text = repo.run().out
    assert "has-work" in row_of(repo, "w") + text.partition("Add w")[2]
    assert "Needs a look" in text and "Ready to remove" not in text and "branch feat" not in text


def test_what_will_be_removed_stands_beside_the_question(repo):
    for number in range(12):
        repo.worktree(f"busy{number}", phase=4)
    for number in range(3):
        repo.worktree(f"done{number}", phase=3, merged="squash")

    lines = at_terminal(
        "cleanup", "--all", cwd=repo.path, typed="n\n", env={"NO_COLOR": "1"}
    ).out.splitlines()

    question = next(index for index, line in enumerate(lines) if "[y/N]" in line)
    assert question > 24
    assert [line.split()[1] for line in lines[question - 4 : question - 1]] == ["done0", "done1", "done2"]


def test_the_largest_comes_first(repo):
    for name, size in (("a", 1), ("b", 900_000), ("c", 300_000)):
        repo.worktree(name).write("data.bin", "x" * size)
    lines = repo.run("status", "--sizes").out.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("  Add")] == ["b", "c", "a"]


def test_a_pattern_takes_branches_and_their_worktrees_but_not_work(repo):
    repo.worktree("one", "cursor/one", merged="squash")
    repo.worktree("two", "cursor/two")
    repo.git("branch", "cursor/three")
    repo.git("branch", "cursory")
    repo.worktree("dirty", "cursor/dirty", merged="squash").write("notes.md")

    run = repo.run("remove", "cursor/*", "--yes")

    assert run.code == 3
    assert set(repo.branches()) == {"main", "cursory", "cursor/two", "cursor/dirty"}


def test_a_pattern_spares_what_lasts_and_a_real_name_is_no_pattern(repo):
    repo.git("branch", "develop")
    literal, other = repo.worktree("w[1]", "w-one", merged="merge"), repo.worktree("w1", merged="merge")

    assert repo.run("remove", "../w[1]", "--yes").code == 0
    assert (literal.path.exists(), other.path.exists()) == (False, True)
    run = repo.run("remove", "*", "--force")
    assert (run.code, set(repo.branches())) == (0, {"main", "develop"})
    assert "develop" in run.err


def test_start_needs_no_phase_and_close_merges_it_back(repo):
    tree = Tree(repo.path.parent / "shop-fix-vat")
    assert repo.run("start", "fix/vat").out == f"{tree.path}\n"
    assert repo.git("status", "--porcelain") == "" and not repo.registry_file.exists()
    tree.commit({"vat.py": "pass\n"})

    assert repo.run("close", "--yes", cwd=tree.path).code == 0
    assert (repo.path / "vat.py").exists() and not tree.path.exists()


def test_start_refuses_what_is_no_new_name(repo):
    for name in ("3", "", "a..b", "HEAD", "main"):
        assert repo.run("start", name).code == 2, name
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_the_help_leads_with_what_everyone_needs(repo):
    text = repo.run("--help").out
    places = [text.index(f"\n  {name} ") for name in ("status", "cleanup", "undo", "slim", "registry")]
    assert places == sorted(places)
