"""Each command and flag, with its exit codes and its JSON."""

import re
import shlex
from pathlib import Path

import pytest

from contract import sample, shapes
from contract.shapes import codes, find, labels, printed
from support.dialogue import converse
from support.repo import Tree, worktidy
from worktidy import __version__

pytestmark = pytest.mark.usefixtures("forked_or_afresh")

DRY_RUNS = {
    "cleanup": (0, sample.OWNED_AND_SAFE),
    "cleanup --all --failed": (0, sample.OWNED_AND_SAFE | sample.FAILED_TASK),
    "cleanup --unowned": (0, sample.OWNED_AND_SAFE | sample.SPIKE),
    "cleanup 3": (3, sample.LOGIN),
    "cleanup 03 -f -y -v": (0, sample.LOGIN | sample.SEARCH | sample.SIGNAL),
    "cleanup 3 --force --yes --verbose": (0, sample.LOGIN | sample.SEARCH | sample.SIGNAL),
    "cleanup --task TASK-001": (0, sample.COMPLETED_TASK),
    "cleanup --state": (0, sample.CYCLE),
    "cleanup --state --memory": (0, sample.CYCLE | sample.MEMORY),
    "remove ../spike ../login": (0, sample.SPIKE | sample.LOGIN),
    "remove ../search": (3, set()),
    "remove ../search -f -y -v": (0, sample.SEARCH),
    "remove main --force --even-if-in-use --yes --verbose": (3, set()),
    "registry remove 4 ../cart": (0, {"entry of 4"}),
}
OTHER_REMOVALS = {
    "close ../cart": shapes.CLOSE,
    "slim": shapes.DISK,
    "trash empty": shapes.DISK,
    "registry remove 4": shapes.REMOVAL,
    "registry repair": shapes.REMOVAL,
}
BAD_CALLS = [
    "nonsense",
    "status --nonsense",
    "-C nowhere status",
    "cleanup",  # there is no terminal to ask in
    "cleanup three -n",
    "cleanup 3 --task TASK-001 -n",
    "cleanup --task TASK-001 --unowned -n",
    "cleanup --memory -n",
    "remove -n",
    "remove nothing -n",
    "remove ../spike --even-if-in-use -n",
    "start 3",
    "close ../cart --no-merge -m Text -n",
    "trash empty 99 -n",
    "completion cmd",
]


def test_status(shared_shop):
    repo = shared_shop
    status = printed(repo.run("status", "--json"), shapes.STATUS, repository=str(repo.path), target="main")
    login, signal = find(status["items"], "worktree login"), find(status["items"], "state phase-3-complete")

    shapes.checked(
        login,
        {"touched": shapes.TIME, "anchor": {"path": str(repo.registry_file), "line": 5}},
        name="login",
        path=str(repo.path.parent / "login"),
        branch="phase-3/login",
        verdict="safe",
        work=[],
        size=None,
        gone=False,
        files=[],
        role=None,
    )
    squash = repo.git("log", "--format=%H", "--grep=Squash phase-3/login")
    shapes.checked(login["landed"], {"target": "main", "commit": squash})
    assert signal["files"] == [str(repo.path / ".ralph/merge-signals/phase-3-complete")]
    assert {item["role"] for item in status["items"]} >= {"follows-unit", "stale", "cycle", "memory"}
    assert {(u["owner"]["harness"], u["owner"]["unit"], u["stage"]) for u in status["units"]} >= {
        ("gsd-ralph", "3", "finished"),
        ("gsd-ralph", "4", "silent"),
        ("orc", "TASK-001", "finished"),
        ("orc", "TASK-002", "failed"),
        ("ralph", "cycle", "finished"),
    }


def test_status_is_the_default_and_works_from_any_folder(shared_shop, home):
    for run in (
        shared_shop.run("--json", "-v"),
        worktidy("-C", shared_shop.path / "../cart", "--json", cwd=home),
    ):
        printed(run, shapes.STATUS, repository=str(shared_shop.path))
    plain = shared_shop.run()
    assert (plain.code, "search" in plain.out, "\x1b" in plain.out) == (0, True, False)
    printed(worktidy("status", "--json", cwd=home), shapes.ERROR, 2)


def test_sizes_and_the_log(shared_shop):
    run = shared_shop.run("status", "--sizes", "--all", "--verbose", "--json")
    assert find(printed(run, shapes.STATUS)["items"], "worktree search")["size"] > 0
    assert "git" in run.err


@pytest.mark.parametrize("call", DRY_RUNS)
def test_what_a_call_takes(shared_shop, call):
    code, taken = DRY_RUNS[call]
    run = shared_shop.run(*call.split(), "--dry-run" if "--" in call else "-n", "--json")
    assert labels(printed(run, shapes.REMOVAL, code, dry_run=True, operation=None)["removed"]) == taken


