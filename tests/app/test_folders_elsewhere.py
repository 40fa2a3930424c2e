"""`cleanup --deep` takes the folders that Xcode, Bazel, Poetry and Pipenv keep for a worktree."""

import base64
import hashlib
import os
import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

from support import faults, kinds, snapshot, trash
from support.orphans import Orphans, quiet_worktree
from support.tables import slow_but
from worktidy.app.commands.cleanup import CleanUp
from worktidy.core.selection import AllOwned

SIZE = 2_000_000


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else str(content).encode())


def name_for(project):
    digest = hashlib.sha256(str(project).encode()).digest()
    return f"shop-{base64.urlsafe_b64encode(digest).decode()[:8]}"


def environment(folder):
    site = folder / "lib/python3.11/site-packages"
    write(folder / "pyvenv.cfg", "home = /usr/bin\n")
    write(site / "six/core.so", content := os.urandom(SIZE))
    checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    write(site / "six-1.dist-info/RECORD", f"six/core.so,sha256={checksum},1\nsix-1.dist-info/RECORD,,\n")
    return folder


def poetry(project, top=None):
    return environment((top or Path.home() / ".cache/pypoetry/virtualenvs") / f"{name_for(project)}-py3.11")


def pipenv(project, top=None):
    folder = environment((top or Path.home() / ".local/share/virtualenvs") / name_for(project))
    write(folder / ".project", project)
    return folder


def xcode(project):
    folder = Path.home() / "Library/Developer/Xcode/DerivedData" / name_for(project)
    write(folder / "info.plist", plistlib.dumps({"WorkspacePath": str(project / "Shop.xcodeproj")}))
    write(folder / "Build/Intermediates.noindex/Shop.build/main.o", os.urandom(SIZE))
    write(folder / "Build/Intermediates.noindex/XCBuildData/build.db", b"SQLite format 3\0")
    write(folder / "Logs/Build/1.xcactivitylog", "built")
    return folder


def bazel(project):
    folder = Path.home() / ".cache/bazel/_bazel_someone" / name_for(project)
    write(folder / "DO_NOT_BUILD_HERE", project)
    write(output := folder / "execroot/_main/bazel-out/bin/shop", os.urandom(SIZE))
    output.parent.chmod(0o555)
    (folder / "execroot/_main/.git").symlink_to(project / ".git")
    write(folder / "command.log", "built")
    return folder


TOOLS = [poetry, pipenv, xcode, bazel]


def deep(repo, *, dry_run=False, **options):
    return trash.perform(repo, CleanUp(AllOwned(), deep=True, dry_run=dry_run), **options)


def merged(repo, name, **options):
    return repo.worktree(name, merged="squash", **options)


@pytest.mark.parametrize("tool", slow_but(TOOLS, poetry, xcode))
def test_it_goes_with_its_worktree_and_no_other_does(repo, tool):
    done, live = merged(repo, "cart", at=repo.path / ".claude/worktrees/cart"), repo.worktree("live")
    folder = tool(done.path)
    others = [tool(path) for path in (repo.path, live.path, done.path.with_name("cart-2"))]

    preview, outcome = deep(repo, dry_run=True), deep(repo)

    assert folder in [item.path for item in preview.removed] and not outcome.failed
    assert not folder.exists() and all(other.exists() for other in others)
    assert outcome.freed > 0.95 * SIZE and preview.freed == pytest.approx(outcome.freed, rel=0.1)
    assert "work" not in trash.show(repo, folder).values()
    foreseen, undone = repo.run("undo", "--dry-run", "--json").json, trash.undo_all(repo)
    assert [each.path for each in undone.dropped] == [folder]
    assert folder.exists() == (tool in (xcode, bazel))  # an environment returns whole or not at all
    assert (folder in [item.path for item in undone.restored]) == folder.exists()
    assert [item["id"] for item in foreseen["restored"]] == [item.id for item in undone.restored]
    assert trash.problems(repo) == []


