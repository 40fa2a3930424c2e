"""Which branch work is merged into."""

import pytest

from support.repo import Repo
from support.verdicts import clean_up, clone, find, reasons, user_settings, verdict


def status(repo):
    return repo.run("status", "--json").json


@pytest.mark.parametrize("name", ["master", "trunk", "develop", "production"])
def test_a_feature_branch_in_the_main_checkout_is_not_the_target(tmp_path, name):
    repo = Repo.create(tmp_path / "shop", f"--initial-branch={name}")
    repo.worktree("landed", merged="squash")
    repo.git("switch", "-qc", "feature")
    repo.worktree("on-feature", merged="merge")
    found = status(repo)
    assert found["target"] == name
    assert verdict(find(found["items"], name)) == ("protected", "target-branch")
    assert find(found["items"], "landed")["landed"]["target"] == name
    assert find(found["items"], "on-feature")["landed"] is None


def test_the_remotes_default_branch_wins_over_a_usual_name(tmp_path):
    origin = Repo.create(tmp_path / "origin", "--initial-branch=stable")
    origin.git("branch", "feature")
    local = clone(origin, "local", "--branch=feature")
    local.git("branch", "main")
    assert status(local)["target"] == "stable"


def test_with_no_way_to_tell_nothing_has_landed(tmp_path):
    local = clone(Repo.create(tmp_path / "origin", "--initial-branch=stable"), "local")
    local.git("remote", "set-head", "origin", "--delete")
    local.git("switch", "-qc", "feature")
    local.worktree("topic", merged="merge")
    found = status(local)
    assert found["target"] is None
    assert "set target_branch" in reasons(find(found["items"], "stable"))["no-proof"]
    assert find(found["items"], "topic")["landed"] is None


@pytest.mark.parametrize("spelling", ["next", "refs/heads/next"])
def test_the_setting_names_the_target(repo, spelling):
    repo.git("branch", "next")
    repo.worktree("on-main", merged="merge")
    repo.git("switch", "-q", "next")
    repo.worktree("on-next", merged="squash")
    repo.git("switch", "-q", "main")
    repo.write(".worktidy.toml", f"target_branch = '{spelling}'\n")
    assert clean_up(repo, "--unowned").names("removed") == ["on-next", "on-next"]


@pytest.mark.parametrize("spelling", ["upstream/main", "refs/remotes/upstream/main"])
def test_the_setting_may_name_the_branch_of_a_second_remote(repo, spelling):
    local = clone(clone(repo, "fork"), "local")
    local.git("remote", "add", "upstream", repo.path)
    local.worktree("topic")
    local.git("push", "-q", "upstream", "topic")
    commit = repo.land("topic")
    local.git("fetch", "-q", "upstream")
    local.write(".worktidy.toml", f"target_branch = '{spelling}'\n")
    assert local.item("topic")["landed"] == {"target": "upstream/main", "commit": commit}


@pytest.mark.parametrize("source", ["repository", "user"])
def test_a_target_that_does_not_exist_is_a_problem_and_proves_nothing(repo, home, source):
    repo.worktree("topic", merged="merge")
    setting = "idle_days = 3\ntarget_branch = 'mian'\n"
    file = user_settings(home, setting) if source == "user" else repo.write(".worktidy.toml", setting)
    found = status(repo)
    [problem] = found["problems"]
    assert (problem["path"], problem["line"]) == (str(file), 2)
    assert "mian" in problem["message"]
    assert find(found["items"], "topic")["landed"] is None
    assert find(found["items"], "main")["verdict"] == "protected"


def test_a_task_may_land_on_a_branch_of_its_own(repo):
    repo.git("switch", "-qc", "epic")
    repo.worktree("task", "orc/TASK-001", merged="squash", at=repo.path / ".orc/worktrees/orc-TASK-001")
    repo.git("switch", "-q", "main")
    task = "id: TASK-001\nstatus: completed\nbranch: orc/TASK-001\ntarget_branch: epic\n"
    repo.write(".orc/tasks/TASK-001/task.yaml", task)
    items = repo.items()
    assert find(items, "orc/TASK-001")["landed"]["target"] == "epic"
    assert find(items, "epic")["verdict"] == "protected"


@pytest.mark.parametrize("local_target", ["behind", "diverged", "deleted"])
@pytest.mark.parametrize("remote", ["origin", "hub"])
def test_a_squash_only_on_the_remote_counts_once_it_is_fetched(repo, remote, local_target):
    local = clone(repo, "local", f"--origin={remote}")
    local.git("remote", "set-head", remote, "--delete")
    local.worktree("topic")
    local.git("push", "-q", remote, "topic")
    commit = repo.land("topic")
    if local_target == "diverged":
        local.commit({"mine.txt": "mine\n"})
    elif local_target == "deleted":
        local.git("switch", "-qc", "feature")
        local.git("branch", "-D", "main")
    assert local.item("topic")["landed"] is None
    local.git("fetch", "-q", remote)
    assert local.item("topic")["landed"] == {"target": f"{remote}/main", "commit": commit}


def test_a_revert_on_the_remote_overrules_an_older_local_target(repo):
    repo.worktree("topic", merged="squash")
    local = clone(repo, "local")
    local.git("branch", "topic", "origin/topic")
    repo.git("revert", "--no-edit", "HEAD")
    local.git("fetch", "-q")
    assert "not on origin/main" in reasons(local.item("topic"))["unmerged-commits"]
