"""Looking at one item, giving its space back, and getting it or one of its files back."""

import base64
import os
import signal
import subprocess

import pytest

from contract import sample, shapes
from contract.shapes import codes, find, label, labels, printed
from lsp.client import until
from support.repo import WORKTIDY, Run

CHECKS = "protection use finished commits edits new-files nested-repositories paused-operation"
WEB = {"worktree web", "branch phase-1/web"}


def trashed(repo, wanted):
    newest, *_ = printed(repo.run("trash", "list", "--json"), shapes.TRASH)["operations"]
    return find(newest["items"], wanted)


def test_show(repo):
    repo.commit(dict.fromkeys(("staged.txt", "deleted.txt", "hidden.txt"), "text\n"))
    tree = repo.worktree("vat", phase=1)
    repo.complete(1)
    tip = tree.commit({"logo.png": b"\0\xff"}, "Add a logo")
    tree.write("README.md", "put aside\n")
    tree.git("stash", "push", "-m", "Later")
    tree.git("add", tree.write("staged.txt", "staged\n"))
    tree.git("update-index", "--assume-unchanged", "hidden.txt")
    (tree.path / "deleted.txt").unlink()
    for name in ("README.md", "hidden.txt", "notes.md", ".env"):
        tree.write(name, f"only in {name}\n")

    run = repo.run("show", "vat", "--json")
    shown = printed(run, shapes.SHOW, repository=str(repo.path), verdict="has-work", diff=None, pushed=False)

    assert (label(shown["item"]), label(shown["branch"])) == ("worktree vat", "branch vat")
    checks = {check["check"]: check for check in shown["checks"]}
    assert checks.keys() >= set(CHECKS.split())
    assert {name for name in CHECKS.split() if not checks[name]["passed"]} == {
        "commits",
        "edits",
        "new-files",
    }
    assert "untracked-files" in checks["new-files"]["codes"]
    assert {(file["name"], file["state"]) for file in shown["files_at_risk"]} >= {
        *(("staged.txt", "staged"), ("README.md", "modified"), ("deleted.txt", "deleted")),
        *(("hidden.txt", "hidden-edit"), ("notes.md", "untracked"), (".env", "ignored")),
    }
    shapes.checked(shown["commits"][0], {"id": tip}, subject="Add a logo", author="Test", on_no_branch=False)
    counts = {file["name"]: (file["added"], file["removed"]) for file in shown["diffstat"]}
    assert counts == {"vat.txt": (1, 0), "logo.png": (None, None)}
    assert [(s["name"], s["commit"]) for s in shown["stashes"]] == [
        ("stash@{0}", repo.git("rev-parse", "stash"))
    ]

    run = repo.run("show", shown["item"]["id"], "--diff", "--json")
    assert "+only in notes.md" in printed(run, shapes.SHOW)["diff"]
    assert "notes.md" in repo.run("show", tree.path).out
    printed(repo.run("show", "nothing", "--json"), shapes.ERROR, 2)


@pytest.mark.parametrize("call", ["cleanup 1 --free", "remove web --free"])
def test_free_gives_the_space_back_and_keeps_the_undo(repo, call):
    tree = sample.installed_packages(repo)

    done = printed(repo.run(*call.split(), "--yes", "--json"), shapes.REMOVAL, operation="1")

    assert labels(done["removed"]) >= WEB
    assert (done["freed"] > 300_000, done["held"] < 300_000) == (True, True)
    [dropped] = done["dropped"]
    assert (dropped["path"], dropped["remake"].split()[0]) == (str(tree.path / "node_modules"), "npm")
    shapes.checked(trashed(repo, "worktree web"), {"expires": shapes.TIME}, packed=True, archived=False)
    printed(repo.run("undo", "--json"), shapes.UNDO, operation="1", dropped=[dropped])
    assert tree.git("status", "--porcelain", "--branch") == "## phase-1/web"


def test_slim_packs_the_trash_and_a_plain_undo_passes_over_it(repo):
    tree = sample.installed_packages(repo)
    printed(repo.run("remove", "web", "--yes", "--json"), shapes.REMOVAL, freed=None, held=None, dropped=[])

    slimmed = printed(repo.run("slim", "--yes", "--json"), shapes.DISK)

    assert "packed" in codes(find(slimmed["removed"], "worktree web"))
    assert slimmed["freed"] > 300_000
    printed(repo.run("undo", "--json"), shapes.UNDO, operation="1")
    assert (tree.path / "web.txt").exists()


def test_slim_takes_a_name(repo):
    tree = sample.installed_packages(repo)
    done = printed(repo.run("slim", tree.path, "--yes", "--json"), shapes.DISK)
    assert [each["path"] for each in done["dropped"]] == [str(tree.path / "node_modules")]
    assert (tree.path / "web.txt").exists()


