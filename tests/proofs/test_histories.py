"""Whether a branch has landed, for each way that it can have, or can seem to have."""

import pytest

from support.repo import days_ago
from support.verdicts import cases, find, reasons, scan, text

pytestmark = pytest.mark.slow

LANDED, NOT_LANDED = {}, {}
landed, not_landed = cases(LANDED)(), cases(NOT_LANDED)()


def begin(repo):
    repo.commit({"app.txt": text(), "old.txt": "old\n", "logo.bin": b"\0one"})
    return repo.worktree("topic", commit=False)


def two_commits(topic):
    topic.commit({"app.txt": text(l5="draft")})
    return topic.commit({"app.txt": text(l5="topic"), "new.txt": "new\n"})


def revert(repo, commit, *options):
    repo.git("revert", "--no-edit", *options, commit)


# Each of these returns the commit that the proof must name.


@landed
def merge_commit(repo, topic):
    tip = two_commits(topic)
    repo.land("topic", "merge")
    return tip


@landed
def fast_forward(repo, topic):
    tip = two_commits(topic)
    repo.git("merge", "-q", "topic")
    return tip


@landed
def merge_commit_then_revert(repo, topic):
    """The commits themselves stay in the target's history."""
    tip = merge_commit(repo, topic)
    revert(repo, "HEAD", "-m1")
    return tip


@landed
def rebase(repo, topic):
    two_commits(topic)
    repo.commit({"other.txt": "other\n"})
    repo.git("cherry-pick", "main..topic")
    return repo.git("rev-parse", "HEAD")


@landed
def squash(repo, topic):
    two_commits(topic)
    return repo.land("topic")


@landed
def squash_after_nearby_edits(repo, topic):
    repo.commit({"app.txt": text(l7="main")})
    return squash(repo, topic)


@landed
def squash_under_later_edits_of_the_same_lines(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"app.txt": text(l5="later")})
    return commit


@landed
def squash_between_nearby_and_later_edits(repo, topic):
    commit = squash_after_nearby_edits(repo, topic)
    for number in range(8):
        repo.commit({"app.txt": text(l5=f"later {number}", l7="main")})
    return commit


@landed
def rebase_under_later_edits(repo, topic):
    commit = rebase(repo, topic)
    repo.commit({"app.txt": text(l5="later"), "new.txt": "later\n"})
    return commit


@landed
def squash_a_thousand_commits_ago(repo, topic):
    commit = squash(repo, topic)
    script = ""
    for number in range(1000):
        content = text(l5=f"later {number}")
        script += "commit refs/heads/main\ncommitter T <t@example.invalid> 1900000000 +0000\ndata 0\n"
        script += f"from {commit}\n" * (number == 0)
        script += f"M 644 inline {'other' if number % 10 else 'app'}.txt\ndata {len(content)}\n{content}\n"
    repo.git("fast-import", "--quiet", input=script)
    return commit


@landed
def squash_then_the_file_is_renamed_and_edited(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"app.txt": None, "src/app.txt": text(l5="topic")})
    repo.commit({"src/app.txt": text(l5="later")})
    return commit


@landed
def squash_then_its_new_file_is_moved(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"new.txt": None, "src/new.txt": "new\n"})
    return commit


@landed
def squash_then_its_new_file_is_moved_under_later_edits(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"app.txt": text(l5="later")})
    repo.commit({"app.txt": text(l5="topic")})
    repo.commit({"new.txt": None, "src/new.txt": "new\n"})
    repo.commit({"app.txt": text(l5="last"), "src/new.txt": None, "lib/new.txt": "new\n"})
    return commit


@landed
def squash_then_its_new_file_is_deleted(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"new.txt": None})
    return commit


@landed
def squash_then_its_new_file_is_deleted_with_a_later_edit(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"new.txt": None, "app.txt": text(l5="later")})
    return commit


@landed
def squash_of_new_files_then_one_is_deleted(repo, topic):
    topic.commit({"new.txt": "new\n", "docs/plans/plan.md": "plan\n", "docs/guide.md": "guide\n"})
    commit = repo.land("topic")
    repo.commit({"docs/plans/plan.md": None})
    return commit


@landed
def squash_then_a_move_then_its_new_file_is_deleted(repo, topic):
    commit = squash_then_its_new_file_is_moved(repo, topic)
    repo.commit({"src/new.txt": None})
    return commit


@landed
def squash_then_its_new_file_is_replaced(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"new.txt": None, "better.txt": "something else\n"})
    return commit


