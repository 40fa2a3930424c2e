"""A tree of thousands of files is deleted on several threads, with the same care and the same count."""

import itertools
import os
import signal
import threading
import time
from functools import partial

import pytest

from support import faults, trash
from support.snapshot import contents
from worktidy.system.files import disk_space
from worktidy.trash.store import erase
from worktidy.trash.store.erase import Eraser

pytestmark = pytest.mark.needs("symlinks", "posix")


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Each folder has a second name of the same ten files, and a link that leads out."""
    monkeypatch.setattr(erase, "_SLOW_ENTRY", 0)  # as on a disk
    top, outside = tmp_path / "large", tmp_path / "outside"
    outside.mkdir()
    (outside / "mine.txt").write_text("mine")
    for number in range(40):
        (folder := top / f"package{number}/lib").mkdir(parents=True)
        for each in range(40):
            (folder / f"{number}-{each}.js").write_text("text")
        for each in range(10):
            os.link(top / f"package0/lib/0-{each}.js", folder / f"shared{each}")
        os.link(outside / "mine.txt", folder / "also-outside")
        (folder / "out").symlink_to(outside)
    return top


def test_each_file_counts_once_and_nothing_outside_goes(large):
    expected, threads = disk_space.freed_by_deleting([large]), set()
    eraser = Eraser(lambda: threads.add(threading.get_ident()))

    eraser.erase(large)

    assert (large.exists(), eraser.freed) == (False, expected)
    assert (large.parent / "outside/mine.txt").read_text() == "mine"
    assert len(threads) > 1


def test_a_quick_file_system_gets_one_thread(large, monkeypatch):
    monkeypatch.setattr(erase, "_SLOW_ENTRY", 3600)
    threads = set()

    Eraser(lambda: threads.add(threading.get_ident())).erase(large)

    assert (large.exists(), threads) == (False, {threading.get_ident()})


def test_a_failure_on_another_thread_is_raised_and_counted(large):
    before, eraser = disk_space.freed_by_deleting([large]), Eraser()
    last = os.listdir(large)[-1].removeprefix("package")
    with faults.refusal_at(f"os.remove {last}-20.js"), pytest.raises(PermissionError):
        eraser.erase(large)
    assert (large / f"package{last}/lib/{last}-20.js").exists()
    assert eraser.freed == pytest.approx(before - disk_space.freed_by_deleting([large]), rel=0.01)


def test_ctrl_c_stops_every_thread(large, monkeypatch, request):
    for number, package in enumerate(sorted(large.iterdir())):  # so that a thread holds half of the tree
        (half := large / f"half{number % 2}").mkdir(exist_ok=True)
        package.rename(half / package.name)
    monkeypatch.setattr(erase, "_ENTRIES_ALONE", -1)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    folders = itertools.count()

    def on_progress():
        if next(folders) == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.2)

    with pytest.raises(KeyboardInterrupt):
        Eraser(on_progress).erase(large)
    assert len(list(large.glob("*/*/lib/*.js"))) > 40 * 40 / 2


@pytest.mark.slow
def test_large_worktrees_come_back_whole(repo):
    repo.commit({f"src/part{n % 30}/file{n}.txt": f"{n}\n" for n in range(1200)})
    trees = [repo.worktree(name, merged="squash") for name in ("cart", "tax", "login")]
    trees[1].write("src/part7/file7.txt", "edited\n")
    before = [contents(tree.path) for tree in trees]

    trash.remove_all(repo, *trees, free=True)
    assert not list(trash.folder(repo).glob("files/*"))
    repo.git("gc", "--prune=now", "--quiet")
    trash.undo_all(repo)

    assert [contents(tree.path) for tree in trees] == before
