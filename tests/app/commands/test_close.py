import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import pilot
from support.dialogue import converse
from support.files import picture
from support.repo import Repo
from support.verdicts import backdate
from worktidy.git.checkouts import squash
from worktidy.git.runner import Git


def plans(repo):
    home = repo.path / ".pilot/plan"
    return sorted(path.relative_to(home).as_posix() for path in home.rglob("*.md"))


def test_a_dirty_worktree_is_squashed_and_cleaned_and_undo_restores_all_but_the_commit(any_repo):
    repo = any_repo
    tree = pilot.started(repo)
    tree.commit({"form.py": "pass\n"}, "Add the form")
    tree.write("notes.md")
    base, before = repo.git("rev-parse", "main"), picture(tree.path, repo.path / ".pilot/plan/in_progress")
    marks = pilot.marks(repo)

    run = repo.run("close", "--yes", cwd=tree.path)

    assert run.code == 0
    assert "notes.md" in run.out
    assert f"cd {repo.path}" in run.err.replace('"', "")  # Windows quotes it
    assert repo.git("log", "-1", "--format=%P") == base
    assert repo.git("ls-files").split() == [".gitignore", "README.md", "add_login.py", "form.py"]
    assert repo.git("status", "--porcelain", "-uno") == ""
    assert (tree.path.exists(), repo.branches()) == (False, ["main"])
    assert (plans(repo), pilot.marks(repo)) == (["done/add_login.md"], [])

    assert repo.run("undo").code == 0
    assert picture(tree.path, repo.path / ".pilot/plan/in_progress") == before
    assert (plans(repo), pilot.marks(repo)) == (["in_progress/add_login.md"], marks)
    repo.commit({"form.py": "edited since\n"})
    again = repo.run("close", "--yes", "--json")
    assert (again.code, again.json["commit"], tree.path.exists()) == (0, None, False)


@pytest.mark.slow
def test_it_works_from_any_folder(repo, home):
    tree = pilot.started(repo, files={"src/a.py": "pass\n"})
    other = repo.worktree("other")
    calls = [
        (["close"], repo.path / ".pilot"),
        (["close", "add_login"], other.path),
        (["close", "in_progress/add_login.md"], repo.path / ".pilot/plan"),
        (["close", ".pilot/plan/pending/add_login.md"], other.path),
        (["close", f"../{tree.path.name}/"], other.path),
        (["close", tree.branch], repo.path),
        (["-C", tree.path, "close"], home),
        (["close", tree.path], home),
        (["close", repo.path / ".pilot/plan/pending/add_login.md"], home),
    ]
    previews = [repo.run(*args, "--dry-run", "--json", cwd=cwd) for args, cwd in calls]

    run = repo.run("close", "--yes", "--json", cwd=tree.path / "src")

    assert (run.code, plans(repo), repo.branches()) == (0, ["done/add_login.md"], ["main", "other"])
    assert (repo.path / "src/a.py").exists()
    for call, preview in zip(calls, previews, strict=True):
        assert (preview.code, preview.json["base"]) == (0, "main"), call
        assert preview.names("removed") == run.names("removed"), call


def test_a_phases_worktree_is_closed_and_leaves_the_registry(repo):
    tree, sibling = pilot.start(repo, "3", "login"), pilot.start(repo, "3", "logout")
    tree.commit({"login.py": "pass\n"}, "Add login\n\nSo that people can come in.")
    signal = repo.complete(3)

    assert repo.run("close", "--yes", cwd=tree.path).code == 0

    assert repo.git("log", "-1", "--format=%B") == "Add login\n\nSo that people can come in."
    assert [entry["branch"] for entry in repo.registry["3"]] == [sibling.branch]
    assert signal.exists()