@landed
def squash_then_the_file_is_deleted(repo, topic):
    commit = squash(repo, topic)
    repo.commit({"app.txt": None})
    return commit


@landed
def squash_of_a_deletion_a_rename_a_mode_and_a_binary(repo, topic):
    (topic.path / "README.md").chmod(0o755)
    topic.commit(
        {"old.txt": None, "app.txt": None, "é\n.txt": text(), "logo.bin": b"\0two", "README.md": "shop\n"}
    )
    commit = repo.land("topic")
    repo.commit({"logo.bin": b"\0three"})
    return commit


@landed
def squash_of_a_branch_that_merged_the_target(repo, topic):
    topic.commit({"app.txt": text(l5="topic")})
    repo.commit({"app.txt": text(l15="main")})
    topic.git("merge", "-q", "main")
    topic.commit({"new.txt": "new\n"})
    commit = repo.land("topic")
    repo.commit({"app.txt": text(l5="later", l15="later")})
    return commit


@landed
def squash_of_a_branch_that_dropped_a_file_on_the_way(repo, topic):
    topic.commit({"debug.txt": "debug\n", "new.txt": "new\n"})
    topic.commit({"debug.txt": None})
    return repo.land("topic")


@landed
def squash_reverted_and_applied_again(repo, topic):
    commit = squash(repo, topic)
    revert(repo, "HEAD")
    revert(repo, "HEAD")
    return commit


@landed
def squash_onto_a_side_line_that_was_edited_and_merged(repo, topic):
    repo.git("switch", "-qc", "staging")
    commit = squash_under_later_edits_of_the_same_lines(repo, topic)
    repo.git("switch", "-q", "main")
    repo.land("staging", "merge")
    return commit


@landed
def squash_of_a_file_that_has_a_merge_driver(repo, topic):
    repo.commit({".gitattributes": "app.txt merge=mine\n"})
    commit = squash_after_nearby_edits(repo, topic)
    repo.git("config", "merge.mine.driver", "true")
    return commit


@landed
def squash_then_the_branch_pulls_the_target_twice(repo, topic):
    commit = squash_of_a_branch_that_merged_the_target(repo, topic)
    topic.git("merge", "-q", "-X", "theirs", "main")
    repo.commit({"other.txt": "other\n"})
    topic.git("merge", "-q", "main")
    return commit


@not_landed
def branch_pulls_the_target_and_drops_its_own_change(repo, topic):
    topic.commit({"app.txt": text(l5="topic")})
    repo.commit({"app.txt": text(l5="main")})
    topic.git("merge", "-q", "-X", "theirs", "main")


@not_landed
def squash_then_a_pull_then_revert(repo, topic):
    commit = squash(repo, topic)
    topic.git("merge", "-q", "main")
    revert(repo, commit)


@not_landed
def squash_then_a_pull_with_extra_content(repo, topic):
    squash(repo, topic)
    topic.git("merge", "--no-commit", "main")
    topic.commit({"extra.txt": "extra\n"})


@not_landed
def never_merged(repo, topic):
    two_commits(topic)


@not_landed
def conflict(repo, topic):
    two_commits(topic)
    for number in range(6):
        repo.commit({"app.txt": text(l5=f"main {number}"), "new.txt": "new\n"})


@not_landed
def squash_then_more_commits(repo, topic):
    squash(repo, topic)
    topic.commit({"app.txt": text(l5="topic", l15="more")})


@not_landed
def squash_then_revert(repo, topic):
    revert(repo, squash(repo, topic))


@not_landed
def squash_then_revert_under_later_edits(repo, topic):
    squash_then_revert(repo, topic)
    repo.commit({"app.txt": text(l5="later")})


@not_landed
def squash_then_revert_of_lines_that_look_like_a_patch_header(repo, topic):
    topic.commit({"app.txt": text(l5="line 5\n-- an SQL comment\ntopic")})
    commit = repo.land("topic")
    repo.commit({"app.txt": text(l5="line 5\n-- an SQL comment\ntopic", l15="main")})
    revert(repo, commit)
    repo.commit({"app.txt": text(l5="later", l6="later", l15="main")})


@not_landed
def squash_then_partial_revert(repo, topic):
    squash(repo, topic)
    repo.commit({"app.txt": text()})


@not_landed
def squash_then_a_move_then_a_partial_revert(repo, topic):
    squash_then_its_new_file_is_moved(repo, topic)
    repo.commit({"app.txt": text()})


@not_landed
def squash_then_its_only_file_is_deleted(repo, topic):
    topic.commit({"new.txt": "new\n"})
    repo.land("topic")
    repo.commit({"new.txt": None, "better.txt": "something else\n"})


