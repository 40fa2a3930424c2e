"""Merged means that the content is in a branch that lasts, or is part of something that is."""

import logging
import shutil

import pytest

from support.repo import Repo, Tree, days_ago
from support.verdicts import clean_up, clone, find, reasons, scan, text, verdict
from worktidy.git.branch_roles import is_long_lived


@pytest.fixture
def local(repo):
    """A clone, of which `repo` is the origin."""
    return clone(repo, "local")


def item(repo, subject):
    return find(scan(repo), subject)


def start_line(repo, name):
    repo.git("switch", "-qc", name, "main")
    repo.commit({"VERSION": f"{name}\n"})
    repo.git("switch", "-q", "main")


def topic(repo, name, start, files=None):
    repo.git("switch", "-qc", name, start)
    tip = repo.commit(files or {f"{name}.txt": f"{name}\n"})
    repo.git("switch", "-q", "main")
    return tip


def merge_upstream(repo, local, branch, into="main", how="squash"):
    local.git("push", "-qu", "origin", branch)
    repo.git("switch", "-q", into)
    commit = repo.land(branch, how)
    repo.git("switch", "-q", "main")
    local.git("fetch", "-q")
    return commit


def test_which_names_are_long_lived():
    lasting = "develop dev stable production release/8.1 4.x v20.x 3.12 7-1-stable REL_16_STABLE stable/4.2.x"
    scratch = (
        "dev/anna dev-2 1234 2026-01-05 release/fix-typo 4.x-fix pr/12 fix/8.1 stable-sort wip backup/main"
    )
    assert [name for name in lasting.split() if not is_long_lived(name)] == []
    assert [name for name in scratch.split() if is_long_lived(name)] == []


@pytest.mark.parametrize(
    ("line", "how"), [("develop", "squash"), ("4.x", "squash"), ("release/8.1", "merge")]
)
def test_a_merge_into_a_long_lived_branch_says_where(repo, local, line, how):
    start_line(repo, line)
    local.git("fetch", "-q")
    tip = topic(local, "fix", f"origin/{line}")
    topic(local, "open", f"origin/{line}")
    commit = merge_upstream(repo, local, "fix", line, how)
    fix = item(local, "fix")
    assert fix["landed"] == {"target": f"origin/{line}", "commit": commit if how == "squash" else tip}
    assert fix["verdict"] == "safe"
    assert f"origin/{line}" in reasons(fix)["landed"]
    assert item(local, "open")["work"]
    assert clean_up(local, "--unowned").names("removed") == ["fix"]
    assert local.run("trash", "empty", "--yes", "--json").names("removed") == ["fix"]


def test_a_squash_into_develop_outlasts_a_squashed_release_and_its_merge_back(repo, local):
    repo.commit({"app.txt": text()})
    start_line(repo, "develop")
    local.git("fetch", "-q")
    topic(local, "fix", "origin/develop", {"app.txt": text(l5="fix")})
    commit = merge_upstream(repo, local, "fix", "develop")
    repo.git("switch", "-q", "develop")
    repo.commit({"app.txt": text(l5="later")})
    repo.git("switch", "-q", "main")
    repo.land("develop")
    repo.git("switch", "-q", "develop")
    repo.land("main", "merge")
    local.git("fetch", "-q")
    assert item(local, "fix")["landed"] == {"target": "origin/develop", "commit": commit}


@pytest.mark.parametrize("line", ["main", "develop"])
def test_a_pull_after_the_squash_leaves_a_branch_merged(repo, local, line):
    start_line(repo, "develop")
    local.git("fetch", "-q")
    topic(local, "fix", f"origin/{line}", {"a.txt": "a\n"})
    local.git("switch", "-q", "fix")
    commit = merge_upstream(repo, local, "fix", line)
    local.git("pull", "-q", "--no-rebase", "origin", line)
    local.git("switch", "-q", "main")

    assert item(local, "fix")["landed"] == {"target": f"origin/{line}", "commit": commit}
    assert clean_up(local, "--unowned").names("removed") == ["fix"]
    assert local.run("trash", "empty", "--yes", "--json").names("removed") == ["fix"]


@pytest.mark.parametrize(("source", "line"), [("main", "release/8.1"), ("develop", "main")])
def test_a_backport_is_not_merged_by_its_original(repo, local, source, line):
    repo.git("branch", "release/8.1")
    repo.git("switch", "-qC", source)
    original = repo.commit({"fix.txt": "fix\n"}, env=days_ago(1))
    local.git("fetch", "-q")
    local.git("switch", "-qc", "backport", f"origin/{line}")
    local.git("cherry-pick", "-x", original)
    local.git("switch", "-q", "main")
    assert [reason["code"] for reason in item(local, "backport")["work"]] == ["unmerged-commits"]

    commit = merge_upstream(repo, local, "backport", line)

    assert item(local, "backport")["landed"] == {"target": f"origin/{line}", "commit": commit}