@pytest.mark.parametrize("link", [".venv", "services/api/.venv"])
def test_an_environment_that_the_main_checkout_links_to_stays(repo, link):
    tree = merged(repo, "cart")
    folder = poetry(tree.path)
    (repo.path / link).parent.mkdir(parents=True, exist_ok=True)
    (repo.path / link).symlink_to(folder)

    outcome = deep(repo)

    assert folder.exists() and not tree.path.exists()
    [kept] = [item for item in outcome.kept if item.path == folder]
    assert ".venv links into it" in kept.reasons[0].message


def test_what_a_person_put_there_is_kept_for_ever(repo):
    tree = merged(repo, "cart")
    folders, mine = {tool: tool(tree.path) for tool in TOOLS}, {}
    kinds.next_tick(max(Path.home().rglob("*"), key=lambda path: path.lstat().st_ctime_ns))
    for tool, folder in folders.items():
        mine[folder, "scan.stl"] = os.urandom(360_000)
        if tool in (poetry, pipenv):
            mine[folder, "lib/python3.11/site-packages/mine.py"] = b"added"
    for (folder, name), content in mine.items():
        write(folder / name, content)

    deep(repo), trash.empty(repo), trash.expire(repo, 1000)

    assert [file for file, content in mine.items() if trash.get(repo, *file) != content] == []
    undone = trash.undo_all(repo)
    assert {each.path for each in undone.dropped} == set(folders.values())
    assert {item.path for item in undone.restored} == {folders[xcode], folders[bazel]}
    assert [tool for tool in TOOLS if folders[tool].exists()] == [xcode, bazel]


def test_a_folder_that_is_only_named_like_the_tools_own_is_saved(repo):
    tree = merged(repo, "cart")
    names = {
        bazel(tree.path): ["external/grpc/server/main.go", "mine/sandbox/try.c"],
        xcode(tree.path): ["mine/Index/cover.png", "takes.noindex/1.aiff"],
    }
    files = [(folder, name) for folder in names for name in names[folder]]
    for folder, name in files:
        write(folder / name, name)

    deep(repo), trash.empty(repo), trash.expire(repo, 1000)

    for folder, name in files:
        assert trash.get(repo, folder, name) == name.encode()


@pytest.mark.parametrize("step", slow_but(["update-ref", ".tar.gz", ".gone-"], ".tar.gz"))
def test_a_killed_deep_cleanup_is_undone(repo, step):
    tree = merged(repo, "cart")
    folder = xcode(tree.path)
    write(folder / "scan.stl", "mine")

    assert faults.died_at(step, lambda: deep(repo))
    trash.undo_all(repo)

    assert (folder / "scan.stl").read_text() == "mine"
    snapshot.assert_sound(tree)


def test_a_removal_killed_after_the_apps_empty_folder_went_is_undone(repo):
    tree = merged(repo, "cart", at=Path.home() / ".codex/worktrees/b2c3/shop")
    assert faults.died_at("/journal/1.json", lambda: trash.remove_all(repo, tree))
    assert not tree.path.parent.exists()
    trash.undo_all(repo)
    snapshot.assert_sound(tree)


def test_a_plain_cleanup_leaves_it_and_a_later_deep_one_finds_it(repo):
    removed, deleted = merged(repo, "cart"), repo.worktree("login")
    unmounted = merged(repo, "far", at=repo.path.parent / "disk/far")
    folders = [poetry(removed.path), pipenv(deleted.path), pipenv(unmounted.path)]
    trash.remove_all(repo, removed, free=True)
    shutil.rmtree(deleted.path), shutil.rmtree(unmounted.path.parent)
    assert all(folder.exists() for folder in folders)

    deep(repo)

    assert [folder.exists() for folder in folders] == [False, False, True]


def test_no_undo_is_promised_if_only_an_environment_goes(repo):
    tree = merged(repo, "cart")
    poetry(tree.path)
    trash.remove_all(repo, tree, free=True)

    run = repo.run("cleanup", "--deep", "--yes")

    assert "does not bring back" in run.out and "puts it back" not in run.err


