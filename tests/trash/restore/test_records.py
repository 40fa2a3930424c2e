"""State files and registry entries come back, and what was written since stays."""

from support import snapshot, trash


def test_phase_comes_back_with_the_registry_byte_for_byte(repo):
    trees = trash.finished_phase(repo)
    repo.write(repo.registry_file, repo.registry_file.read_bytes().replace(b"\n", b"\r\n")).chmod(0o640)
    before = snapshot.project(repo, *trees)

    assert len(trash.cleanup(repo, 3).removed) == 5
    assert list(repo.registry) == ["version", "4"]
    trash.undo_all(repo)

    assert snapshot.project(repo, *trees) == before


def test_entries_return_one_by_one_to_a_registry_that_has_changed(repo):
    trash.finished_phase(repo)
    entries = repo.registry["3"]
    trash.cleanup(repo, 3)
    repo.register(3, "__MAIN_WORKTREE__", "newer")

    trash.undo_all(repo)

    assert repo.registry["3"][0]["branch"] == "newer"
    assert sorted(repo.registry["3"][1:], key=str) == entries


def test_entries_wait_while_the_registry_is_damaged(repo):
    trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    trash.cleanup(repo, 3)
    cleaned = repo.registry_file.read_bytes()
    repo.write(repo.registry_file, "{ damaged")

    assert "registry" in trash.undo(repo).failed[0].reasons[0].message
    assert repo.registry_file.read_text() == "{ damaged"

    repo.write(repo.registry_file, cleaned)
    trash.undo_all(repo)
    assert snapshot.project(repo, *trees) == before


def test_newer_state_file_is_not_overwritten(repo):
    signal = repo.complete(3)
    old = signal.read_text()
    trash.cleanup(repo, 3)
    repo.write(signal, "newer")

    assert len(trash.undo(repo).kept) == 1
    assert signal.read_text() == "newer"

    signal.unlink()
    trash.undo_all(repo)
    assert signal.read_text() == old


def test_repaired_registry_gives_way_to_the_damaged_one_unless_it_was_edited(repo):
    repo.write(repo.registry_file, '{"version": 1, "3": [{"branch": "cart"},')
    before = snapshot.project(repo)
    assert repo.run("registry", "repair", "--yes").code == 0
    repaired = repo.registry_file.read_bytes()

    repo.register(4, "__MAIN_WORKTREE__", "newer")
    assert len(trash.undo(repo).kept) == 1

    repo.write(repo.registry_file, repaired)
    trash.undo_all(repo)
    assert snapshot.project(repo) == before
