"""Large jobs are shared among worker processes, with the same care and the same count."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from support import faults, snapshot, trash
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import new_freeing
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.system import processes
from worktidy.system.files import disk_space
from worktidy.system.processes import programs, workers
from worktidy.trash.free import tasks

pytestmark = pytest.mark.slow
NAMES = ("cart", "tax", "login")


def workers_of(pid):
    children = psutil.Process(pid).children()
    return [
        each
        for each in children
        if workers.__name__ in (processes.ask(each.pid, psutil.Process.cmdline) or ())
    ]


@pytest.fixture
def started(monkeypatch):
    """The worker processes, which now start for any job of several items, even on one core."""
    found, start = [], programs.start_with_pipes
    monkeypatch.setattr(tasks, "_FILES_FOR_WORKERS", 0)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(programs, "start_with_pipes", lambda name: found.append(start(name)) or found[-1])
    yield found
    assert found and all(process.poll() is not None for process in found)


@pytest.fixture
def trees(repo):
    trees = [trash.with_build(repo.worktree(name, merged="squash")) for name in NAMES]
    for tree in trees:
        tree.write("target/build.log", tree.path.name)
    return trees


def pictures(trees):
    return [snapshot.contents(tree.path, skip=[tree.path / "target/debug"]) for tree in trees]


def assert_undo_restores(repo, trees, before):
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert pictures(trees) == before
    trash.empty(repo)
    assert trash.stored(repo) == []


def test_worktrees_come_back_whole(repo, started):
    repo.commit({f"src/part{n % 30}/file{n}.txt": f"{n}\n" for n in range(1200)})
    trees = [repo.worktree(name, merged="squash") for name in NAMES]
    trees[1].write("src/part7/file7.txt", "edited\n")
    before = pictures(trees)

    outcome = trash.remove(repo, *trees, free=True)

    assert not (outcome.kept or outcome.failed or list(trash.folder(repo).glob("files/*")))
    assert_undo_restores(repo, trees, before)


@pytest.mark.needs("symlinks")
@pytest.mark.parametrize("force", [False, True])
def test_each_file_counts_once_and_nothing_outside_goes(repo, tmp_path, trees, started, force):
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine.txt").write_text("mine")
    for tree in trees:
        os.link(trees[0].path / "target/debug/app", tree.path / "target/debug/twin")
        os.link(outside / "mine.txt", tree.path / "target/also-outside.log")
        (tree.path / "target/out").symlink_to(outside)
    for tree in trees:
        trash.remove_all(repo, tree)
    before = disk_space.freed_by_deleting([trash.folder(repo)])

    foreseen, done = (trash.perform(repo, EmptyTrash(force=force, dry_run=dry)) for dry in (True, False))

    after = disk_space.freed_by_deleting([trash.folder(repo)])
    assert done.freed == pytest.approx(before - after, abs=20_000)
    assert done.freed == pytest.approx(foreseen.freed, rel=0.02)
    assert [item.name for item in done.removed if item.path] == list(reversed(NAMES))
    assert not [note for note in done.notes if "shared with" in note.text]
    assert (outside / "mine.txt").read_text() == "mine"


def test_work_and_changes_that_a_worker_finds_keep_their_items(repo, trees, started):
    trash.remove_all(repo, *trees)
    places = {log.read_text(): log.parents[1] for log in trash.folder(repo).glob("files/*/target/build.log")}
    cart, tax = places["cart"], places["tax"]

    def write_late(said, *count):
        if said.startswith("Saving tax"):
            (tax / "late.txt").write_text("late")

    outcome = trash.empty(
        repo, meanwhile=lambda: (cart / "notes.md").write_text("new"), control=Control(write_late)
    )

    assert {item.name: item.verdict for item in outcome.kept if item.path} == {
        "cart": "has-work",
        "tax": "active",
    }
    assert trash.names(outcome.removed) == ["branch login", "worktree login"]
    assert (cart / "notes.md").exists() and (tax / "late.txt").exists()


def test_the_progress_stays_with_one_item_until_a_step_begins(repo):
    told = []
    freeing = new_freeing(trash.project(repo), Control(lambda *progress: told.append(progress)))
    cart, tax = (freeing.add(Item(name, Kind.FOLDER, name, Verdict.SAFE, (), None), id) for name in NAMES[:2])
    for task in (cart, tax):
        task.worker = workers.Worker(id)
        task.begin_step("Saving", 900)
    for task in (cart, tax, cart, tax):
        task.worker.on_progress(100)
    tax.run(tax.worker)
    cart.worker.on_progress(100)

    assert told == [
        ("Saving cart: 0 B of 900 B", 0, 2),
        *((f"Saving tax: {done} B of 900 B", 0, 2) for done in (0, 100, 200)),
        ("Saving cart: 300 B of 900 B", 1, 2),
    ]


def test_undo_while_workers_pack(repo, trees, started):
    before, undos = pictures(trees), []
    trash.remove_all(repo, *trees)

    def undo(said, *count):
        if said.startswith("Saving cart") and not undos:
            undos.append(repo.run("undo").code)

    assert (trash.slim(repo, control=Control(undo)).failed, undos) == ((), [0])
    assert pictures(trees) == before and trash.stored(repo) == []


def test_cancel_leaves_the_other_items_whole(repo, trees, started):
    before, told = pictures(trees), []
    trash.remove_all(repo, *trees)
    control = Control(lambda said, *count: told.append(said), lambda: any("Saving" in said for said in told))

    outcome = trash.slim(repo, control=control)

    assert outcome.cancelled and outcome.kept and not outcome.failed
    assert_undo_restores(repo, trees, before)


def test_a_killed_worker_fails_only_its_item(repo, trees, started):
    before = pictures(trees)
    trash.remove_all(repo, *trees)

    def kill_all(said, *count):
        for worker in started if said.startswith("Saving") else ():
            worker.kill()

    outcome = trash.slim(repo, control=Control(kill_all))

    assert {item.reasons[0].message for item in outcome.failed} == {
        "the process that worked on it ended too soon"
    }
    assert len(outcome.removed) == len(trees) - len(outcome.failed) > 0
    assert_undo_restores(repo, trees, before)


def test_the_work_is_done_even_if_no_worker_can_start(repo, trees, started, monkeypatch):
    monkeypatch.setattr(programs, "_RUN_MODULE", "print('broken')")
    outcome = trash.remove(repo, *trees, free=True)
    assert outcome.freed > 3_000_000 and not outcome.failed


def test_a_small_job_starts_no_worker(repo, trees, monkeypatch):
    monkeypatch.setattr(programs, "start_with_pipes", pytest.fail)
    assert trash.remove(repo, *trees, free=True).freed > 3_000_000


@pytest.fixture
def large_trash(repo, trees):
    """What the trees looked like before they went to the trash, with enough files for workers."""
    if workers.cores() < 2:
        pytest.skip("one core gets no workers")
    for number in range(tasks._FILES_FOR_WORKERS):
        trees[number % 3].write(f"target/debug/incremental/{number}.o")
    before = pictures(trees)
    trash.remove_all(repo, *trees)
    return before


@pytest.mark.parametrize("number", ["SIGKILL", "SIGINT"])
def test_workers_end_with_their_parent(repo, trees, large_trash, number):
    command = faults.paused_at(repo, ".tar.gz", "slim", "--yes")
    its_workers = workers_of(command.process.pid)
    command.process.send_signal(getattr(signal, number))
    command.process.send_signal(signal.SIGCONT)

    assert command.finish().code in (130, -signal.SIGKILL) and len(its_workers) > 1
    trash.wait_until(lambda: not any(processes.is_alive(worker.pid) for worker in its_workers))
    assert_undo_restores(repo, trees, large_trash)


@pytest.mark.parametrize("options", ["-I -S", "-E"], ids=["the editor's bundle", "pipx"])
def test_a_worker_is_as_isolated_as_its_parent(tmp_path, options):
    (tmp_path / "queue.py").write_text("raise SystemExit")  # a module of the user's project
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from worktidy.system.processes import workers;"
        "workers.cores = lambda: 2; pool = workers.Workers(id); pool.start(2);"
        "pool.share([lambda worker: print(worker is pool.local)]); pool.stop()"
    )
    command = [sys.executable, "-P", *options.split(), "-c", code, Path(workers.__file__).parents[3]]
    said = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert said.strip() == b"False"


@pytest.mark.needs("posix")
def test_ctrl_c_is_heard_even_if_it_does_not_wake_the_waiting_thread(started, request):
    """That is so on Windows, and wherever the system gives the signal to another thread."""
    heard, was_in_time = threading.Event(), []
    usual = signal.signal(signal.SIGINT, lambda *_: heard.set())
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    def job(worker):
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        was_in_time.append(heard.wait(60))

    pool = workers.Workers(id)
    pool.start(2)
    pool.share([job])
    pool.stop()
    assert was_in_time == [True]