@not_landed
def squash_then_its_new_file_is_deleted_and_one_of_two_edits_undone(repo, topic):
    topic.commit({"app.txt": text(l5="topic", l15="topic"), "new.txt": "new\n"})
    repo.land("topic")
    repo.commit({"app.txt": text(l5="topic", l15="later")})
    repo.commit({"app.txt": text(l5="topic"), "new.txt": None})


@not_landed
def squash_then_an_edit_then_a_revert_by_hand(repo, topic):
    squash_under_later_edits_of_the_same_lines(repo, topic)
    repo.commit({"app.txt": text(), "new.txt": None})


@not_landed
def squash_of_a_binary_and_a_new_file_then_revert(repo, topic):
    topic.commit({"logo.bin": b"\0two", "new.txt": "new\n"})
    revert(repo, repo.land("topic"))


@not_landed
def rebase_then_the_commit_with_its_new_file_is_reverted(repo, topic):
    for files in ({"app.txt": text(l5="topic")}, {"new.txt": "new\n"}):
        repo.git("cherry-pick", "-x", topic.commit(files))
    revert(repo, "HEAD")


@not_landed
def squash_then_revert_then_another_file_of_that_name(repo, topic):
    topic.commit({"new.txt": "new\n"})
    revert(repo, repo.land("topic"))
    repo.commit({"new.txt": "another way\n"})


@not_landed
def squash_then_revert_then_another_way_in_the_same_files(repo, topic):
    revert(repo, squash(repo, topic))
    repo.commit({"app.txt": text(l5="another way"), "new.txt": "another way\n"})


@not_landed
def squash_then_revert_then_another_way_with_a_similar_file(repo, topic):
    revert(repo, squash(repo, topic))
    repo.commit({"app.txt": text(l5="another way"), "similar.txt": "new\n"})


@not_landed
def squash_then_a_move_then_revert_then_another_way_with_a_similar_file(repo, topic):
    squash_then_its_new_file_is_moved(repo, topic)
    repo.commit({"app.txt": text(), "src/new.txt": None})
    repo.commit({"app.txt": text(l5="another way"), "similar.txt": "new\n"})


@not_landed
def target_deleted_its_own_file_of_that_name(repo, topic):
    two_commits(topic)
    repo.commit({"app.txt": text(l5="topic"), "new.txt": "other\n"})
    repo.commit({"new.txt": None})


@not_landed
def squash_of_a_rename_then_revert(repo, topic):
    topic.commit({"old.txt": None, "new.txt": "old\n"})
    revert(repo, repo.land("topic"))


@not_landed
def target_moved_its_own_file_of_that_name(repo, topic):
    two_commits(topic)
    repo.commit({"app.txt": text(l5="topic"), "new.txt": "other\n"})
    repo.commit({"new.txt": None, "src/new.txt": "other\n"})


@not_landed
def partly_picked(repo, topic):
    repo.git("cherry-pick", "-x", topic.commit({"one.txt": "one\n"}))
    topic.commit({"two.txt": "two\n"})


@not_landed
def differs_only_in_indentation(repo, topic):
    topic.commit({"app.txt": text(l5="    return")})
    repo.commit({"app.txt": text(l5="        return")})


@not_landed
def differs_only_in_line_endings(repo, topic):
    repo.git("config", "merge.renormalize", "true")
    topic.commit({"app.txt": text(l5="topic\r")})
    repo.commit({"app.txt": text(l5="topic"), ".gitattributes": "* text\n"})


@not_landed
def differs_only_in_mode(repo, topic):
    squash(repo, topic)
    (topic.path / "new.txt").chmod(0o755)
    topic.git("commit", "-qam", "Make it a program")


@not_landed
def same_edit_at_another_place_with_equal_context(repo, topic):
    block = "a\nb\nc\n{}\nd\ne\nf\n"
    repo.commit({"twice.txt": (block + text() + block).format("old", "old")})
    topic.git("merge", "-q", "main")
    topic.commit({"twice.txt": (block + text() + block).format("new", "old")})
    repo.commit({"twice.txt": (block + text() + block).format("old", "new")})


@not_landed
def extra_content_inside_a_merge_commit(repo, topic):
    picked = topic.commit({"new.txt": "new\n"})
    repo.commit({"other.txt": "other\n"})
    topic.git("merge", "--no-commit", "main")
    topic.commit({"extra.txt": "extra\n"})
    repo.git("cherry-pick", picked)


@not_landed
def adds_a_file_then_removes_it(repo, topic):
    topic.commit({"idea.txt": "idea\n"})
    topic.commit({"idea.txt": None})