@pytest.mark.slow
def test_three_plans_started_at_once_and_closed_at_once(repo):
    for name in "abc":
        pilot.plan(repo, name)
    with ThreadPoolExecutor(3) as pool:
        trees = list(pool.map(lambda _: pilot.start(repo, "--plan"), range(3)))
        for tree in trees:
            tree.commit({f"{tree.path.name}.py": "pass\n"})
        runs = list(pool.map(lambda tree: repo.run("close", "--yes", cwd=tree.path), trees))

    assert [run.code for run in runs] == [0, 0, 0], runs
    assert sorted(repo.git("log", "--format=%s").split()) == ["A", "B", "Begin", "C"]
    assert len(list(repo.path.glob("*.py"))) == 3
    assert (plans(repo), pilot.marks(repo)) == (["done/a.md", "done/b.md", "done/c.md"], [])
    assert (repo.branches(), repo.git("status", "--porcelain", "-uno")) == (["main"], "")


def test_a_pointer_that_has_come_to_name_another_plan_stays(repo):
    pilot.started(repo, "a")

    run = converse(repo, "close", "a", answers=["y"], meanwhile=lambda: pilot.started(repo, "b"))

    assert run.code == 0
    assert pilot.marks(repo) == ["b.md.lock", "feature_b.txt", "main.txt"]


def test_nothing_changes_without_a_yes(repo):
    tree = pilot.started(repo)
    repo.commit({"meanwhile.txt": "text\n"})
    before = picture(repo.path, tree.path, repo.path / ".git")

    dry = repo.run("close", "--dry-run", "--json")
    assert (dry.code, dry.json["dry_run"], len(dry.json["removed"])) == (0, True, 4)
    assert repo.run("close").code == 2
    declined = converse(repo, "close", answers=["n"])
    assert (declined.code, "Squash 1 commit" in declined.out) == (0, True)

    assert picture(repo.path, tree.path, repo.path / ".git") == before


def test_a_commit_made_after_the_preview_stops_the_close(repo):
    tree = pilot.started(repo)
    base = repo.git("rev-parse", "main")

    run = converse(repo, "close", answers=["y"], meanwhile=lambda: tree.commit({"late.py": "pass\n"}))

    assert (run.code, "changed after the preview" in run.err) == (1, True)
    assert (repo.git("rev-parse", "main"), tree.path.exists()) == (base, True)


def test_a_worktree_in_use_stays_with_its_plan_until_a_second_close(repo, sleeper):
    tree = pilot.started(repo)
    server = sleeper(tree.path)

    assert repo.run("close", "--yes").code == 3
    assert (plans(repo), len(pilot.marks(repo))) == (["in_progress/add_login.md"], 3)

    server.kill()
    server.wait()
    assert repo.run("close", "--yes").code == 0
    assert (repo.git("rev-list", "--count", "main"), plans(repo)) == ("2", ["done/add_login.md"])


def test_a_worktree_that_was_deleted_by_hand_is_still_merged(repo):
    shutil.rmtree(pilot.started(repo).path)

    assert repo.run("close", "--yes").code == 0
    assert ((repo.path / "add_login.py").exists(), repo.branches()) == (True, ["main"])


def test_a_plan_with_no_worktree_only_moves_and_a_done_one_takes_nothing_else(repo):
    bystander = repo.worktree("shop-p3", phase=3, merged="squash")
    repo.write(".pilot/plan/in_progress/a/plan.md")
    repo.write(".pilot/plan/done/a/plan.md", "an earlier one\n")

    for _ in range(2):
        assert repo.run("close", "a", "--force").code == 0

    earlier, moved = plans(repo)
    assert (earlier, moved[:14]) == ("done/a/plan.md", "done/a_closed_")
    assert bystander.path.exists()


def test_emptying_the_trash_leaves_the_done_plan(repo):
    pilot.started(repo)
    repo.run("close", "--yes")

    assert repo.run("trash", "empty", "--force").code == 0
    assert plans(repo) == ["done/add_login.md"]


def test_a_tracked_plan_that_the_branch_ticked_off_ends_up_only_in_done(repo):
    name = ".pilot/plan/pending/a.md"
    repo.commit({name: "# A\n\n- [ ] write it\n"})
    tree = pilot.start(repo, "--plan")
    tree.commit({name: "# A\n\n- [x] write it\n"})

    assert repo.run("close", "--yes").code == 0
    assert plans(repo) == ["done/a.md"]
    assert "[x]" in repo.git("show", f"main:{name}")


