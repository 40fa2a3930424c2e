"""No change to a journal, and no loss of one, lets a later command delete work."""

import contextlib
import json
import random
import re
import shutil
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest

from support import trash
from support.repo import Repo
from worktidy.app.project import Project
from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.trash.store import codec

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def archived(repo):
    """A repository whose operation 1 is an archive with notes in it."""
    trash.archive(repo, trash.add_work(repo.worktree("cart")))
    return repo


def journal(repo, number=1):
    return trash.folder(repo) / f"journal/{number}.json"


def released(name, folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xpzf", FIXTURES / name, "--no-same-owner", "-C", folder], check=True)
    return Repo((folder / "shop").resolve())


def said(run):
    return "".join((run.out + run.err).split())


def test_every_changed_byte_is_seen(archived):
    file, chance = journal(archived), random.Random(3)
    whole = file.read_bytes()
    for at, byte in enumerate(whole):
        for other in {byte ^ 1, ord(" "), chance.randrange(256)} - {byte}:
            with pytest.raises(DamagedFile):
                codec.parse(whole[:at] + bytes([other]) + whole[at + 1 :], file)


@pytest.mark.parametrize(("fixture", "number"), [("trash-v1.tar.gz", 2), ("trash-v2.tar.gz", 2)])
def test_every_changed_key_of_an_old_journal_is_seen(tmp_path, fixture, number):
    file = journal(released(fixture, tmp_path), number)
    whole = file.read_bytes()
    of_registry_entries = (b"worktree_path", b"branch", b"created_at")  # these are the registry's, and free
    for key in re.finditer(rb'"(\w+)": ', whole):
        if key[1] not in of_registry_entries:
            with pytest.raises(DamagedFile):
                codec.parse(whole[: key.end(1) - 1] + b"Z" + whole[key.end(1) :], file)


def test_old_journal_without_a_key_that_it_needs_is_damaged(tmp_path):
    repo = released("trash-v2.tar.gz", tmp_path)
    stored = json.loads(journal(repo, 3).read_text())
    del stored["records"][0]["packs"]
    journal(repo, 3).write_text(json.dumps(stored))
    [problem] = trash.problems(repo)
    assert "damaged (it lacks the key 'packs')" in problem and "3-65dfd4ea-1.tar.gz" in problem


def test_what_a_missing_journal_leaves_is_named_and_goes_only_by_force(archived):
    repo, held = archived, trash.stored(archived)
    journal(repo).unlink()

    for command in ("trash list", "status", "trash empty --yes", "trash empty --force", "undo", "undo 1"):
        run = repo.run(*command.split())
        assert held[0] in said(run) and "trashempty--force1`" in said(run), command
        assert "is empty" not in run.out
    assert repo.run("trash", "empty", "--yes", "1").code == 2
    assert trash.take_to("deleted", repo, repo.worktree("login", merged="squash")) == "2"
    trash.slim(repo), trash.expire(repo, 1000)
    assert trash.stored(repo) == held

    assert repo.run("trash", "empty", "--force", "1").code == 0
    assert (trash.stored(repo), trash.problems(repo)) == ([], [])


def test_files_under_a_number_that_was_given_out_again_are_told_apart(archived):
    stray = trash.folder(archived) / "packs/1-0123abcd-1.tar.gz"
    stray.write_bytes(b"work")
    [problem] = archived.run("status", "--json").json["problems"]
    assert "trash empty --force 1-0123abcd`" in problem["message"]

    trash.empty(archived, "1-0123abcd", force=True)

    assert not stray.exists() and trash.problems(archived) == []
    trash.undo_all(archived)


def test_folder_in_a_side_trash_is_named_when_its_journal_is_missing(repo, tmp_path):
    with trash.other_file_system(tmp_path) as far:
        trash.remove_all(repo, trash.add_work(repo.worktree("cart", at=far / "cart")))
        journal(repo).unlink()
        assert ".worktidy-trash/1-" in trash.problems(repo)[0]
        trash.empty(repo, "1", force=True)
        assert list(far.iterdir()) == []


_DECISIVE = (
    rb'"(?:version|id|token|time|state|place|sha256|tip|kind)": "?([\w.-]+)|([0-9]+-[0-9a-f]{8}-[0-9]+)'
)


def changes_of_one_byte(repo, file):
    """Two that are noticed and, in an old journal, five that are not, in values that decide what goes."""
    whole, chance, repository = file.read_bytes(), random.Random(21), Project.open(repo.path).repository
    spans = [range(*found.span(found.lastindex)) for found in re.finditer(_DECISIVE, whole)]
    noticed, unnoticed = [whole.replace(b'"work"', b'"worj"', 1)], []
    for span in chance.sample(spans, len(spans)):
        at = chance.choice([span[0], span[-1], chance.choice(span)])
        changed = whole[:at] + bytes([chance.choice(b"0123456789")]) + whole[at + 1 :]
        try:
            codec.decode(changed, file, repository)
            unnoticed += [changed] * (changed != whole)
        except DamagedFile:
            noticed.append(changed)
    return noticed[:2] + unnoticed[:5]


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["trash-v1.tar.gz", "trash-v2.tar.gz", None])
def test_no_command_deletes_work_after_one_byte_of_its_journal_has_changed(repo, tmp_path, fixture):
    """Operation 2 holds `cart`. Afterwards it is back in place, or the trash has all that it had of it."""
    if fixture:
        repo = released(fixture, tmp_path / "old")
    else:
        trash.remove_all(repo, repo.worktree("login", merged="squash"))
        trash.archive(repo, trash.add_work(repo.worktree("cart", at=repo.path / ".worktrees/cart")))
    repo.git("branch", "unrelated")
    original = shutil.copytree(repo.path, tmp_path / "original", symlinks=True)
    for changed in changes_of_one_byte(repo, journal(repo, 2)):
        journal(repo, 2).write_bytes(changed)
        trash.remove_all(repo, "unrelated")
        with mock.patch("time.time", return_value=time.time() + 1000 * 86400):
            trash.expire(repo)
        trash.cleanup(repo, 9), trash.slim(repo), trash.empty(repo)
        with contextlib.suppress(WorktidyError):
            trash.undo(repo, "2")
        trash.empty(repo)

        env = repo.path / ".worktrees/cart/.env"
        if not env.exists():
            work = [name for name in trash.stored(repo) if re.fullmatch(r"2-\w+-1(\.tar\.gz)?", name)]
            assert work, changed
        shutil.rmtree(repo.path)
        shutil.copytree(original, repo.path, symlinks=True)
