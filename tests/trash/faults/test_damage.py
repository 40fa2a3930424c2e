"""A damaged pack or journal is named, costs only its own items, and is never deleted unforced."""

import pytest

from support import faults, snapshot, trash


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-200])
    return file


def test_damaged_pack(repo):
    cart, login = repo.worktree("cart", merged="squash"), repo.worktree("login", merged="squash")
    trash.remove_all(repo, cart, login, free=True)
    pack = cut_short(min(trash.folder(repo).glob("packs/*.tar.gz")))
    shown = repo.run("trash", "show", "cart")
    assert (shown.code, str(pack) in shown.err) == (2, True)

    assert trash.names(trash.undo(repo, dry_run=True).failed) == ["worktree cart"]
    [failed] = trash.undo(repo).failed
    assert str(pack) in failed.reasons[0].message
    assert (cart.path.exists(), login.path.exists()) == (False, True)

    trash.slim(repo), trash.expire(repo, 1000)
    emptied = repo.run("trash", "empty", "--yes")
    assert pack.name in "".join((emptied.out + emptied.err).split()) and pack.exists()

    trash.empty(repo, force=True)
    assert trash.stored(repo) == []


def test_pack_that_is_damaged_after_the_deletion_outlasts_its_ninety_days(repo):
    trash.take_to("deleted", repo, repo.worktree("cart", merged="squash"))
    pack = cut_short(*trash.folder(repo).glob("packs/*.tar.gz"))
    assert str(pack) in trash.expire(repo, 91).notes[0].text and pack.exists()


@pytest.mark.parametrize("folder", ["journal", "pending"])
@pytest.mark.slow
def test_damaged_journal(repo, folder):
    cart, login = trash.add_work(repo.worktree("cart")), repo.worktree("login", merged="squash")
    trash.remove_all(repo, cart, free=True)
    if folder == "pending":
        assert faults.died_at("update-ref", lambda: trash.undo(repo))
    journal, held = cut_short(*trash.folder(repo).glob(f"{folder}/*.json")), trash.stored(repo)

    [problem] = repo.run("status", "--json").json["problems"]
    assert problem["path"] == str(journal) and "trash empty --force 1`" in problem["message"]
    trash.remove_all(repo, login)
    trash.slim(repo), trash.undo_all(repo), trash.empty(repo), trash.empty(repo, force=True)
    assert trash.stored(repo) == held

    assert repo.run("trash", "empty", "--force", "1").code == 0
    assert (trash.stored(repo), snapshot.pins(repo), trash.problems(repo)) == ([], [], [])


def test_a_killed_command_is_reported_although_its_pid_has_a_new_owner(repo, sleeper):
    repo.write(f".git/worktidy/pending/free-{sleeper(repo.path.parent).pid}", "")
    assert "freeing space was interrupted" in repo.run("status", "--json").out
