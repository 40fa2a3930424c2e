"""A push to a lasting remote branch, as for a deployment, is no merge."""

import shutil

import pytest

from support.repo import Tree
from support.tables import slow_but
from support.verdicts import clean_up, clone, find, reasons, scan

FORGE = {"GIT_COMMITTER_NAME": "Forge", "GIT_COMMITTER_EMAIL": "noreply@forge.invalid"}


def with_remotes(origin, *clone_options):
    """A clone of `origin`, which gets some lasting branches. It has a second remote, heroku."""
    for name in ("develop", "staging", "production"):
        origin.git("branch", name)
    heroku = clone(origin, "heroku.git", "--bare", "--single-branch")
    local = clone(origin, "local", *clone_options)
    local.git("remote", "add", "heroku", heroku.path)
    return local


@pytest.fixture
def local(repo):
    return with_remotes(repo)


def branch(repo, name, start="main"):
    """A branch with one commit, whose worktree and its reflog are gone."""
    tree = Tree(repo.path.parent / f"tree-{name}")
    repo.git("worktree", "add", "-q", "--no-track", "-b", name, tree.path, start)
    tree.commit({f"{name}.txt": f"{name}\n"})
    repo.git("worktree", "remove", tree.path)


def commit_on(server, name):
    commit = server.git("commit-tree", "-p", name, "-m", "Later", f"{name}^{{tree}}", env=FORGE)
    server.git("update-ref", f"refs/heads/{name}", commit)


def merge_on_forge(origin, local, name, how, env=None):
    local.git("push", "-q", "origin", name)
    origin.git("switch", "-q", "develop")
    origin.git("merge", "-q", how, "--no-commit", name)
    if how != "--ff-only":
        origin.git("commit", "-qm", f"Merge {name}", env=env)
    origin.git("switch", "-q", "main")
    origin.git("branch", "-D", name)
    local.git("fetch", "-q", "--prune", "origin")


def merged_into(repo, name):
    item = find(scan(repo), name)
    assert bool(item["work"]) != bool(item["landed"])
    return item["landed"] and item["landed"]["target"]


def test_a_deployed_branch_outlasts_a_cleanup_and_the_next_deployment(any_repo):
    local = with_remotes(any_repo)
    branch(local, "feat")
    tip = local.git("rev-parse", "feat")
    local.git("push", "-q", "heroku", "feat:main")

    feat = find(scan(local), "feat")
    assert feat["work"][-1]["message"] == "heroku/main has it by a push from here, which is no merge"
    assert reasons(feat)["pushed"] == "it is pushed to heroku/main"
    assert clean_up(local, "--unowned").names("removed") == []
    local.run("trash", "empty", "--yes")
    local.git("push", "-qf", "heroku", "main")
    local.git("reflog", "expire", "--expire=now", "--all")
    local.git("gc", "-q", "--prune=now")
    assert local.git("rev-parse", "feat") == tip


@pytest.mark.parametrize("name", ["production", "staging", "release/1"])
def test_a_push_to_origin_is_no_merge_under_a_later_fetch_either(any_repo, name):
    local = with_remotes(any_repo)
    branch(local, "feat")
    local.git("push", "-q", "origin", f"feat:refs/heads/{name}")
    assert merged_into(local, "feat") is None
    commit_on(any_repo, name)
    local.git("fetch", "-q")
    assert merged_into(local, "feat") is None


@pytest.mark.parametrize("what", ["forced", "descendant", "squash", "from a worktree", "only remote"])
def test_other_ways_to_push(local, what):
    branch(local, "feat")
    source, pusher = "feat", local
    if what == "forced":
        branch(local, "earlier")
        local.git("push", "-q", "heroku", "earlier:main")
    elif what == "descendant":
        branch(local, source := "later", "feat")
    elif what == "squash":
        source = local.git("commit-tree", "-p", "main", "-m", "Deploy", "feat^{tree}")
    elif what == "from a worktree":
        pusher = local.worktree("elsewhere", commit=False)
    else:
        local.git("remote", "remove", "origin")
    pusher.git("push", "-qf", "heroku", f"{source}:refs/heads/main")
    assert merged_into(local, "feat") is None


def test_a_forced_deployment_is_no_merge_once_gc_has_dropped_its_reflog_entry(local):
    local.git("fetch", "-q", "heroku")
    for name in ("earlier", "feat"):
        branch(local, name)
        local.git("push", "-qf", "heroku", f"{name}:main")
    local.git("reflog", "expire", "--expire=never", "--expire-unreachable=all", "refs/remotes/heroku/main")
    assert "push" not in local.git("reflog", "heroku/main")
    assert merged_into(local, "feat") is None