@pytest.mark.parametrize("flags", ["-n -y -f -v", "--dry-run --yes --force --verbose"])
@pytest.mark.parametrize("call", OTHER_REMOVALS)
def test_each_removal_takes_the_common_flags(shared_shop, call, flags):
    run = shared_shop.run(*call.split(), *flags.split(), "--json")
    printed(run, OTHER_REMOVALS[call], dry_run=True, operation=None)


@pytest.mark.parametrize("call", BAD_CALLS)
def test_a_bad_call_exits_2(shared_shop, call):
    run = shared_shop.run(*call.split(), "--json")
    printed(run, shapes.ERROR, 2)
    assert run.err
    assert {"phase-3/login", "spike"} <= set(shared_shop.branches())


def test_cleanup_list_undo_and_empty(repo):
    sample.complete_phase(repo)
    search = Tree(repo.path.parent / "search")

    done = printed(repo.run("cleanup", "3", "-y", "--json"), shapes.REMOVAL, 3, operation="1", dry_run=False)
    kept = find(done["kept"], "worktree search")
    assert (labels(done["removed"]), kept["verdict"]) == (sample.LOGIN, "has-work")
    forced = printed(repo.run("remove", "-f", "--json", "--", kept["id"]), shapes.REMOVAL, operation="2")
    assert labels(forced["removed"]) >= sample.SEARCH
    assert (repo.branches(), search.path.exists()) == (["main"], False)

    listed = printed(repo.run("trash", "list", "--sizes", "--all", "-v", "--json"), shapes.TRASH)[
        "operations"
    ]
    assert [(o["id"], o["automatic"], o["held"] > 0) for o in listed] == [
        ("2", False, True),
        ("1", False, True),
    ]
    printed(repo.run("trash", "empty", "2", "--yes", "--json"), shapes.DISK, 3, operation=None)

    undone = printed(repo.run("undo", "--yes", "--verbose", "--json"), shapes.UNDO, operation="2")
    assert labels(undone["restored"]) >= sample.SEARCH
    assert (search.path / "notes.md").read_text() == "only here\n"

    emptied = printed(repo.run("trash", "empty", "-y", "--json"), shapes.DISK, dry_run=False)
    assert labels(emptied["removed"]) == sample.LOGIN
    lost = printed(repo.run("undo", "1", "-y", "-v", "--json"), shapes.UNDO, 1, restored=[])
    assert "deleted" in codes(find(lost["failed"], "worktree login"))
    printed(repo.run("undo", "99", "--json"), shapes.ERROR, 2)


def test_an_undo_that_meets_a_clash_exits_3(repo):
    tree = sample.unowned(repo)
    assert repo.run("remove", "spike", "--yes").code == 0
    newer = tree.write("newer.txt")
    kept = printed(repo.run("undo", "--json"), shapes.UNDO, 3)["kept"]
    assert "clash" in codes(find(kept, "worktree spike"))
    assert newer.exists()


def test_a_step_that_fails_exits_1(repo):
    repo.git("branch", "old")
    repo.write(".git/refs/heads/old.lock", "")
    failed = printed(repo.run("remove", "old", "--yes", "--json"), shapes.REMOVAL, 1, removed=[])["failed"]
    assert "failed" in codes(find(failed, "branch old"))


def test_a_worktree_in_use_goes_only_with_both_flags(repo, sleeper):
    sleeper((tree := sample.unowned(repo)).path)
    printed(repo.run("remove", tree.path, "--force", "--json"), shapes.REMOVAL, 3, removed=[])
    run = repo.run("remove", tree.path, "--force", "--even-if-in-use", "--json")
    assert labels(printed(run, shapes.REMOVAL)["removed"]) == sample.SPIKE


def test_at_a_terminal_it_asks_and_then_looks_again(repo):
    tree = sample.unowned(repo)
    call = ("remove", tree.path, "--json")
    printed(converse(repo, *call, answers=["n"]), shapes.REMOVAL, declined=True, removed=[], operation=None)
    run = converse(repo, *call, answers=["y"], meanwhile=lambda: tree.git("switch", "--detach", "main"))
    assert "changed" in codes(find(printed(run, shapes.REMOVAL, 3, removed=[])["kept"], "worktree spike"))
    printed(converse(repo, *call, answers=["y"]), shapes.REMOVAL, operation="1")


def test_status_writes_nothing_and_its_hint_can_be_run(repo):
    sample.unowned(repo).write("notes.md")
    program, *arguments = shlex.split(find(repo.items(), "worktree spike")["next_command"])
    assert not (repo.path / ".git/worktidy").exists()
    assert (program, repo.run(*arguments).code) == ("worktidy", 0)


def test_slim(repo):
    tree = sample.installed_packages(repo)
    done = printed(repo.run("slim", "--yes", "--json"), shapes.DISK, dry_run=False)
    assert "rebuildable" in codes(find(done["removed"], "folder node_modules"))
    assert done["freed"] > 0
    assert not (tree.path / "node_modules/left-pad/index.js").exists()
    assert (tree.path / "web.txt").exists()


