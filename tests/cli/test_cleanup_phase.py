import os
import shutil

import pytest

from support.terminal import at_terminal


@pytest.fixture
def phase(repo):
    trees = [repo.worktree(f"shop-p3-0{n}", f"phase/3/plan-0{n}", phase=3, merged="squash") for n in (1, 2)]
    repo.complete(3)
    return trees


def test_it_takes_what_the_phase_owns_and_nothing_that_looks_alike(repo, phase):
    other = repo.worktree("shop-p30-01", "phase/30/plan-01", phase=30, merged="merge")
    lookalike = repo.worktree("shop-p3-09", "phase/3/plan-09", merged="merge")
    others_signal = repo.complete(30)
    wave = repo.write(".ralph/merge-signals/phase-3-wave-1-complete", "{}")
    rollback = repo.write(".ralph/merge-rollback.json", '{"phase": 3}')

    run = repo.run("cleanup", "3", "--yes", "--json")

    assert (run.code, run.json["kept"], run.json["failed"]) == (0, [], [])
    assert [item["kind"] for item in run.json["removed"]] == [
        *["worktree"] * 2,
        *["branch"] * 2,
        *["state"] * 2,
    ]
    assert not any(path.exists() for path in (phase[0].path, phase[1].path, wave, rollback))
    assert all(path.exists() for path in (other.path, lookalike.path, others_signal))
    assert repo.branches() == ["main", "phase/3/plan-09", "phase/30/plan-01"]
    assert "shop-p3-01" not in repo.git("worktree", "list")
    assert list(repo.registry) == ["version", "30"]


def test_what_is_kept_stays_registered_with_the_signals(repo, phase):
    phase[1].write("notes.md")
    rollback = repo.write(".ralph/merge-rollback.json", '{"phase": 3}')

    run = repo.run("cleanup", "3", "--yes")

    assert run.code == 3
    assert "notes.md" in run.out
    assert f"worktidy remove --force {phase[1].path.name}" in run.out
    assert [entry["branch"] for entry in repo.registry["3"]] == ["phase/3/plan-02"]
    assert rollback.exists() and (repo.path / ".ralph/merge-signals/phase-3-complete").exists()


def test_force_takes_the_dirty_worktree_and_undo_brings_everything_back(repo, phase):
    notes = phase[1].write("notes.md", "mine\n")
    registry = repo.registry_file.read_bytes()

    assert repo.run("cleanup", "3", "--force").code == 0
    assert not notes.exists() and repo.registry == {"version": 1}

    assert repo.run("undo").code == 0
    assert notes.read_text() == "mine\n"
    assert repo.registry_file.read_bytes() == registry
    assert repo.branches() == ["main", "phase/3/plan-01", "phase/3/plan-02"]


def test_an_unmerged_branch_is_kept_and_its_clean_worktree_goes(repo):
    tree = repo.worktree("login", phase=3)

    run = repo.run("cleanup", "3", "--yes", "--json")

    assert (run.code, run.names("removed"), run.names("kept")) == (3, ["login"], ["login"])
    assert not tree.path.exists() and "login" in repo.branches() and "3" in repo.registry
    assert run.json["kept"][0]["next_command"] == "worktidy remove --force login"
    assert repo.run("remove", "--force", "login").code == 0
    assert (repo.branches(), repo.registry) == (["main"], {"version": 1})


def test_an_entry_for_the_main_checkout_claims_only_its_branch(repo):
    for number, path in enumerate(["__MAIN_WORKTREE__", repo.path, f"{repo.path}/", "."]):
        repo.git("branch", f"phase-3/auth{number}")
        repo.register(3, path, f"phase-3/auth{number}")

    run = repo.run("cleanup", "3", "--force", "--json")

    assert (run.code, run.names("removed")) == (0, [f"phase-3/auth{number}" for number in range(4)])
    assert (repo.path / "README.md").exists() and repo.registry == {"version": 1}


def test_a_branch_that_the_main_checkout_is_on_is_kept(repo):
    repo.git("switch", "-qc", "phase-3/auth")
    repo.register(3, "__MAIN_WORKTREE__", "phase-3/auth")
    run = repo.run("cleanup", "3", "--force", "--json")
    assert (run.code, run.json["kept"][0]["verdict"]) == (3, "in-use")


@pytest.mark.parametrize("folder", ["../photos", "src", "..", ".git"])
def test_a_plain_folder_and_the_default_branch_are_never_touched(repo, folder):
    file = repo.write(f"{folder}/mine.txt")
    repo.register(3, (repo.path / folder).resolve(), "main")

    run = repo.run("cleanup", "3", "--force", "--json")

    assert (run.code, run.json["removed"]) == (3, [])
    assert [item["verdict"] for item in run.json["kept"]] == ["protected", "protected"]
    assert file.exists() and repo.branches() == ["main"]
    assert repo.run(*run.json["kept"][0]["next_command"].split()[1:]).code == 0
    assert repo.registry == {"version": 1}