def test_a_scratch_branch_never_counts(repo, local):
    start_line(repo, "try-all")
    topic(local, "fix", "main")
    merge_upstream(repo, local, "fix", "try-all")
    local.git("switch", "-qc", "stable")  # a lasting name, but no remote has it
    local.land("fix")
    assert item(local, "fix")["landed"] is None


def test_a_revert_on_a_long_lived_branch_overrules_its_older_copy(repo, local):
    start_line(repo, "develop")
    topic(local, "fix", "main")
    merge_upstream(repo, local, "fix", "develop")
    local.git("branch", "develop", "origin/develop")
    assert item(local, "fix")["landed"]
    repo.git("switch", "-q", "develop")
    repo.git("revert", "--no-edit", "HEAD")
    local.git("fetch", "-q")
    assert item(local, "fix")["landed"] is None


def test_a_branch_is_not_merged_into_its_own_remote_copy(local):
    topic(local, "release/9.0", "main")
    local.git("push", "-qu", "origin", "release/9.0")
    assert [reason["code"] for reason in item(local, "release/9.0")["work"]] == ["unmerged-commits"]
    assert local.run("remove", "--yes", "release/9.0").code == 3


@pytest.mark.parametrize("default", ["main", "gold"])
def test_a_squash_on_a_second_remote_with_no_head(tmp_path, default):
    upstream = Repo.create(tmp_path / "upstream", f"--initial-branch={default}")
    local = clone(clone(upstream, "fork"), "local")
    local.git("remote", "add", "upstream", upstream.path)
    local.worktree("topic")
    local.git("push", "-q", "upstream", "topic")
    commit = upstream.land("topic")
    local.git("-c", "remote.upstream.followRemoteHEAD=never", "fetch", "-q", "upstream")
    assert item(local, "topic")["landed"] == {"target": f"upstream/{default}", "commit": commit}


def squash_with_a_reviewers_fix(repo, local):
    topic(local, "fix", "main", {"app.txt": text(l5="mine")})
    local.git("push", "-qu", "origin", "fix")
    repo.git("switch", "-q", "fix")
    repo.commit({"app.txt": text(l5="better")})
    repo.git("switch", "-q", "main")
    commit = repo.land("fix")
    local.git("fetch", "-q")
    return commit


def test_a_reviewers_fix_on_the_upstream(repo, local):
    commit = squash_with_a_reviewers_fix(repo, local)
    fix = item(local, "fix")
    assert fix["landed"] == {"target": "origin/main", "commit": commit}
    assert "origin/fix" in reasons(fix)["part-of-merged"]
    local.git("switch", "-q", "fix")
    local.commit({"late.txt": "late\n"})
    assert item(local, "fix")["landed"] is None


def test_the_second_look_outlasts_the_upstream(repo, local, home):
    squash_with_a_reviewers_fix(repo, local)
    assert local.run("remove", "--yes", "fix").code == 0
    repo.git("branch", "-D", "fix")
    local.git("fetch", "-q", "--prune")
    local.git("gc", "-q", "--prune=now")
    shutil.rmtree(home / ".cache")
    assert local.run("trash", "empty", "--yes", "--json").names("removed") == ["fix"]


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_stack_is_merged_with_its_top_and_judged_so_in_the_trash(repo, is_lost):
    topic(repo, "lower", "main", {"app.txt": text(l5="draft")})
    topic(repo, "upper", "lower", {"app.txt": text(l5="final")})
    assert item(repo, "lower")["work"]
    commit = repo.land("upper")
    assert repo.run("remove", "--dry-run", "--json", "lower").json["kept"] == []
    assert item(repo, "lower")["landed"]["commit"] == commit
    assert clean_up(repo, "--unowned").names("removed") == ["lower", "upper"]
    if is_lost:
        repo.git("reset", "-q", "--hard", "HEAD~")
    emptied = repo.run("trash", "empty", "--yes", "--json")
    assert emptied.names("kept" if is_lost else "removed") == ["lower", "upper"]


def test_the_cache_does_not_remember_a_container_that_has_gone(repo):
    topic(repo, "lower", "main", {"app.txt": "draft\n"})
    topic(repo, "upper", "lower", {"app.txt": "final\n"})
    repo.land("upper")
    assert item(repo, "lower")["landed"]
    repo.git("branch", "-D", "upper")
    assert item(repo, "lower")["landed"] is None


