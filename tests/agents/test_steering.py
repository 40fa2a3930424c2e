"""Records are data: nothing in one leads a removal or a write outside its agent tool's folder."""

import pytest

from support import pilot
from support.files import picture
from support.orc import Orc
from support.repo import Repo, Tree


@pytest.fixture
def outside(tmp_path):
    """Someone else's files, with names that an agent tool might use."""
    folder = Tree(tmp_path / "outside")
    for name in (
        "state.json",
        "MEMORY.md",
        "phase-3-complete",
        "merge-signals/phase-3-complete",
        "main.txt",
        "a.md.lock/x",
        "plan/active/main.txt",
        "plan/pending/a.md",
        "worktree_active.txt",
        "orc-TASK-001/data",
        "agent-a1b2c3d4/data",
    ):
        folder.write(name, '{"project_root": "."}')
    return folder.path


def clean_all(repo):
    for words in (["--unowned"], ["3"], ["--task", "TASK-001"], ["--state", "--memory"]):
        repo.run("cleanup", *words, "--force")
    repo.run("trash", "empty", "--force")


def test_a_recorded_path_that_is_no_worktree_of_this_repository(repo, home, outside):
    foreign = Repo.create(outside / "other").worktree("foreign", merged="squash")
    repo.write("src/app.py")
    orc = Orc(repo, home)
    repo.write(".orc/config.yaml", f"worktree:\n  dir: {outside}\n")
    places = [
        outside,
        outside / "orc-TASK-001",
        foreign.path,
        "..",
        ".",
        "src",
        ".orc/worktrees/../../src",
        "~",
    ]
    for number, place in enumerate(places, 1):
        repo.register(3, place, "main")
        pilot.plan(repo, f"p{number}", "done", pilot.section(repo, place))
        pilot.pointer(repo, f"p{number}", place)
        orc.record(f"TASK-{number:03}", "completed", worktree_path=str(place), branch="main")
    repo.items()  # which notes the repository in the user's state folder
    before = picture(outside, home, repo.path / "src")

    clean_all(repo)

    assert picture(outside, home, repo.path / "src") == before
    assert repo.branches() == ["main"]


@pytest.mark.parametrize(
    "links",
    [
        [".ralph", ".pilot", ".orc/worktrees", ".claude/worktrees"],
        [".ralph/merge-signals", ".ralph/memory", ".pilot/plan/active", ".pilot/plan/.locks"],
    ],
)
def test_an_agent_tools_folder_that_is_a_link(repo, outside, links):
    for link in (repo.path / name for name in links):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(outside)
    pilot.plan(repo, "b")
    pilot.plan(repo, "c", "in_progress")
    before = picture(outside)

    assert "through a link" in repo.run("start", "--plan").err
    repo.run("close", "c", "--yes")
    clean_all(repo)

    assert picture(outside) == before


def test_a_project_id_cannot_leave_orcs_folder(repo, home, outside):
    repo.write(home / ".orc/projects.yaml", f"projects:\n- id: ../../../outside\n  path: {repo.path}\n")
    repo.write(".orc/config.yaml", "{}")

    assert "not a plain name" in repo.run("status", "--json").json["problems"][0]["message"]
