"""Wherever a cleanup or an undo is killed or fails, the next undo leaves all as it was."""

import itertools

import pytest

from support import faults, snapshot, trash
from support.interruptions import Phase
from support.repo import Repo


def test_cleanup_killed(repo):
    assert len(list(itertools.takewhile(Phase(repo).kill_cleanup, itertools.count(1)))) > 15


def test_undo_killed(tmp_path, pytestconfig):
    # Reftable has steps of its own for reflogs. The run on old git covers files.
    options = ["--ref-format=reftable"] if pytestconfig.getoption("--run-reftable") else []
    phase = Phase(Repo.create(tmp_path / "shop", *options))
    assert len(list(itertools.takewhile(phase.kill_undo, itertools.count(1)))) > 15


@pytest.mark.parametrize("fault", [faults.refusal_at, faults.full_disk_from], ids=["refusal", "full disk"])
@pytest.mark.parametrize("check", [Phase.fail_cleanup, Phase.fail_undo])
def test_write_fails(repo, check, fault):
    phase = Phase(repo)
    results = (check(phase, fault, step) for step in itertools.count(1))
    assert sum(has_failed for _, has_failed in itertools.takewhile(lambda each: each[0], results)) > 8


def test_registry_repair_killed(repo):
    repo.write(repo.registry_file, '{"version": 1, "3": [{"branch": "cart"},')
    trash.backdate(repo.registry_file)
    before = snapshot.project(repo)
    for step in itertools.count(1):
        was_killed = faults.killed_at(repo, step, "registry", "repair", "--yes")
        trash.undo(repo)
        assert snapshot.project(repo) == before
        if not was_killed:
            break
    assert step > 5
