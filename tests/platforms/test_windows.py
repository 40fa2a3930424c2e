"""What only Windows refuses: held files, long paths, odd bytes; and its shells."""

import os
import subprocess
import sys
import threading

import pytest

from support import packs, systems, trash
from support.repo import WORKTIDY
from support.verdicts import find, finished, reasons
from worktidy.core.hints import RemoveHint, ShellHint, UndoHint
from worktidy.present import hints
from worktidy.system import shell
from worktidy.system.files import fs, storage
from worktidy.trash.packs.contents import Contents
from worktidy.trash.store import moves

on_windows = pytest.mark.skipif(not systems.WINDOWS, reason="only Windows behaves so")


@pytest.mark.parametrize(
    ("hint", "line"),
    [
        (RemoveHint("w-1", r"C:\My Code\it's"), r'''worktidy remove "C:\My Code\it's"'''),
        (RemoveHint("b-1", "fix/a&b"), 'worktidy remove "fix/a&b"'),
        (RemoveHint("b-1", "@team,x"), 'worktidy remove "@team,x"'),
        *(
            (RemoveHint("b-1", name), "worktidy remove b-1")
            for name in ("$(x)", "%PATH%", "a`b", 'a"b', "a\u201db")
        ),
        (ShellHint.from_words("git", "-C", "C:\\$it's"), r"git -C 'C:\$it''s'"),
        (UndoHint("3", ShellHint.from_words("git", "-C", "D:\\")), 'git -C "D:\\\\"\nworktidy undo 3'),
    ],
    ids=ascii,
)
def test_a_hint_is_quoted_for_powershell_and_cmd(monkeypatch, hint, line):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        spelled = hints.command(hint)
    assert spelled == line


def test_powershell_completes_commands(repo):
    assert "Register-ArgumentCompleter" in repo.run("completion", "powershell").out
    asking = {"_WORKTIDY_COMPLETE": "powershell_complete", "COMP_WORDS": "worktidy cle", "COMP_CWORD": "1"}
    assert "cleanup" in repo.run(env=asking).out.split()


@on_windows
def test_cmd_reads_a_hint_as_it_was_meant():
    words = [r"C:\My Code\a&b (1)", "x^y|z", "D:\\", "é;,="]
    line = shell.command(sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *words)
    assert subprocess.check_output(line, shell=True, text=True).strip() == ascii(words)


@on_windows
def test_it_steps_out_of_the_folder_that_it_moves(repo, monkeypatch):
    tree = finished(repo)
    assert repo.run("remove", "--yes", ".", cwd=tree.path).code == 0

    assert repo.run("undo").code == 0
    monkeypatch.chdir(tree.path)
    assert moves.rename(tree.path, tree.path.with_name("moved")).is_dir()


@on_windows
def test_a_reader_is_waited_for(tmp_path):
    (file := tmp_path / "journal").write_bytes(b"old")
    reader = file.open("rb")
    with pytest.raises(PermissionError):
        file.unlink()
    threading.Timer(0.1, reader.close).start()

    fs.write_atomically(file, b"new")

    assert file.read_bytes() == b"new"


@on_windows
def test_a_holder_that_stays_is_named(tmp_path, sleeper):
    (folder := tmp_path / "held").mkdir()
    holder = sleeper(folder)
    with pytest.raises(PermissionError, match=f"held by .*pid {holder.pid}"):
        moves.rename(folder, tmp_path / "moved")


@on_windows
def test_the_prefix_of_a_long_path_names_the_same_worktree(repo, sleeper):
    tree = finished(repo)
    sleeper(tree.path)
    run = repo.run("-C", rf"\\?\{repo.path}", "remove", "--force", "--json", rf"\\?\{str(tree.path).upper()}")
    assert "live-process" in reasons(find(run.json["kept"], tree))


def test_long_paths_and_read_only_files_are_packed_restored_and_deleted(repo):
    tree = finished(repo)
    # In an ignored folder, since only Git for Windows, and not the git built for Wine, takes long paths.
    deep = fs.long_path(tree.path.joinpath(".env", *["d" * 50] * 6))
    os.makedirs(deep)
    with open(file := os.path.join(deep, "mine.txt"), "w") as notes:
        notes.write("mine")
    os.chmod(file, 0o444)

    for command in (("archive", "--yes", tree.path), ("undo",)):
        assert (run := repo.run(*command)).code == 0, run.out + run.err
    assert os.path.getsize(file) == 4

    for command in (("remove", "--force", tree.path), ("trash", "empty", "--force")):
        assert (run := repo.run(*command)).code == 0, run.out + run.err
    assert os.listdir(repo.path / ".git/worktidy/files") == []


def test_a_long_path_among_dependencies_does_not_stop_a_pack(repo):
    tree = finished(repo)
    tree.commit({"package.json": "{}"})
    tree.write("node_modules/.package-lock.json", "{}")
    deep = fs.long_path(tree.path.joinpath("node_modules", *["d" * 50] * 6))
    os.makedirs(deep)
    with open(file := os.path.join(deep, "patch.js"), "w") as patch:
        patch.write("mine")

    assert (run := repo.run("remove", "--force", "--free", tree.path)).code == 0, run.out + run.err
    assert os.listdir(repo.path / ".git/worktidy/files") == []
    assert repo.run("undo").code == 0
    assert os.path.getsize(file) == 4


def test_an_edit_whose_time_was_put_back_is_seen(tmp_path):
    (top := tmp_path / "tree").mkdir()
    (file := top / "notes").write_bytes(b"old")
    [sorted_file] = packs.sort(top)
    contents = Contents(top, None, [sorted_file])
    assert contents.stamps.is_unchanged()

    def edit_shows():
        file.write_bytes(b"new")
        os.utime(file, ns=(sorted_file.status.st_atime_ns, sorted_file.status.st_mtime_ns))
        return not contents.stamps.is_unchanged()

    trash.wait_until(edit_shows)  # until the clock has ticked
    assert file.stat().st_mtime_ns == sorted_file.status.st_mtime_ns


def test_a_link_to_a_folder_comes_back_as_one(repo, tmp_path, monkeypatch):
    (top := tmp_path / "tree").mkdir()
    os.symlink("not-there-yet", top / "link", target_is_directory=True)
    if not systems.WINDOWS:
        monkeypatch.setattr(storage, "is_link_for_a_folder", lambda _: True)
    pack, _ = packs.write(top)
    kinds, symlink = [], os.symlink
    monkeypatch.setattr(os, "symlink", lambda *given: (kinds.append(given[2]), symlink(*given)))

    packs.unpack(repo, pack)

    assert kinds == [True]


def test_bytes_that_are_not_utf_8_survive_a_cleanup_and_its_undo(repo):
    tree = finished(repo)
    log, config = repo.path / ".git/logs/refs/heads/done", repo.path / ".git/config"
    log.write_bytes(log.read_bytes().replace(b"Add done", b"Caf\xe9"))
    config.write_bytes(config.read_bytes() + b"[user]\n\tnick = Jos\xe9\n")
    before = log.read_bytes()

    assert repo.run("cleanup", "--yes").code == 0
    assert not tree.path.exists()
    assert repo.run("undo").code == 0

    assert log.read_bytes() == before


def test_the_null_device_is_no_terminal_to_ask_in(repo):
    finished(repo)
    done = subprocess.run(
        [*WORKTIDY, "cleanup"], cwd=repo.path, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert b"no terminal" in done.stderr