def test_an_archive_is_read_and_restored(repo):
    tree = repo.worktree("vat")
    tree.write("notes.md", "only here\n")
    tree.write("logo.png", b"\0\xff")

    printed(repo.run("archive", "vat", "--json"), shapes.ERROR, 2)  # there is no terminal to ask in
    done = printed(repo.run("archive", "vat", "--yes", "--json"), shapes.REMOVAL, operation="1")

    assert "archived" in codes(find(done["removed"], "worktree vat"))
    assert (tree.path.exists(), repo.branches()) == (False, ["main", "vat"])
    shapes.checked(trashed(repo, "worktree vat"), {"expires": None}, packed=True, archived=True)
    run = repo.run("trash", "show", "vat", "--json")
    shown = printed(run, shapes.CONTENTS, operation="1", commit=repo.git("rev-parse", "vat"))
    files = {file["name"]: file for file in shown["files"]}
    shapes.checked(files["notes.md"], {"kind": "work"}, size=10, from_git=False)
    assert (files["vat.txt"]["from_git"], os.path.exists(shown["pack"])) == (True, True)
    assert repo.run("trash", "get", "vat", "notes.md").out == "only here\n"
    run = repo.run("trash", "get", tree.path, "vat.txt", "--json")
    printed(run, shapes.FILE, name="vat.txt", encoding="utf-8", content="vat\n")
    run = repo.run("trash", "get", "vat", "logo.png", "--json")
    printed(run, shapes.FILE, encoding="base64", content=base64.b64encode(b"\0\xff").decode())
    printed(repo.run("trash", "get", "vat", "nothing", "--json"), shapes.ERROR, 2)
    printed(repo.run("trash", "show", "nothing", "--json"), shapes.ERROR, 2)

    printed(repo.run("undo", "--only", "vat", "--json"), shapes.UNDO, operation="1")
    assert tree.git("status", "--porcelain").splitlines() == ["?? logo.png", "?? notes.md"]


def test_cleanup_archives_what_is_finished_and_holds_work(repo):
    sample.with_old_notes(repo)

    done = printed(repo.run("cleanup", "--archive", "--yes", "--json"), shapes.REMOVAL)

    assert "archived" in codes(find(done["removed"], "worktree vat"))
    assert repo.run("trash", "get", "vat", "notes.md").out == "only here\n"


def test_an_operation_picks_between_two_items_of_one_name(repo):
    for text in ("first\n", "second\n"):
        repo.worktree("vat", commit=False).write("notes.md", text)
        assert repo.run("remove", "vat", "--force").code == 0

    assert repo.run("trash", "get", "vat", "notes.md").out == "second\n"
    assert repo.run("trash", "get", "vat", "notes.md", "--operation", "1").out == "first\n"
    printed(repo.run("trash", "show", "vat", "--operation", "1", "--json"), shapes.CONTENTS, operation="1")


def test_a_pattern_a_kept_branch_and_a_partial_undo(repo):
    one, two = (repo.worktree(name, f"cursor/{name}", merged="merge") for name in ("one", "two"))

    done = printed(repo.run("remove", "cursor/*", "--keep-branch", "--yes", "--json"), shapes.REMOVAL)
    assert labels(done["removed"]) == {"worktree one", "worktree two"}
    assert repo.branches() == ["cursor/one", "cursor/two", "main"]

    preview = printed(repo.run("undo", "--dry-run", "--json"), shapes.UNDO, dry_run=True)
    assert (labels(preview["restored"]), one.path.exists()) == (labels(done["removed"]), False)
    undone = printed(repo.run("undo", "--only", "one", "--json"), shapes.UNDO, dry_run=False)
    assert (labels(undone["restored"]), one.path.exists(), two.path.exists()) == (
        {"worktree one"},
        True,
        False,
    )


def test_the_calls_that_hooks_make(repo, home):
    sample.tasks(repo)
    cart = sample.running_phase(repo)

    for unit in (["4"], ["--task", "TASK-002"]):
        printed(repo.run("cleanup", *unit, "--finished", "--yes", "--json"), shapes.REMOVAL, removed=[])
    assert repo.run("cleanup", "--quiet").code == 2  # it does not skip the question
    assert repo.run("cleanup", "--quiet", cwd=home) == Run(0, "", "")
    hook_variables = {"GIT_DIR": str(home), "GIT_INDEX_FILE": str(home / "index")}
    assert repo.run("cleanup", "--yes", "--quiet", env=hook_variables) == Run(0, "", "")

    assert repo.branches() == ["main", "orc/TASK-002", cart.branch]


@pytest.mark.needs("posix")
async def test_ctrl_c_exits_130(repo, home):
    tree = sample.unowned(repo)
    sample.user_settings('before_remove = "touch ~/started; sleep 60"\n')
    with subprocess.Popen(
        [*WORKTIDY, "remove", "spike", "--yes", "--json"],
        cwd=repo.path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        await until(lambda: (home / "started").exists() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()

    stopped = printed(Run(process.returncode, out, ""), shapes.REMOVAL, 130, cancelled=True, removed=[])
    assert "cancelled" in codes(find(stopped["kept"], "worktree spike"))
    assert tree.git("status", "--porcelain", "--branch") == "## spike"


def test_pick_needs_a_terminal(repo):
    assert repo.run("pick").code == 2
