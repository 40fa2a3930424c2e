"""An incremental refresh notices each change, and agrees with a full scan."""

import shutil
import time

import pytest

from support.verdicts import cases, exclude, finished
from worktidy.app.project import Project

pytestmark = pytest.mark.slow

CHANGES = {}
change = cases(CHANGES)()


def summary(inventory):
    return {
        item.id: (
            item.name,
            item.verdict,
            item.owner,
            item.work,
            item.merged,
            [r.code for r in item.reasons],
        )
        for item in inventory.items
    }


def settled(project):
    """A file that has only just changed is read again, until the clock has moved on."""
    deadline = time.monotonic() + 180
    while True:
        inventory = project.refresh()
        if not project.has_changed():
            return summary(inventory)
        assert time.monotonic() < deadline


@change
def commit(repo, done, busy):
    done.commit({"src/more.py": "more\n"})


@change
def staged_edit(repo, done, busy):
    done.git("add", done.write("src/app.py", "edited\n"))


@change
def new_file(repo, done, busy):
    done.write("notes.md")


@change
def work_deleted(repo, done, busy):
    (busy.path / "src/try.py").unlink()


@change
def work_excluded(repo, done, busy):
    exclude(repo, "try.py")


@change
def env_file_edited(repo, done, busy):
    done.write(".env", "KEY=mine\n")


@change
def main_checkouts_env_file_edited(repo, done, busy):
    repo.write(".env", "KEY=new\n")


@change
def squash(repo, done, busy):
    repo.land(busy.branch)


@change
def target_rewound(repo, done, busy):
    repo.git("update-ref", "refs/heads/main", "main~")


@change
def new_worktree(repo, done, busy):
    repo.worktree("new")


@change
def new_branch_in_a_folder(repo, done, busy):
    repo.git("branch", "team/next")


@change
def folder_deleted(repo, done, busy):
    shutil.rmtree(done.path)


@change
def folder_moved(repo, done, busy):
    done.path.rename(done.path.with_name("moved"))


@change
def entry_deleted(repo, done, busy):
    shutil.rmtree(done.entry)


@change
def lock(repo, done, busy):
    repo.git("worktree", "lock", done.path)


@change
def bisect(repo, done, busy):
    done.git("bisect", "start")


@change
def phase_completed(repo, done, busy):
    repo.complete(2)


@change
def settings(repo, done, busy):
    repo.write(".worktidy.toml", "litter = ['try.py']\n")


def arrange(repo):
    repo.commit({"src/app.py": "app\n"})
    done, busy = finished(repo), repo.worktree("busy", "team/busy", phase=2)
    busy.write("src/try.py")
    for checkout in (repo, done):
        checkout.write(".env", "KEY=1\n")
    return done, busy


def assert_noticed(repo, name):
    trees = arrange(repo)
    project = Project.open(repo.path)
    before = settled(project)
    CHANGES[name][0](repo, *trees)
    assert project.has_changed()
    assert before != summary(project.refresh()) == summary(Project.open(repo.path).status())


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_noticed(repo, name):
    assert_noticed(repo, name)


@pytest.mark.parametrize("name", ["commit", "target_rewound"])
def test_a_change_is_noticed_in_every_storage_format(any_repo, name):
    assert_noticed(any_repo, name)


def test_an_edit_in_place_is_read_when_its_path_is_reported(repo):
    done, _ = arrange(repo)
    project = Project.open(repo.path)
    before = settled(project)
    edited = done.write("src/app.py", "edited\n")
    assert before != summary(project.refresh([edited])) == summary(Project.open(repo.path).status())


def test_a_worktree_is_read_again_when_the_process_in_it_ends(repo, sleeper):
    done, _ = arrange(repo)
    agent = sleeper(done.path)
    project = Project.open(repo.path)
    settled(project)
    done.write("src/app.py", "edited\n")
    agent.kill()
    agent.wait()
    assert project.has_changed()
    assert [item.verdict for item in project.refresh().items if item.path == done.path] == ["has-work"]


def test_nothing_is_safe_before_it_has_been_checked(repo):
    arrange(repo)
    early = []
    inventory = Project.open(repo.path).refresh(on_cheap_facts=early.append)
    assert "safe" in {item.verdict for item in inventory.items}
    assert "safe" not in {item.verdict for item in early[0].items}