@pytest.mark.parametrize("state", ["in_progress", "done"])
@pytest.mark.slow
def test_the_branch_may_edit_or_move_a_tracked_plan_in_progress(repo, state):
    tree = pilot.started(repo, "a")
    name = ".pilot/plan/in_progress/a.md"
    text = (repo.path / name).read_text()
    repo.commit({name: text})
    tree.git("merge", "main")
    tree.commit({name: None} | {f".pilot/plan/{state}/a.md": f"{text}\nAll ticked off.\n"})

    assert repo.run("close", "--yes").code == 0

    assert (plans(repo), pilot.marks(repo), repo.branches()) == (["done/a.md"], [], ["main"])
    assert "All ticked off" in (repo.path / ".pilot/plan/done/a.md").read_text()


def test_an_absolute_path_means_its_own_repository_and_not_the_callers(repo, tmp_path):
    other = Repo.create(tmp_path / "blog")
    for each in (repo, other):
        pilot.started(each)

    assert other.run("close", repo.path / ".pilot/plan/in_progress/add_login.md", "--yes").code == 0

    assert (plans(repo), plans(other)) == (["done/add_login.md"], ["in_progress/add_login.md"])


@pytest.mark.parametrize("from_worktree", [False, True])
def test_the_only_plan_in_progress_is_closed_with_the_active_worktree(repo, from_worktree):
    repo.git("branch", "next")
    tree = repo.worktree("claude-pilot-wt-wt_17", "wt_17")
    active = repo.write(".pilot/worktree_active.txt", f"{tree.path}\n  Branch: wt/17\n  Main Branch: next\n")
    pilot.plan(repo, "add_login", "in_progress")

    assert repo.run("close", "--yes", cwd=(tree if from_worktree else repo).path).code == 0

    assert repo.git("log", "-1", "--format=%s", "next") == "Add login"
    assert (plans(repo), repo.branches(), active.exists()) == (["done/add_login.md"], ["main", "next"], False)


def test_an_active_worktree_from_before_the_plan_is_not_merged_for_it(repo):
    backdate(repo.write(".pilot/worktree_active.txt", f"{repo.worktree('abandoned').path}\n"), 9)
    pilot.plan(repo, f"{time.strftime('%Y%m%d')}_login", "in_progress")

    run = repo.run("close", "--yes")

    assert (run.code, "worktree_active.txt" in run.err) == (2, True)


def test_what_is_unclear_is_refused(repo):
    def refusal(*args):
        run = repo.run("close", *args, "--yes")
        assert run.code == 2
        return run.err

    assert "no plan is in progress" in refusal()
    switched, _ = pilot.started(repo, "a"), pilot.started(repo, "b")
    pilot.plan(repo, "c")
    switched.git("switch", "-c", "experiment")
    assert "name the one to close: a, b" in refusal()
    assert "was started on feature/a" in refusal("a")
    assert "has not been started" in refusal("c")
    assert "main checkout" in refusal(".")
    assert "work is merged into main" in refusal("main")
    assert "message is empty" in refusal("b", "-m", " ")
    pilot.plan(repo, "d", "in_progress")
    pilot.plan(repo, "e", "in_progress")
    repo.write(".pilot/worktree_active.txt", f"{repo.worktree('active').path}\n")
    assert "worktree_active.txt" in refusal("d")
    assert repo.git("rev-list", "--count", "main") == "1"


@pytest.mark.parametrize("flag", ["--yes", "--dry-run"])
def test_a_conflict_is_a_dry_run_only_if_one_was_asked_for(repo, flag):
    pilot.started(repo, files={"README.md": "theirs\n"})
    repo.commit({"README.md": "ours\n"})

    run = repo.run("close", flag, "--json")

    assert (run.code, run.json["conflicts"], run.json["dry_run"]) == (1, ["README.md"], flag == "--dry-run")


def test_a_half_done_switch_is_taken_back_beside_a_file_named_head(repo):
    old, new = repo.commit({"HEAD": "a file\n"}), repo.commit({"new.txt": "new\n"})
    repo.git("reset", "--soft", old)
    git = Git(repo.path)
    squash.finish_at_head(git, squash.find_partial_switch(git, old, new, ()))
    assert repo.git("diff", "--cached", "--name-only") == ""
