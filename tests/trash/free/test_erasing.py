"""Deleting for good: on a slow disk it uses threads, with the same care."""

import os
import threading

import pytest

from support import faults, trash
from worktidy.system.threads import PoolTask
from worktidy.trash.store import garbage

pytestmark = pytest.mark.needs("symlinks", "posix")


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A tree on a disk that counts as slow. Each of its packages has a link that leads out."""
    monkeypatch.setattr(garbage, "_NAMES_ALONE", -1)
    monkeypatch.setattr(garbage, "_SLOW_SECONDS", -1)
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine.txt").write_text("mine")
    for number in range(20):
        (folder := tmp_path / f"large/half{number % 2}/package{number}").mkdir(parents=True)
        (folder / f"{number}.js").write_text("text")
        (folder / "out").symlink_to(outside)
    return tmp_path / "large"


def test_a_slow_disk_gets_threads_and_nothing_outside_goes(large):
    threads, counts, has_company = set(), [], threading.Event()

    def on_progress(count):
        counts.append(count)
        threads.add(threading.get_ident())
        if len(threads) > 1:
            has_company.set()
        assert has_company.wait(60)

    garbage.erase(large, on_progress)

    assert (large.exists(), sum(counts)) == (False, 2 + 20 * 3)
    assert (large.parent / "outside/mine.txt").read_text() == "mine"


def test_a_quick_disk_gets_one_thread(large, monkeypatch):
    monkeypatch.setattr(garbage, "_NAMES_ALONE", 0)
    monkeypatch.setattr(garbage, "_SLOW_SECONDS", 3600)
    threads = set()
    garbage.erase(large, lambda count: threads.add(threading.get_ident()))
    assert (large.exists(), threads) == (False, {threading.get_ident()})


@pytest.mark.parametrize("number", [6, 13])
def test_a_failure_in_either_half_is_raised(large, number):
    with faults.refusal_at(f"os.remove {number}.js"), pytest.raises(PermissionError):
        garbage.erase(large)
    assert list(large.glob(f"*/*/{number}.js"))


def test_ctrl_c_stops_every_thread(large, monkeypatch):
    is_at_work, result = threading.Event(), PoolTask.result

    def wait_for_ctrl_c(count):
        is_at_work.set()
        trash.wait_until(lambda: eraser._is_interrupted)

    def result_or_ctrl_c(task):
        if threading.current_thread() is threading.main_thread() and is_at_work.wait(60):
            raise KeyboardInterrupt
        return result(task)

    monkeypatch.setattr(PoolTask, "result", result_or_ctrl_c)
    eraser = garbage._Eraser(wait_for_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        eraser.delete(os.fspath(large), None)
    assert len(list(large.glob("*/*/*.js"))) > 10


def test_what_a_full_disk_cannot_rename_is_not_erased_again_without_the_lock(large):
    """By then, an undo may have unpacked the item to that very place."""
    with faults.no_room_at("os.rename"):
        assert garbage.rename_for_deletion([large]) == []
    assert not large.exists()
