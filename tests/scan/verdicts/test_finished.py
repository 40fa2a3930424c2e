"""Who owns an item, and when it counts as finished."""

import pytest

from support.repo import Tree, days_ago
from support.verdicts import backdate, clean_up, clone, find, finished, reasons, verdict


def orc_task(repo, number, status, **options):
    task = f"TASK-00{number}"
    repo.write(f".orc/tasks/{task}/task.yaml", f"id: {task}\nstatus: {status}\nbranch: orc/{task}\n")
    return repo.worktree(task, f"orc/{task}", at=repo.path / f".orc/worktrees/orc-{task}", **options)


def test_a_worktree_with_no_commit_is_not_merged(repo):
    ways_to_catch_up = ["status", "rebase main", "merge main", "reset --hard main", "pull . main"]
    trees = {way: repo.worktree(way.split()[0], phase=1, commit=False) for way in ways_to_catch_up}
    repo.commit({"other.py": "other\n"})
    for way, tree in trees.items():
        tree.git(*way.split())
    kept = clean_up(repo, "--force").json["kept"]
    for way, tree in trees.items():
        item = find(kept, tree)
        assert (item["verdict"], item["landed"], "no-commits" in reasons(item)) == ("active", None, True), way


def test_a_new_worktree_on_a_landed_branch_is_not_merged(repo):
    tree = repo.worktree("resumed", phase=1, merged="squash")
    repo.git("worktree", "remove", tree.path)
    repo.git("worktree", "add", tree.path, tree.branch)
    assert verdict(find(clean_up(repo).json["kept"], tree)) == ("active", "recently-touched")
    assert tree.branch in repo.branches()


@pytest.mark.parametrize("phase", [None, 1])
def test_a_worktree_on_a_branch_that_a_merge_commit_has_merged_is_merged(repo, phase):
    tree = repo.worktree("again", phase=phase, merged="merge", env=days_ago(1))
    repo.git("worktree", "remove", tree.path)
    repo.git("worktree", "add", tree.path, tree.branch)
    item = repo.item(tree)
    assert item["landed"] and "no-commits" not in reasons(item)
    assert item["verdict"] == ("active" if phase else "safe")  # an agent may have just come back to it


def test_so_is_one_on_a_colleagues_branch_but_not_one_that_starts_from_the_target(repo):
    repo.worktree("theirs", merged="merge")
    local = clone(repo, "local")
    review, fresh = (Tree(repo.path.parent / name) for name in ("review", "fresh"))
    local.git("worktree", "add", review.path, "theirs")
    local.git("worktree", "add", "-b", "fresh", fresh.path, "origin/main")
    repo.commit({"news.txt": "news\n"})
    local.commit({"mine.txt": "mine\n"})
    for tree in (local, fresh):
        tree.git("pull", "-q", "--no-rebase")
    items = local.items()
    assert verdict(find(items, review)) == ("safe", "landed")
    assert "no-commits" in reasons(find(items, fresh))
    assert clean_up(local, "--unowned").names("removed") == ["review", "theirs"]


def test_a_new_branch_does_not_inherit_the_landing_of_the_one_before(any_repo):
    reused = any_repo.worktree("reused", merged="squash")
    reused.git("switch", "-qc", "next-task")
    stacked = Tree(reused.path.with_name("stacked"))
    any_repo.git("worktree", "add", "-q", stacked.path, "-b", "stacked", "reused")
    assert clean_up(any_repo, "--unowned").names("removed") == ["reused"]
    assert reused.path.exists()
    assert stacked.path.exists()


def test_a_branch_made_of_a_detached_commit_has_landed_with_it(repo):
    tree = repo.worktree("agent", commit=False)
    tree.git("switch", "-q", "--detach")
    tree.commit({"idea.py": "idea\n"})
    tree.git("switch", "-qc", "idea")
    repo.land("idea")
    items = repo.items()
    assert verdict(find(items, tree)) == verdict(find(items, "idea")) == ("safe", "landed")


def test_a_fresh_worktree_without_a_reflog_is_not_idle(repo):
    repo.git("config", "core.logAllRefUpdates", "false")
    tree = repo.worktree("fresh", commit=False)
    assert clean_up(repo, "--unowned").json["removed"] == []
    backdate(tree.path / ".git", 9)
    assert "idle" in reasons(find(clean_up(repo, "--unowned").json["removed"], tree))


