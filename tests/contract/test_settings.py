"""Each setting in each of its sources: the user's config.toml, the editor, and .worktidy.toml."""

import os

import pytest
from lsprotocol import types

from contract import sample, shapes
from contract.shapes import codes, find, printed
from lsp.client import until
from support.files import settled
from support.repo import days_ago

AS_TOML = """
target_branch = "release"
idle_days = 30
protect = ["hotfix/*"]
litter = ["*.scratch"]
rebuildable = ["generated"]
"""
IN_THE_EDITOR = {
    "targetBranch": "release",
    "idle_days": 30,
    "protect": ["hotfix/*"],
    "litter": ["*.scratch"],
    "rebuildable": ["generated"],
    "trashDays": None,
    "pythonPath": "the client's own",
    "trace": {"server": "off"},
}
UNSET = {
    "target": "main",
    "idle": "safe",
    "protect": "active",
    "litter": "has-work",
    "rebuildable": "has-work",
}
SET = {"target": "release", "idle": "active", "protect": "protected", "litter": "safe", "rebuildable": "safe"}


@pytest.fixture
def sensitive(repo):
    """One item for each setting, whose verdict it changes."""
    repo.git("branch", "idle", env=days_ago(10))
    repo.commit({".gitignore": "generated/\n"})
    repo.git("branch", "hotfix/vat")
    repo.worktree("littered", phase=1, merged="merge").write("a.scratch", "scratch\n")
    repo.worktree("built", phase=1, merged="merge").write("generated/table.dat", "rows\n")
    repo.complete(1)
    repo.git("branch", "release")
    return repo


def effects(status):
    assert status["problems"] == []
    items = {
        "idle": "branch idle",
        "protect": "branch hotfix/vat",
        "litter": "worktree littered",
        "rebuildable": "worktree built",
    }
    return {"target": status["target"]} | {k: find(status["items"], v)["verdict"] for k, v in items.items()}


def status(repo):
    return printed(repo.run("status", "--json"), shapes.STATUS)


def states(listing, operation):
    return {i["state"] for each in listing["operations"] if each["id"] == operation for i in each["items"]}


def test_the_users_file(sensitive):
    assert effects(status(sensitive)) == UNSET
    sample.user_settings(AS_TOML)
    assert effects(status(sensitive)) == SET


def test_the_repositorys_file(sensitive):
    sensitive.write(".worktidy.toml", AS_TOML.partition("rebuildable")[0])
    found = effects(status(sensitive))
    # Its `litter` must be read without complaint. How far a stranger's file is believed is no promise.
    assert (found["target"], found["idle"], found["protect"]) == ("release", "active", "protected")


async def test_the_editor(sensitive, editor):
    user = await editor(sensitive, settings=IN_THE_EDITOR)
    assert effects(await user.run("status")) == SET
    user.configure()

    async def are_unset():
        return effects(await user.run("status")) == UNSET

    await until(are_unset)


async def test_a_later_source_overrides_a_value_and_adds_to_a_list(repo, editor):
    for source in ("user", "editor", "repository"):
        repo.git("branch", source)
        repo.git("branch", f"kept-by-{source}")
    sample.user_settings('target_branch = "user"\nprotect = ["kept-by-user"]\n')
    settings = {"target_branch": "editor", "protect": ["kept-by-editor"]}
    user = await editor(repo, capabilities=types.ClientCapabilities(), options={"settings": settings})
    assert (await user.run("status"))["target"] == "editor"

    repo.write(".worktidy.toml", 'target_branch = "repository"\nprotect = ["kept-by-repository"]\n')
    found = await user.run("status")
    protected = {item["branch"] for item in found["items"] if "protected-by-setting" in codes(item)}
    assert (found["target"], protected) == (
        "repository",
        {"kept-by-user", "kept-by-editor", "kept-by-repository"},
    )


@pytest.mark.parametrize(
    "line",
    ["trash_days = 0", "auto_cleanup = true", 'rebuildable = ["*"]', "protekt = []", 'idle_days = "3"'],
)
def test_what_a_repository_cannot_set_stops_every_removal(repo, line):
    tree = sample.unowned(repo)
    file = settled(repo.write(".worktidy.toml", f"# Ours\n{line}\n"))
    found = status(repo)
    assert [(problem["path"], problem["line"]) for problem in found["problems"]] == [(str(file), 2)]
    item = find(found["items"], "worktree spike")
    assert (item["verdict"], "unreadable" in codes(item)) == ("protected", True)
    assert repo.run("remove", "--force", tree.path).code != 0
    assert tree.path.exists()


async def test_trash_days_in_the_terminal(repo):
    sample.unowned(repo)
    sample.user_settings("trash_days = 0\n")
    printed(repo.run("cleanup", "--unowned", "--yes", "--json"), shapes.REMOVAL, operation="1")
    await until(lambda: states(repo.run("trash", "list", "--json").json, "1") == {"deleted"})


@pytest.mark.parametrize("source", ["user", "editor"])
async def test_trash_days_and_auto_cleanup_in_the_server(repo, editor, source):
    repo.git("branch", "old")
    printed(repo.run("remove", "old", "--yes", "--json"), shapes.REMOVAL, operation="1")
    cart = sample.running_phase(repo)
    if source == "user":
        sample.user_settings("trash_days = 0\nauto_cleanup = true\n")
    user = await editor(repo, settings={"trashDays": 0, "autoCleanup": True} if source == "editor" else None)

    async def has_expired():
        return states(await user.run("trash.list"), "1") == {"deleted"}

    await until(has_expired)
    repo.land(cart.branch)
    user.report_change(repo.complete(4))
    await until(lambda: user.offers)
    assert (await user.run("trash.list"))["operations"][0]["automatic"]
    assert not cart.path.exists()


def test_the_time_limit_of_a_git_call(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").write_text("#!/bin/sh\nexec sleep 600\n")
    (tmp_path / "bin/git").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}", "WORKTIDY_GIT_TIMEOUT": "0.1"}
    assert "0.1" in printed(repo.run("status", "--json", env=env), shapes.ERROR, 1)["error"]["message"]