def test_the_remarks_say_where_the_commits_are(repo, local):
    for name in ("private", "open", "ahead", "closed", "done", "here"):
        topic(local, name, "main")
    local.git("push", "-qu", "origin", "open", "ahead", "closed")
    merge_upstream(repo, local, "done")
    repo.git("branch", "-D", "closed", "done")
    local.git("pull", "-q", "--prune")
    local.land("here")
    local.git("switch", "-q", "ahead")
    local.commit({"more.txt": "more\n"})
    local.git("switch", "-q", "main")
    remarks = {"pushed", "not-pushed", "upstream-deleted", "merged-locally"}
    items = [each for each in scan(local) if each["kind"] == "branch"]
    assert {each["branch"]: remarks & reasons(each).keys() for each in items} == {
        "main": set(),
        "private": {"not-pushed"},
        "open": {"pushed"},
        "ahead": {"not-pushed"},
        "closed": {"upstream-deleted"},
        "done": {"upstream-deleted"},
        "here": {"merged-locally"},
    }


def test_a_single_branch_clone_does_not_call_an_upstream_deleted(repo):
    local = clone(repo, "local", "--single-branch")
    topic(local, "fix", "main")
    local.git("push", "-qu", "origin", "fix")
    assert not {"upstream-deleted", "not-pushed"} & reasons(item(local, "fix")).keys()


@pytest.mark.parametrize("how", ["tracking", "renamed", "fetched", "detached"])
def test_a_branch_that_was_checked_out_for_review_has_its_squash_named(repo, local, tmp_path, how):
    topic(repo, "theirs", "main")
    local.git("fetch", "-q", "origin", *(["theirs:pr-7"] if how == "fetched" else []))
    words = {
        "tracking": ["theirs"],
        "renamed": ["-b", "review", "origin/theirs"],
        "fetched": ["pr-7"],
        "detached": ["origin/theirs"],
    }
    review = Tree(tmp_path / "review")
    local.git("worktree", "add", "-q", review.path, *words[how])
    commit = repo.land("theirs")
    repo.git("branch", "-D", "theirs")
    local.git("fetch", "-q", "--prune")
    found = item(local, review)
    assert verdict(found) == ("safe", "landed")
    assert commit[:7] in reasons(found)["landed"]


@pytest.mark.parametrize(("squashed_days_ago", "expected"), [(0, "safe"), (1, "active")])
def test_a_local_branch_under_review_is_finished_by_a_later_squash(
    repo, tmp_path, squashed_days_ago, expected
):
    repo.git("switch", "-qc", "theirs", env=days_ago(2))
    repo.commit({"theirs.txt": "theirs\n"}, env=days_ago(2))
    repo.git("switch", "-q", "main")
    repo.git("worktree", "add", "-q", tmp_path / "review", "theirs", env=days_ago(0.5))
    repo.git("merge", "-q", "--squash", "theirs")
    repo.git("commit", "-qm", "Squash", env=days_ago(squashed_days_ago))
    assert item(repo, tmp_path / "review")["verdict"] == expected


def test_a_fresh_start_on_a_squashed_branch_is_not_finished(repo, tmp_path):
    topic(repo, "first", "main")
    repo.git("worktree", "add", "-q", "-b", "second", tmp_path / "second", "first")
    commit = repo.land("first")
    found = item(repo, tmp_path / "second")
    assert found["verdict"] == "active"
    assert commit[:7] in reasons(found)["part-of-merged"]


def test_a_fresh_detached_start_on_a_released_develop_is_not_finished(repo, local, tmp_path):
    start_line(repo, "develop")
    repo.land("develop")
    local.git("fetch", "-q")
    local.git("worktree", "add", "-q", "--detach", tmp_path / "fresh", "origin/develop")
    assert item(local, tmp_path / "fresh")["verdict"] == "active"


def test_many_release_lines_cost_no_more_git_processes_than_a_few(repo, caplog):
    repo.commit({"app.txt": text()})
    local = clone(repo, "local")
    topic(local, "open", "main", {"app.txt": text(l5="open")})
    topic(local, "fix", "main", {"app.txt": text(l9="fix")})

    def calls_with(numbers):
        for number in numbers:
            topic(repo, f"release/{number}.0", "main", {"app.txt": text(l5=f"release {number}")})
        if numbers[0] == 1:
            merge_upstream(repo, local, "fix", "release/2.0")
        local.git("fetch", "-q")
        return [calls() for _ in range(2)]

    def calls():
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "worktidy.git.runner"):
            items = scan(local)
        assert find(items, "fix")["landed"]["target"] == "origin/release/2.0"
        assert find(items, "open")["landed"] is None
        return [record.args[1].split()[0] for record in caplog.records if record.name.endswith("runner")]

    (few, _), (many, again) = calls_with(range(1, 4)), calls_with(range(4, 12))
    assert len(many) <= len(few)
    assert not {"rev-list", "diff-tree", "merge-tree"} & set(again)