def test_a_silent_owners_item_is_finished_once_landed_or_idle_and_gc_touches_nothing(repo):
    landed = repo.worktree("landed", phase=1, merged="squash")
    idle = repo.worktree("idle", phase=1, env=days_ago(4))
    recent = repo.worktree("recent", phase=1, env=days_ago(2))
    repo.git("gc", "-q")
    items = repo.items()
    assert verdict(find(items, landed)) == ("safe", "landed")
    assert verdict(find(items, idle)) == ("safe", "idle")
    assert verdict(find(items, "idle")) == ("has-work", "unmerged-commits")
    assert verdict(find(items, recent)) == ("active", "recently-touched")


def test_an_agent_that_gives_no_sign_of_life_needs_quiet_minutes(repo, home):
    recent, quiet = (
        repo.worktree(
            name, f"codex/{name}", at=home / f".codex/worktrees/{name}/shop", merged="merge", env=env
        )
        for name, env in (("aaaa", None), ("bbbb", days_ago(0.02)))
    )
    run = clean_up(repo)
    assert "may-be-running" in reasons(find(run.json["kept"], recent))
    assert find(run.json["removed"], quiet)["owner"] == {"harness": "codex", "unit": "bbbb"}


def test_an_unfinished_task_stays_however_merged_and_idle(repo):
    tree = orc_task(repo, 1, "paused", merged="merge", env=days_ago(20))
    item = find(clean_up(repo, "--force").json["kept"], tree)
    assert (item["verdict"], list(reasons(item))) == ("active", ["unfinished", "idle"])


def test_a_failed_task_goes_only_on_request(repo):
    tree = orc_task(repo, 1, "failed", commit=False)
    assert find(clean_up(repo).json["kept"], tree)["next_command"] == "worktidy cleanup --failed"
    assert find(clean_up(repo, "--failed").json["removed"], tree)


def test_an_item_with_two_owners_waits_for_both(repo):
    tree = orc_task(repo, 1, "running", merged="merge", phase=1)
    repo.complete(1)
    assert verdict(find(clean_up(repo, "1", "--force").json["kept"], tree)) == ("active", "unfinished")


def test_a_damaged_record_finishes_nothing(repo):
    tree = orc_task(repo, 1, "[broken", merged="merge", env=days_ago(20))
    run = clean_up(repo, "--force")
    assert find(run.json["kept"], tree)["verdict"] == "active"
    assert run.json["problems"][0]["path"].endswith("task.yaml")


def test_a_look_alike_is_unowned_and_goes_only_on_request(repo):
    finished(repo)
    alike = repo.worktree("shop-p1-02", "phase/1/plan-02", merged="merge")
    assert repo.item(alike)["owner"] is None
    clean_up(repo, "1", "--force")
    clean_up(repo, "--force")
    assert alike.path.exists()
    assert clean_up(repo, "--unowned").names("removed") == ["phase/1/plan-02", "shop-p1-02"]


@pytest.mark.parametrize(
    ("flags", "going", "code"),
    [
        ((), {"safe"}, 0),
        (("--force",), {"safe", "has-work"}, 0),
        (("1",), {"safe", "active"}, 3),
        (("1", "--force"), {"safe", "has-work", "active", "active-with-work"}, 3),
    ],
)
def test_what_each_way_of_asking_takes(repo, flags, going, code):
    trees = {name: repo.worktree(name, phase=1, merged="merge") for name in ("safe", "has-work", "in-use")}
    trees |= {name: repo.worktree(name, phase=1, commit=False) for name in ("active", "active-with-work")}
    trees["protected"] = repo.worktree("protected", "develop", phase=1, commit=False)
    repo.git("worktree", "lock", trees["in-use"].path)
    for name in ("has-work", "active-with-work"):
        trees[name].write("notes.md")
    assert clean_up(repo, *flags).code == code
    assert {name for name, tree in trees.items() if not tree.path.exists()} == going
    assert set(repo.branches()) == {
        "main",
        *(tree.branch for name, tree in trees.items() if name not in going),
    }


def test_an_id_stays_the_same_when_the_item_changes(repo):
    tree = repo.worktree("topic")
    before = {item["id"] for item in repo.items()}
    tree.commit({"more.py": "more\n"})
    repo.register(1, tree.path, "topic")
    assert {item["id"] for item in repo.items()} == before
    assert len(before) == 4
