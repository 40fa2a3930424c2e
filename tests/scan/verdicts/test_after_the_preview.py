"""What arrives between the preview and the confirmation keeps the item. A plan never grows."""

import pytest

from support.verdicts import cases, finished
from worktidy.app.project import Project
from worktidy.core.selection import AllOwned, Selection

CHANGES = {}
change = cases(CHANGES)()


@change
def commit(repo, tree, sleeper):
    tree.commit({"late.py": "late\n"})


@change
def detached_commit_that_is_left_again(repo, tree, sleeper):
    tree.git("switch", "-q", "--detach")
    tree.commit({"late.py": "late\n"})
    tree.git("switch", "-q", tree.branch)


@change
def file_deep_inside(repo, tree, sleeper):
    tree.write("src/deep/late.py")


@change
def edit_in_place(repo, tree, sleeper):
    tree.write("src/deep/app.py", "edited again\n")


@change
def env_file_lost_from_the_main_checkout(repo, tree, sleeper):
    (repo.path / ".env").unlink()


@change
def process(repo, tree, sleeper):
    sleeper(tree.path / "src")


@change
def lock(repo, tree, sleeper):
    repo.git("worktree", "lock", tree.path)


@change
def inner_worktree(repo, tree, sleeper):
    repo.worktree("inner", at=tree.path / "node_modules/a/b/inner")


@change
def protection(repo, tree, sleeper):
    repo.write(".worktidy.toml", f"protect = ['{tree.branch}']\n")


def names(items):
    return sorted(f"{item.kind} {item.name}" for item in items if item.kind != "state")


@pytest.mark.parametrize("force", [False, True], ids=["safe", "forced"])
def test_a_change_keeps_that_item_alone(repo, sleeper, force):
    repo.commit({"src/deep/app.py": "app\n"})
    trees = {name: finished(repo, name) for name in CHANGES}
    finished(repo, "other")
    for checkout in (repo, trees["env_file_lost_from_the_main_checkout"]):
        checkout.write(".env")
    for tree in trees.values() if force else ():
        tree.write("src/deep/app.py", "edited\n")
    project = Project.open(repo.path)
    plan = project.plan(Selection(AllOwned(), force=force))
    assert plan.kept == ()
    for name, (make_change,) in CHANGES.items():
        make_change(repo, trees[name], sleeper)
    outcome = project.apply(plan, lambda _: "cleanup")
    assert names(outcome.removed) == ["branch other", "worktree other"]
    assert names(outcome.kept) == sorted(
        f"{kind} {name}" for kind in ("branch", "worktree") for name in trees
    )
    assert [tree.git("branch", "--show-current") for tree in trees.values()] == list(trees)


@pytest.mark.parametrize("what", ["moved", "checked out", "target rewound"])
def test_a_change_keeps_a_loose_branch(repo, what):
    tree = finished(repo)
    repo.git("worktree", "remove", tree.path)
    project = Project.open(repo.path)
    plan = project.plan(Selection(AllOwned()))
    assert names(plan.preview.removed) == ["branch done"]
    if what == "moved":
        repo.git("branch", "-f", "done", repo.git("commit-tree", "-p", "done", "-m", "Late", "done~^{tree}"))
    elif what == "checked out":
        repo.git("switch", "-q", "done")
    else:
        repo.git("reset", "-q", "--hard", "HEAD~")
    assert names(project.apply(plan, lambda _: "cleanup").kept) == ["branch done"]
    assert "done" in repo.branches()


def test_what_becomes_safe_after_the_preview_is_not_taken(repo):
    finished(repo)
    notes = finished(repo, "later").write("notes.md")
    project = Project.open(repo.path)
    plan = project.plan(Selection(AllOwned()))
    notes.unlink()
    finished(repo, "new")
    assert names(project.apply(plan, lambda _: "cleanup").removed) == ["branch done", "worktree done"]
