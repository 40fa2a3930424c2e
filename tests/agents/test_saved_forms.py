"""Records as people and programs really save them give the same result as clean ones."""

import json
import os
import threading

import pytest

from support import pilot
from support.files import SAVED_AS, settled
from support.orc import Orc
from support.repo import Repo, worktidy
from worktidy.agents.structured import json_object
from worktidy.system.files import textfile

pytestmark = pytest.mark.slow


def test_every_record_in_every_encoding(tmp_path, home):
    sample = Repo(tmp_path / "señal/shop")
    worktidy("demo", sample.path.parent, cwd=tmp_path)
    sample.write(".orc/config.yaml", "worktree:\n  cleanup_on_fail: true\n")
    sample.write(".ralph/merge-rollback.json", '{\n"phase": 03\n}\n')
    sample.write(".pilot/worktree_active.txt", "../shop-wt-coupons\n  Main Branch: main\n")
    patterns = (".ralph/*.json", ".pilot/**/*.md", ".pilot/**/*.txt", ".orc/*.yaml", ".orc/tasks/*/*")
    texts = {file: file.read_text("utf-8") for pattern in patterns for file in sample.path.glob(pattern)}

    def status(encode):
        for file, text in texts.items():
            file.write_bytes(encode(text))
        found = sample.run("status", "--json").json
        keys = ("id", "owner", "verdict", "anchor")
        return found["problems"], found["units"], [[item[key] for key in keys] for item in found["items"]]

    clean = status(SAVED_AS["plain"])
    assert (len(texts), clean[0]) == (13, [])
    for name, encode in SAVED_AS.items():
        assert status(encode) == clean, name


@pytest.mark.parametrize("spelling", ["../{}", "{top}/{}/", "{top}/link/{}", "~/../{}", "{top}/shortcut"])
@pytest.mark.parametrize("name", ["my $tree [1] 木", "caf\udce9"])
def test_paths_however_they_are_spelled(repo, home, tmp_path, spelling, name):
    (tmp_path / "link").symlink_to(tmp_path)
    tree = repo.worktree("work", at=tmp_path / name, merged="squash")
    (tmp_path / "shortcut").symlink_to(tree.path)
    path = spelling.format(name, top=tmp_path)
    repo.register(3, path, "")
    pilot.plan(repo, "a", "done", os.fsencode(pilot.section(tree, path)))
    repo.write(".orc/tasks/TASK-001/task.yaml", os.fsencode(f"status: closed\nworktree_path: {path}\n"))

    units = repo.run("status", "--json").json["units"]

    assert [unit["label"] for unit in units] == ["phase 3", "plan a", "task TASK-001"]
    assert repo.run("cleanup", "3", "--yes", "--json").names("removed") == [name]
    assert (tmp_path / "shortcut").is_symlink()


def test_a_branch_that_begins_with_a_dash_or_shares_a_tags_name(repo, home):
    repo.git("update-ref", "refs/heads/-D", "main")
    tree = repo.worktree("v1")
    repo.git("tag", "v1", "main")
    Orc(repo, home).record("TASK-001", "completed", branch="-D")
    pilot.plan(repo, "a", "in_progress", tree=tree)

    assert repo.run("cleanup", "--yes", "--json").names("removed") == ["-D"]
    assert repo.run("close", "--yes").code == 0
    assert (repo.branches(), repo.git("tag"), repo.git("show", "main:v1.txt")) == (["main"], "v1", "v1")


@pytest.mark.parametrize("so_far", ["", '{"version": 1, "3": ['])
def test_a_file_caught_half_written_is_read_again(tmp_path, so_far):
    file = tmp_path / "record.json"
    file.write_text(so_far)
    writer = threading.Timer(0.05, file.write_text, [json.dumps({"whole": True})])
    writer.start()

    assert textfile.read_parsed(file, json_object) == {"whole": True}
    writer.join()


def test_an_empty_registry_or_plan_is_no_problem(repo):
    for name in (
        ".pilot/plan/done/a.md",
        ".pilot/worktree_active.txt",
        ".orc/config.yaml",
    ):
        settled(repo.write(name, ""))

    assert repo.run("status", "--json").json["problems"] == []


def test_names_in_records_reach_the_terminal_as_text(repo, home):
    name = "[bold]x\x1b[2J"
    Orc(repo, home).task("TASK-001", name)
    pilot.plan(repo, name)

    runs = [repo.run("start", "--plan"), repo.run("status"), repo.run("close", "--yes")]

    assert [run.code for run in runs] == [0, 0, 0]
    assert not any("\x1b" in run.out + run.err for run in runs)
    assert all("[bold]x\\x1b[2J" in run.out for run in runs[1:])


def test_names_in_records_are_matched_in_an_ascii_locale(repo):
    repo.worktree("café", phase=3)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    status = repo.run("status", "--json", env=ascii_only).json

    assert status["problems"] == []
    assert sorted(item["kind"] for item in status["items"] if item["owner"]) == ["branch", "worktree"]
