import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import forked, pilot
from support.files import SAVED_AS, picture, settled
from support.repo import WORKTIDY, Repo
from support.tables import slow_but
from support.verdicts import add_submodule, backdate


def test_a_phase_gets_a_registered_worktree_that_git_status_does_not_show(any_repo):
    repo = any_repo
    repo.git("switch", "-c", "side")
    repo.commit({"side.txt": "side\n"})
    path = repo.path.parent / "shop-p3-add-login"

    run = repo.run("start", "03", "add login")

    assert (run.code, run.out) == (0, f"{path}\n")
    [entry] = repo.registry["3"]
    assert (entry["worktree_path"], entry["branch"]) == (str(path), "phase-3/add-login")
    assert repo.git("rev-parse", entry["branch"]) == repo.git("rev-parse", "main")
    assert repo.git("status", "--porcelain") == ""
    assert repo.item(path)["verdict"] == "active"


def test_ten_starts_at_once_lose_no_entry(repo):
    with ThreadPoolExecutor(10) as pool:
        trees = list(pool.map(lambda number: pilot.start(repo, "3", f"n{number}"), range(10)))

    assert {entry["worktree_path"] for entry in repo.registry["3"]} == {str(tree.path) for tree in trees}
    assert repo.git("worktree", "list").count("\n") == 10


BAD_STARTS = [
    (["three", "login"], "not a phase"),
    (["3", " "], "name is empty"),
    (["3", "../../x"], "does not allow"),
    (["3", "taken"], "branch phase-3/taken already"),
    (["4", "login"], "rules out phase-4/login"),
    (["3", "folder"], "exists already"),
    (["3"], "a PHASE, which needs a name"),
    (["--plan"], "no plan to start"),
    (["--plan", "README.md"], "is no plan"),
]


def test_a_bad_start_changes_nothing(repo):
    repo.git("branch", "phase-3/taken")
    repo.git("branch", "phase-4")
    (repo.path.parent / "shop-p3-folder").mkdir()
    before = picture(repo.path), repo.branches()

    for words, cause in BAD_STARTS:
        run = repo.run("start", *words)

        assert (run.code, run.out, cause in run.err) == (2, "", True), (words, run)
        assert (picture(repo.path), repo.branches()) == before, words


def test_a_damaged_registry_or_no_commit_stops_a_start(repo, tmp_path):
    settled(repo.write(repo.registry_file, '{"3": ['))
    repo.git("init", tmp_path / "empty")

    assert repo.run("start", "3", "login").code == 2
    assert (repo.registry_file.read_text(), repo.branches()) == ('{"3": [', ["main"])
    assert Repo(tmp_path / "empty").run("start", "3", "login").code == 2


def test_a_plan_is_locked_moved_annotated_and_pointed_at(repo):
    repo.git("switch", "-c", "release/2")
    pending = pilot.plan(repo, "20260301_090000_add_login", text="# Add login")
    home = repo.path / ".pilot/plan"
    path = repo.path.parent / "shop-wt-20260301-090000-add-login"

    run = repo.run("start", "--plan", cwd=pending.parent)

    plan = home / "in_progress" / pending.name
    text, _, created = plan.read_text().partition("- Created At: ")
    assert (run.out, pending.exists()) == (f"{path}\n", False)
    assert text == (
        "# Add login\n\n## Worktree Info\n\n- Branch: feature/20260301-090000-add-login\n"
        f"- Worktree Path: {path}\n- Main Branch: release/2\n- Main Project: {repo.path}\n"
        f"- Lock File: {home / '.locks' / plan.name}.lock\n"
    )
    assert created.endswith("Z\n")
    assert (home / f".locks/{plan.name}.lock").is_dir()
    assert {file.name: file.read_text() for file in (home / "active").iterdir()} == {
        "release_2.txt": str(plan),
        "feature_20260301-090000-add-login.txt": str(plan),
    }
    assert repo.git("status", "--porcelain", "-uall") == f"?? .pilot/plan/in_progress/{plan.name}"


def test_the_oldest_plan_that_is_not_locked_is_taken(repo):
    for name in ("20260302_later", "2026-03-01_next", "undated", "20260101_090000_locked"):
        pilot.plan(repo, name)
    pilot.lock(repo, "20260101_090000_locked")
    os.utime(repo.path / ".pilot/plan/pending/undated.md", (2e9, 2e9))

    branches = [pilot.start(repo, "--plan").branch for _ in range(3)]

    assert branches == ["feature/2026-03-01-next", "feature/20260302-later", "feature/undated"]
    run = repo.run("start", "--plan", "20260101_090000_locked")
    assert (run.code, "rmdir" in run.err) == (2, True)
    assert "in progress already" in repo.run("start", "--plan", ".pilot/plan/pending/undated.md").err