def test_nor_is_a_deployment_from_before_its_remote_was_added(local):
    branch(local, "feat")
    url = local.git("remote", "get-url", "heroku")
    local.git("remote", "remove", "heroku")
    local.git("push", "-q", url, "feat:main")
    local.git("remote", "add", "-f", "heroku", url)
    assert merged_into(local, "feat") is None


def test_a_deployed_detached_head_is_work(local, tmp_path):
    tree = Tree(tmp_path / "detached")
    local.git("worktree", "add", "-q", "--detach", tree.path)
    tree.commit({"try.txt": "try\n"}, "Try it")
    tree.git("push", "-q", "heroku", "HEAD:main")
    local.git("remote", "set-head", "heroku", "main")
    [work] = find(scan(local), tree)["work"]
    assert work["code"] == "detached-commits" and "Try it" in work["message"]


@pytest.mark.parametrize(
    "loss",
    slow_but(["expired", "one deleted", "turned off", "bare", "bare with a refspec"], "expired", "bare"),
)
def test_without_a_reflog_only_a_merge_by_someone_else_counts(any_repo, loss):
    local = with_remotes(any_repo, *["--bare"] * loss.startswith("bare"))
    if loss == "bare with a refspec":
        local.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    elif loss == "turned off":
        local.git("config", "core.logAllRefUpdates", "false")
    for name in ("feat", "squashed", "merged"):
        branch(local, name)
    local.git("push", "-q", "origin", "feat:production")
    merge_on_forge(any_repo, local, "squashed", "--squash", FORGE)
    merge_on_forge(any_repo, local, "merged", "--no-ff", FORGE)
    if loss == "expired":
        local.git("reflog", "expire", "--expire=all", "--all")
    elif loss == "one deleted":
        local.git("reflog", "expire", "--expire=all", "refs/remotes/origin/production")
    commit_on(any_repo, "production")

    assert local.run("status", "--fetch").err == ""

    items = scan(local)
    assert "no reflog tells a merge from a push" in find(items, "feat")["work"][-1]["message"]
    assert find(items, "squashed")["landed"]["target"] == "origin/develop"
    assert find(items, "merged")["work"] == []


def test_a_fresh_branch_from_a_release_line_holds_no_work_when_the_reflogs_are_gone(repo):
    branch(repo, "release/1")
    local = clone(repo, "local")
    shutil.rmtree(local.path / ".git/logs", ignore_errors=True)
    local.git("branch", "fresh", "origin/release/1")
    assert find(scan(local), "fresh")["work"] == []


@pytest.mark.parametrize("how", ["--squash", "--no-ff", "--ff-only"])
def test_a_merge_on_the_forge_counts_among_pushes(any_repo, how):
    local = with_remotes(any_repo)
    branch(local, "feat")
    local.git("push", "-q", "origin", "feat:staging")
    merge_on_forge(any_repo, local, "feat", how)
    branch(local, "hotfix", "origin/develop")
    local.git("push", "-q", "origin", "hotfix:develop")
    assert (merged_into(local, "feat"), merged_into(local, "hotfix")) == ("origin/develop", None)


def test_a_deployed_branch_is_merged_with_a_later_version_of_it(local):
    branch(local, "feat")
    local.git("push", "-q", "heroku", "feat:main")
    local.git("switch", "-qc", "reworked", "feat")
    local.commit({"feat.txt": "better\n"})
    local.git("switch", "-q", "main")
    local.land("reworked")
    assert merged_into(local, "feat") == "main"


def test_a_merge_on_the_forge_counts_when_its_branch_is_deployed_too(repo, local):
    branch(local, "feat")
    merge_on_forge(repo, local, "feat", "--squash")
    branch(local, "next-up", "origin/develop")
    local.git("push", "-q", "heroku", "next-up:refs/heads/develop")
    assert merged_into(local, "feat") and not merged_into(local, "next-up")


@pytest.mark.parametrize("has_upstream", [True, False])
def test_a_push_to_the_upstream_of_the_target_is_a_merge(repo, has_upstream):
    local = clone(clone(repo, "origin.git", "--bare"), "local")
    if not has_upstream:
        local.git("branch", "--unset-upstream")
    branch(local, "feat")
    local.git("push", "-q", "origin", "feat:main")
    assert merged_into(local, "feat") == "origin/main"


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_pushed_local_merge_counts_while_the_local_branch_has_it(local, is_dropped):
    branch(local, "feat")
    local.git("switch", "-q", "develop")
    local.land("feat")
    local.git("push", "-q", "origin", "develop")
    local.git("switch", "-q", "main")
    assert clean_up(local, "--unowned").names("removed") == ["feat"]
    if is_dropped:
        local.git("branch", "-f", "develop", "main")
    emptied = local.run("trash", "empty", "--yes", "--json")
    assert emptied.names("kept" if is_dropped else "removed") == ["feat"]