def test_a_project_in_a_subfolder_and_poetrys_own_settings(repo, tmp_path):
    repo.commit({"backend/pyproject.toml": ""})
    write(Path.home() / ".config/pypoetry/config.toml", f"[virtualenvs]\npath = '{tmp_path / 'envs'}'\n")
    tree = merged(repo, "cart")
    folders = [poetry(tree.path / "backend", tmp_path / "envs"), pipenv(tree.path / "backend")]
    deep(repo)
    assert not any(folder.exists() for folder in folders)


@pytest.mark.slow
def test_it_may_lie_on_another_file_system_and_returns_with_its_worktree(repo, tmp_path, monkeypatch):
    with trash.other_file_system(tmp_path) as far:
        monkeypatch.setenv("WORKON_HOME", str(far))
        tree = merged(repo, "cart")
        folder = pipenv(tree.path, far)
        shutil.rmtree(folder / "lib")
        before = snapshot.contents(folder)
        deep(repo)
        assert os.listdir(far) == []
        trash.undo_all(repo, only=[tree])
        assert os.listdir(far) == [folder.name] and snapshot.contents(folder) == before


def test_a_live_bazel_server_keeps_its_folder(repo):
    folder = bazel(merged(repo, "cart").path)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=Path.home()) as server:
        write(folder / "server/server.pid.txt", server.pid)
        [kept] = [item for item in deep(repo).kept if item.path == folder]
        assert folder.exists() and "Bazel's server" in kept.reasons[0].message
    deep(repo)
    assert not folder.exists()


@pytest.mark.needs("posix")
def test_a_bazel_server_that_is_left_over_is_stopped_and_its_folder_goes(repo):
    tree = quiet_worktree(repo)
    folder = bazel(tree.path)
    with Orphans() as orphans:
        write(folder / "server/server.pid.txt", orphans.start(tree.path).pid)
        outcome = deep(repo)
    assert outcome.stopped and not folder.exists()


def test_it_stays_if_its_worktree_does_or_a_process_uses_it(repo):
    changed, used = merged(repo, "cart"), merged(repo, "login")
    folders = [poetry(changed.path), poetry(used.path)]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=folders[1]):
        assert folders[1] in [item.path for item in deep(repo, dry_run=True).kept]
        outcome = deep(repo, meanwhile=lambda: changed.write("new.txt"))
    assert all(folder.exists() for folder in folders) and not used.path.exists()
    assert {item.path for item in outcome.kept} >= {changed.path, folders[1]}


@pytest.mark.slow
def test_an_unreadable_record_costs_only_its_own_folder(repo):
    records = {}
    for number, content in enumerate([b"", b"<plist><dict>", b"bplist00\xff", b"/a\0b", plistlib.dumps([1])]):
        tree = merged(repo, f"cart{number}")
        for record in (xcode(tree.path) / "info.plist", pipenv(tree.path) / ".project"):
            write(record, content)
            records[record] = content
    sound = poetry(tree.path)

    notes = " ".join(note.text for note in deep(repo).notes)

    assert not sound.exists()
    for record, content in records.items():
        assert record.exists() and str(record) in notes, content


@pytest.mark.parametrize("stage", ["trashed", "packed"])
def test_an_apps_empty_folder_goes_with_its_worktree_and_returns(repo, stage):
    top = Path.home() / ".codex/worktrees"
    alone, shared = (merged(repo, name, at=top / name / "shop") for name in ("b2c3", "d4e5"))
    write(top / "d4e5/notes.txt", "mine")
    plain = merged(repo, "plain", at=repo.path.parent / "trees/plain")
    folder = poetry(alone.path)

    operation = trash.remove_all(repo, alone, shared, plain, free=stage == "packed")
    assert os.listdir(top) == ["d4e5"] and plain.path.parent.exists()
    deep(repo)
    assert not folder.exists()

    trash.undo_all(repo, operation)
    snapshot.assert_sound(alone)