@pytest.mark.parametrize("failing", ["checkout", "hook", "pointer"])
@pytest.mark.parametrize("words", [["--plan"], ["3", "login"]], ids=["plan", "phase"])
def test_a_failure_half_way_leaves_nothing_behind(repo, tmp_path, failing, words):
    pilot.plan(repo, "login")
    pilot.pointer(repo, "main", "another plan")
    if failing == "checkout":
        repo.write(".git/info/attributes", "* filter=broken\n")
        repo.git("config", "filter.broken.smudge", "false")
        repo.git("config", "filter.broken.required", "true")
    elif failing == "hook":
        repo.write(".git/hooks/post-checkout", "#!/bin/sh\necho x > made.txt\nexit 1\n").chmod(0o755)
    else:
        (repo.path / ".pilot/plan/active/feature_login.txt").mkdir()
        repo.write(".ralph", "a file where the folder should be")
    before = picture(repo.path)

    run = repo.run("start", *words)

    assert (run.code, run.out) == (1, "")
    assert "nothing was started" in run.err
    assert picture(repo.path) == before
    assert sorted(os.listdir(tmp_path)) == ["home", "shop"]
    assert (repo.branches(), repo.git("worktree", "list").count("\n")) == (["main"], 0)


@pytest.mark.parametrize("saved_as", ["bom", "crlf", "powershell"])
def test_a_plan_is_saved_as_it_was(repo, saved_as):
    original = SAVED_AS[saved_as]("# Añadir\n")
    pilot.plan(repo, "a", text=original)

    tree = pilot.start(repo, "--plan")

    written = (repo.path / ".pilot/plan/in_progress/a.md").read_bytes()
    assert written.startswith(SAVED_AS[saved_as]("# Añadir\n\n## Worktree Info\n"))
    assert repo.item(tree)["owner"]["unit"] == "a"


@pytest.mark.parametrize(
    "name", slow_but(["my $shop [v2] 店", "two\nlines `x`", "caf\udce9"], "my $shop [v2] 店")
)
def test_any_folder_name_survives_start_and_close(tmp_path, name):
    repo = Repo.create(tmp_path / name)
    pilot.plan(repo, "a")

    for words in (["--plan"], ["3", "b"]):
        with tempfile.TemporaryFile() as out:
            forked.start([*WORKTIDY, "start", *words], repo.path, (0, out, 2)).wait()
            out.seek(0)
            printed = out.read()
        tree = Repo(repo.path.parent / os.fsdecode(printed[:-1]))
        tree.commit({words[0].strip("-"): "text\n"})
        assert tree.run("close", "--yes").code == 0

    assert (repo.branches(), repo.registry, pilot.marks(repo)) == (["main"], {"version": 1}, [])
    assert (repo.path / ".pilot/plan/done/a.md").exists()


def test_what_is_started_in_a_complete_phase_is_not_finished(repo):
    repo.worktree("done", phase=3, merged="squash")
    backdate(repo.complete(3), days=1)

    assert repo.run("start", "3", "fix", "--json").json["notes"] == []

    assert "shop-p3-fix" in repo.run("cleanup", "--yes", "--json").names("kept")
    assert "done" not in repo.branches()
    repo.complete(3)
    assert "shop-p3-fix" in repo.run("cleanup", "--yes", "--json").names("removed")


@pytest.mark.parametrize("named", [(), ("fix.md",)])
def test_a_pending_plan_with_a_done_ones_name_is_explained(repo, named):
    pilot.plan(repo, "fix", "done")
    pending = pilot.plan(repo, "fix")

    run = repo.run("start", "--plan", *named)

    assert (run.code, repo.branches()) == (2, ["main"])
    assert f"if {pending} is a new plan, rename it" in run.err


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        (["4", "api"], "looks for phase-4/public-api"),
        (["04", "public-api"], None),
        (["5", "api"], "phases/05-*"),
    ],
)
def test_a_branch_that_gsd_ralph_will_not_merge_is_pointed_out(repo, words, warning):
    repo.commit({".planning/phases/04-public-api/04-01-PLAN.md": "# Plan\n"})

    run = repo.run("start", *words)

    assert (run.code, "will not find" in run.err) == (0, bool(warning))
    assert warning is None or warning in run.err


def test_a_post_checkout_hook_may_fetch_submodules(repo):
    add_submodule(repo)
    repo.write(".git/hooks/post-checkout", "#!/bin/sh\nexec git submodule update --init\n").chmod(0o755)

    tree = pilot.start(repo, "3", "login")

    assert (tree.path / "lib/README.md").exists()


@pytest.mark.parametrize(("name", "folder"), [(".bare", "x"), (".git", "x"), (".shop.git", "shop-x")])
def test_a_worktree_of_a_hidden_bare_repository_is_visible(repo, tmp_path, name, folder):
    project = tmp_path.resolve() / "project"
    repo.git("clone", "-q", "--bare", repo.path, project / name)
    repo.git("-C", project / name, "worktree", "add", "-q", project / "main", "main")

    assert repo.run("start", "x", cwd=project / "main").code == 0
    assert {each.name for each in project.iterdir()} == {name, "main", folder}