def test_runtime_files_do_not_make_a_worktree_dirty(repo, phase):
    for name in (".ralph_session", "live.log", "progress.json", "@fix_plan.md", ".ralph/fix_plan.md"):
        phase[0].write(name)
    assert repo.run("cleanup", "3", "--yes").code == 0
    assert not phase[0].path.exists()


def test_what_is_already_gone_is_no_error(repo, phase):
    shutil.rmtree(phase[0].path)
    repo.git("worktree", "remove", phase[1].path)
    repo.git("branch", "-D", phase[1].branch)

    assert repo.run("cleanup", "3", "--yes").code == 0
    assert (repo.branches(), repo.registry) == (["main"], {"version": 1})
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_one_failure_does_not_stop_the_rest(repo, phase):
    repo.write(".git/refs/heads/phase/3/plan-01.lock", "")

    run = repo.run("cleanup", "3", "--yes", "--json")

    assert (run.code, run.names("failed")) == (1, ["phase/3/plan-01"])
    assert run.names("removed") == ["phase/3/plan-02", "shop-p3-01", "shop-p3-02"]
    assert [entry["branch"] for entry in repo.registry["3"]] == ["phase/3/plan-01"]


def test_an_empty_phase_has_nothing_to_clean(repo):
    run = repo.run("cleanup", "7")
    assert (run.code, run.out) == (0, "Nothing to clean in phase 7.\n")
    assert not (repo.path / ".git/worktidy").exists()


def test_unregistered_branches_are_named_and_only_force_takes_them(repo):
    for name in ("phase-3/auth", "phase/3/plan-01", "phase-30/auth", "phase-3.1/auth"):
        repo.git("branch", name)
    tree = repo.worktree("shop-p3-02", "phase/3/plan-02", merged="merge")

    run = repo.run("cleanup", "3", "--yes", "--json")
    assert (run.code, run.json["removed"]) == (3, [])
    assert run.names("kept") == ["phase-3/auth", "phase/3/plan-01", "phase/3/plan-02"]
    assert run.json["kept"][0]["next_command"] == "worktidy cleanup 3 --force"

    forced = repo.run("cleanup", "3", "--force", "--json")
    assert forced.names("removed") == ["phase-3/auth", "phase/3/plan-01"]
    assert tree.path.exists()


@pytest.mark.parametrize(
    ("key", "typed", "goes"), [("03", "3", True), ("3", "03", True), ("3.10", "3.1", False)]
)
def test_spellings_of_a_phase(repo, key, typed, goes):
    tree = repo.worktree("login", phase=key, merged="merge")
    assert repo.run("cleanup", typed, "--yes").code == 0
    assert tree.path.exists() is not goes


def test_a_dry_run_shows_the_same_plan_with_the_same_exit_code(repo, phase):
    phase[1].write("notes.md")

    dry = repo.run("cleanup", "3", "--dry-run", "--json")
    assert phase[0].path.exists() and not (repo.path / ".git/worktidy").exists()
    real = repo.run("cleanup", "3", "--yes", "--json")

    assert (dry.code, dry.json["dry_run"], dry.json["operation"]) == (real.code, True, None)
    assert (dry.names("removed"), dry.names("kept")) == (real.names("removed"), real.names("kept"))


def test_without_a_terminal_or_a_flag_nothing_changes(repo, phase):
    plain, as_json = repo.run("cleanup", "3"), repo.run("cleanup", "3", "--json")
    assert [(run.code, "--yes" in run.err) for run in (plain, as_json)] == [(2, True)] * 2
    assert "--yes" in as_json.json["error"]["message"]
    assert phase[0].path.exists()


def test_at_a_terminal_it_previews_and_asks(repo):
    for number, answers in enumerate([("n\n", "\n", "\x04", "y\n"), ("YES\n",)]):
        tree = repo.worktree(f"login{number}", phase=3, merged="merge")
        for typed in answers:
            run = at_terminal("cleanup", "3", cwd=repo.path, typed=typed)
            assert (run.code, tree.path.exists()) == (0, typed != answers[-1]), typed
            assert run.out.index(tree.branch) < run.out.index("[y/N]")


def test_bare_cleanup_takes_every_owned_safe_item(repo, phase):
    running = repo.worktree("running", phase=4)
    unowned = repo.worktree("mine", merged="merge")

    assert repo.run("cleanup", "--yes", cwd=running.path).code == 0
    assert repo.branches() == ["main", "mine", "running"]

    assert repo.run("cleanup", "--force", "--unowned").code == 0
    assert running.path.exists() and not unowned.path.exists()


def test_the_plan_is_shown_before_the_question_when_stdout_is_redirected(repo, phase):
    with open(os.devnull, "w") as nowhere:
        run = at_terminal("cleanup", "3", cwd=repo.path, typed="n\n", stdout=nowhere)
    assert run.out.index("shop-p3-01") < run.out.index("[y/N]")


@pytest.mark.parametrize("flag", ["--free", "--archive", "--failed"])
def test_state_refuses_the_flags_for_worktrees(repo, flag):
    result = repo.run("cleanup", "--state", flag, "--yes")

    assert result.code == 2
    assert f"--state and {flag} cannot be used together" in result.err