def test_start_and_close_a_phase(repo):
    run = repo.run("start", "3", "login", "-v")
    tree = Tree(repo.path.parent / "shop-p3-login")
    assert (run.code, run.out) == (0, f"{tree.path}\n")
    tree.commit({"login.py": "pass\n"})

    preview = printed(repo.run("close", tree.path, "-n", "--message", "Log in", "--json"), shapes.CLOSE)
    assert "to-be-merged" in codes(find(preview["removed"], "branch phase-3/login"))
    run = repo.run("close", "-m", "Log in", "--yes", "--json", cwd=tree.path)
    closed = printed(run, shapes.CLOSE, base="main", branch="phase-3/login", conflicts=[])
    assert closed["operation"]
    assert (closed["commit"], closed["message"].strip()) == (repo.git("rev-parse", "main"), "Log in")
    assert (repo.git("log", "-1", "--format=%s"), repo.branches()) == ("Log in", ["main"])


def test_start_and_close_a_plan(repo):
    sample.pending_plan(repo)
    started = printed(
        repo.run("start", "--plan", ".pilot/plan/pending/add_wishlist.md", "--verbose", "--json"),
        shapes.START | {"owner": {"harness": "claude-pilot", "unit": "add_wishlist"}},
        path=str(repo.path.parent / "shop-wt-add-wishlist"),
        branch="feature/add-wishlist",
        base="main",
        plan=str(repo.path / ".pilot/plan/in_progress/add_wishlist.md"),
    )
    Tree(Path(started["path"])).commit({"README.md": "wishes\n"})
    repo.commit({"README.md": "other wishes\n"})

    run = repo.run("close", "add_wishlist.md", "--yes", "--json")
    printed(run, shapes.CLOSE, 1, conflicts=["README.md"], commit=None, operation=None, removed=[])
    printed(repo.run("close", "--no-merge", "--yes", "--json"), shapes.CLOSE, commit=None)
    assert repo.branches() == ["feature/add-wishlist", "main"]
    assert (repo.path / ".pilot/plan/done/add_wishlist.md").exists()


def test_the_registry(repo):
    tree = sample.unowned(repo)
    entry = {"phase": "3", "path": str(tree.path), "branch": "spike", "created_at": shapes.TIME}
    for verbose, is_new in (("-v", True), ("--verbose", False)):
        run = repo.run("registry", "add", "3", tree.path, verbose, "--json")
        shapes.checked(printed(run, shapes.REGISTERED, added=is_new)["entry"], entry)
    stored = {"worktree_path": str(tree.path), "branch": "spike", "created_at": shapes.TIME}
    assert len(shapes.checked(repo.registry, {"version": 1, "3": [stored]})["3"]) == 1

    sample.damaged_registry(repo)
    [problem] = printed(repo.run("status", "--json"), shapes.STATUS)["problems"]
    assert problem["path"] == str(repo.registry_file)
    [damaged] = printed(repo.run("registry", "repair", "--yes", "--json"), shapes.REMOVAL)["removed"]
    assert "unique-record" in codes(damaged, "work")
    run = repo.run("registry", "list", "-v", "--json")
    [listed] = printed(run, shapes.REGISTRY, path=str(repo.registry_file))["entries"]
    shapes.checked(listed, entry)

    [dropped] = printed(repo.run("registry", "remove", "3", "--json"), shapes.REMOVAL)["removed"]
    assert "named" in codes(dropped)
    assert (repo.registry, tree.path.exists()) == ({"version": 1}, True)


def test_demo(tmp_path):
    status = printed(worktidy("demo", "sample", "-v", "--json", cwd=tmp_path), shapes.STATUS)
    assert Path(status["repository"]).is_relative_to(tmp_path.resolve() / "sample")
    assert {item["verdict"] for item in status["items"]} >= {"safe", "has-work", "active"}
    printed(worktidy("demo", "sample", "--json", cwd=tmp_path), shapes.ERROR, 2)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(tmp_path, shell):
    run = worktidy("completion", shell, "--json", cwd=tmp_path)
    assert "worktidy" in printed(run, shapes.COMPLETION, shell=shell)["script"]


def test_version_and_help(tmp_path):
    assert worktidy("--version", cwd=tmp_path).out == f"worktidy {__version__}\n"
    commands = "status cleanup remove undo trash slim start close registry serve demo completion"
    for flag in ("-h", "--help"):
        run = worktidy(flag, cwd=tmp_path)
        assert run.code == 0
        assert set(re.findall(r"\w+", run.out)) >= set(commands.split())


def test_serve_takes_the_flag_that_many_clients_pass(tmp_path):
    # Its input ends with no `shutdown`, for which the protocol asks for 1. An unknown flag would give 2.
    run = worktidy("serve", "--stdio", cwd=tmp_path)
    assert (run.code, run.out) == (1, "")