@not_landed
def only_an_empty_commit(repo, topic):
    topic.git("commit", "-q", "--allow-empty", "-m", "A long explanation")


@not_landed
def squash_then_the_branch_deletes_a_file_it_had_added(repo, topic):
    squash(repo, topic)
    topic.commit({"new.txt": None})


@not_landed
def squash_then_the_branch_takes_back_a_line(repo, topic):
    topic.commit({"app.txt": text(l5="topic", l15="topic")})
    repo.land("topic")
    topic.commit({"app.txt": text(l5="topic")})


@not_landed
def rebase_then_the_branch_deletes_a_file_it_had_added(repo, topic):
    for name in ("one.txt", "two.txt"):
        repo.git("cherry-pick", "-x", topic.commit({name: "text\n"}))
    topic.commit({"two.txt": None})


@not_landed
def binary_conflict(repo, topic):
    topic.commit({"logo.bin": b"\0topic"})
    repo.commit({"logo.bin": b"\0main"})


@not_landed
def branch_deletes_what_the_target_edited(repo, topic):
    topic.commit({"old.txt": None})
    repo.commit({"old.txt": "edited\n"})


@not_landed
def branch_edits_what_the_target_deleted(repo, topic):
    topic.commit({"old.txt": "edited\n"})
    repo.commit({"old.txt": None})


def conflict_under_a_driver(repo, topic):
    repo.git("config", "merge.ours.driver", "true")
    topic.commit({"app.txt": text(l5=None)})
    repo.commit({"app.txt": text(l5="main")})


@not_landed
def driver_from_gitattributes(repo, topic):
    conflict_under_a_driver(repo, topic)
    repo.commit({".gitattributes": "app.txt merge=ours\n"})


@not_landed
def driver_from_info_attributes(repo, topic):
    conflict_under_a_driver(repo, topic)
    repo.write(".git/info/attributes", "app.txt merge=ours\n")


@not_landed
def driver_as_the_default(repo, topic):
    conflict_under_a_driver(repo, topic)
    repo.git("config", "merge.default", "ours")


@not_landed
def union_driver_from_gitattributes(repo, topic):
    conflict_under_a_driver(repo, topic)
    repo.commit({".gitattributes": "app.txt merge=union\n"})


@not_landed
def union_driver_from_info_attributes(repo, topic):
    conflict_under_a_driver(repo, topic)
    repo.write(".git/info/attributes", "app.txt merge=union\n")


@not_landed
def unrelated_history(repo, topic):
    topic.git("reset", "-q", "--hard", topic.git("commit-tree", "-m", "Anew", "HEAD^{tree}"))
    topic.commit({"new.txt": "new\n"})


def assert_landed(repo, name):
    commit = LANDED[name][0](repo, begin(repo))
    item = find(scan(repo), "topic")
    assert (item["verdict"], item["landed"]) == ("safe", {"target": "main", "commit": commit})
    assert commit[:7] in reasons(item)["landed"]


def assert_not_landed(repo, name):
    NOT_LANDED[name][0](repo, begin(repo))
    item = find(scan(repo), "topic")
    assert item["landed"] is None
    assert [reason["code"] for reason in item["work"]] == ["unmerged-commits"]
    assert repo.git("rev-parse", "topic")[:7] in item["work"][0]["message"]


@pytest.mark.parametrize("name", LANDED)
def test_landed(repo, name):
    assert_landed(repo, name)


@pytest.mark.parametrize("name", NOT_LANDED)
def test_not_landed(repo, name):
    assert_not_landed(repo, name)


def test_landed_in_every_storage_format(any_repo):
    assert_landed(any_repo, "squash_between_nearby_and_later_edits")


def test_not_landed_in_every_storage_format(any_repo):
    assert_not_landed(any_repo, "squash_then_the_branch_takes_back_a_line")


def test_the_users_diff_and_log_config_changes_no_proof(repo):
    for setting in ("color.ui=always", "diff.noprefix=true", "diff.external=false", "log.showSignature=true"):
        repo.git("config", *setting.split("="))
    assert_landed(repo, "squash_between_nearby_and_later_edits")


def test_an_unrelated_history_does_not_spoil_the_other_proofs(repo):
    commit = squash(repo, begin(repo))
    repo.git("branch", "pages", repo.git("commit-tree", "-m", "Pages", "main~^{tree}"), env=days_ago(9))
    items = repo.items()
    assert find(items, "topic")["landed"]["commit"] == commit
    assert find(items, "pages")["verdict"] == "has-work"
