"""Each situation keeps its verdict and its reason codes. It may gain more."""

import re
import shutil
from pathlib import Path

from contract import sample, shapes
from contract.shapes import codes, find, label, printed
from support import apps, pilot
from support.orc import Orc
from support.repo import Repo, Tree, days_ago

RELEASED = """
    main-checkout default-branch target-branch symbolic-branch protected-by-setting holds-worktree
    holds-repository moved out-of-reach not-this-repository not-a-worktree unreadable
    live-process live-executor live-lock locked index-lock unsaved-buffer checked-out
    unfinished recently-touched no-commits may-be-running dead-executor not-registered not-checked waiting
    unmerged-commits no-proof detached-commits staged-files modified-files hidden-edits untracked-files
    ignored-files paused-operation nested-repository submodule-work leftover-folder unique-record
    finished landed idle nothing-unique folder-deleted stale-entry stale-state named to-be-merged rebuildable
    stale-lock tracked-by-git changed cancelled failed clash deleted
    live-session pinned paused-session unseen-process open-window needed open-pull-request long-lived
    tool-branch home-checkout stray archived packed pushed not-pushed upstream-deleted merged-locally
    part-of-merged pull-request needed-to-resume
"""
NO_SUCH_PID = 99_999_999


def assert_judged(repo, expected):
    """`expected` gives each item's verdict, and then its codes."""
    items = {label(item): item for item in printed(repo.run("status", "--json"), shapes.STATUS)["items"]}
    found = {name: {item["verdict"], *codes(item)} for name, item in items.items()}
    lacking = {
        name: found.get(name)
        for name, words in expected.items()
        if set(words.split()) - found.get(name, set())
    }
    assert lacking == {}
    return items


def test_the_manual_still_has_every_code():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert set(RELEASED.split()) <= set(re.findall(r"`([a-z-]+)`", manual))


def test_work(repo, tmp_path):
    def finished(name):
        return repo.worktree(name, phase=1, commit=False)

    repo.complete(1)
    finished("unmerged").commit({"new.py": "pass\n"})
    (tree := finished("detached")).git("switch", "--detach")
    tree.commit({"loose.py": "pass\n"})
    (tree := finished("staged")).git("add", tree.write("staged.py", "print(1)\n"))
    finished("modified").write("README.md", "edited\n")
    (tree := finished("hidden")).git("update-index", "--assume-unchanged", "README.md")
    tree.write("README.md", "edited unseen\n")
    finished("untracked").write("notes.md", "notes\n")
    finished("ignored").write(".env", "MODE=mine\n")
    finished("paused").git("bisect", "start")
    Repo.create(finished("nested").path / "inner")
    (tree := finished("submodule")).git(
        "submodule", "add", Repo.create(tmp_path / "far/away/lib").path, "lib"
    )
    tree.git("commit", "-m", "Add lib")
    tree.write("lib/README.md", "edited in lib\n")
    shutil.rmtree((tree := finished("forgotten")).entry)
    tree.write("notes.md", "more notes\n")
    work = {
        "worktree detached": "detached-commits",
        "worktree staged": "staged-files",
        "worktree modified": "modified-files",
        "worktree hidden": "hidden-edits",
        "worktree untracked": "untracked-files",
        "worktree ignored": "ignored-files",
        "worktree paused": "paused-operation",
        "worktree nested": "nested-repository",
        "worktree submodule": "submodule-work",
        "folder forgotten": "leftover-folder",
        "branch unmerged": "unmerged-commits",
    }

    items = assert_judged(repo, {name: f"has-work {code}" for name, code in work.items()})

    assert [name for name, code in work.items() if code not in codes(items[name], "work")] == []


def test_protection(repo, tmp_path):
    repo.git("branch", "master")
    repo.git("branch", "release")
    repo.git("branch", "hotfix/vat")
    repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    repo.write(".worktidy.toml", 'target_branch = "release"\nprotect = ["hotfix/*"]\n')
    outer = repo.worktree("outer", phase=1, commit=False)
    repo.worktree("inner", at=outer.path / "inner")
    repo.worktree("moved").path.rename(tmp_path / "elsewhere")
    (foreign := repo.worktree("foreign")).entry.joinpath("gitdir").write_text("C:/code/foreign/.git\n")
    shutil.rmtree(foreign.path)
    shutil.rmtree((replaced := repo.worktree("replaced")).path)
    Repo.create(replaced.path)
    repo.register(1, Tree(tmp_path).write("thesis/draft.md").parent, "gone")
    repo.complete(1)

    protected = {
        "worktree shop": "main-checkout",
        "branch master": "default-branch",
        "branch release": "target-branch",
        "branch alias": "symbolic-branch",
        "branch hotfix/vat": "protected-by-setting",
        "worktree outer": "holds-worktree",
        "worktree moved": "moved",
        "worktree foreign": "out-of-reach",
        "worktree replaced": "not-this-repository",
        "folder thesis": "not-a-worktree",
    }
    assert_judged(repo, {name: f"protected {code}" for name, code in protected.items()})


def test_use_and_progress(repo, home, sleeper):
    def claude(name, pid):
        tree = repo.worktree(
            name, f"worktree-{name}", at=repo.path / ".claude/worktrees" / name, merged="squash"
        )
        repo.git("worktree", "lock", "--reason", f"claude agent {name} (pid {pid})", tree.path)

    alive = sleeper(home).pid
    sample.everything(repo)
    sleeper(repo.worktree("busy").path)
    repo.git("worktree", "lock", repo.worktree("locked").path)
    (repo.worktree("committing").entry / "index.lock").touch()
    claude("agent-a0000001", alive)
    claude("agent-a0000002", NO_SUCH_PID)
    orc = Orc(repo, home, "yaml")
    orc.task("TASK-003", "running", merged=None, executor_pid=alive)
    orc.task("TASK-004", "running", merged=None, executor_pid=NO_SUCH_PID)
    repo.worktree("fresh", commit=False)
    repo.worktree("abc", "cursor/abc", at=home / ".cursor/worktrees/shop/abc", merged="squash")
    repo.git("branch", "ancient", repo.git("rev-list", "--max-parents=0", "main"), env=days_ago(20))
    shutil.rmtree(repo.worktree("deleted", phase=1, merged="squash").path)
    pilot.plan(repo, "add_coupons", "done")
    repo.commit({".pilot/plan/active/old.txt": str(repo.path / ".pilot/plan/done/add_coupons.md")})
    pilot.plan(repo, "add_vat", "done")
    pilot.lock(repo, "add_vat")

    assert_judged(
        repo,
        {
            "worktree busy": "in-use live-process",
            "worktree locked": "in-use locked",
            "worktree committing": "in-use index-lock",
            "worktree agent-a0000001": "in-use live-lock",
            "worktree agent-a0000002": "stale-lock",
            "worktree orc-TASK-003": "in-use live-executor",
            "worktree orc-TASK-004": "active unfinished dead-executor",
            "branch phase-4/cart": "in-use checked-out",
            "worktree fresh": "active recently-touched no-commits",
            "worktree abc": "active may-be-running",
            "state phase-3-complete": "active waiting",
            "worktree login": "safe finished landed",
            "branch ancient": "safe idle nothing-unique",
            "worktree deleted": "safe folder-deleted",
            "entry of 2": "safe stale-entry",
            "state add_vat.md.lock": "safe stale-state",
            "state old.txt": "tracked-by-git",
        },
    )


def test_a_branch_that_is_only_named_like_a_phases(repo):
    repo.git("branch", "phase-7/vat")
    kept = printed(repo.run("cleanup", "7", "-n", "--json"), shapes.REMOVAL, 3, removed=[])["kept"]
    assert "not-registered" in codes(find(kept, "branch phase-7/vat"))


def test_a_clone_that_lacks_the_history(repo, tmp_path):
    repo.worktree("vat")
    repo.commit({"later.txt": "later\n"})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "shallow")
    (shallow := Repo(tmp_path / "shallow")).git("branch", "vat", "origin/vat")
    assert_judged(shallow, {"branch vat": "no-proof"})


def test_sessions(repo, home):
    sessions = {"t3-code": "running", "codex": "pinned", "claude-squad": "paused"}
    for app, state in sessions.items():
        place, branch = apps.PLACES[app]
        tree = repo.worktree(app, branch, at=(repo.path.parent / place).with_name(app), merged="squash")
        apps.record(app, repo.path, tree, f"Ask {app}", state)

    items = assert_judged(
        repo,
        {
            "worktree t3-code": "in-use live-session",
            "worktree codex": "in-use pinned",
            "worktree claude-squad": "in-use paused-session",
        },
    )

    shapes.checked(items["worktree codex"], {"owner": {"harness": "codex"}}, title="Ask codex")


def test_the_branch_of_an_archived_session(repo):
    tree = apps.merged_worktree(repo, "copilot")
    repo.git("worktree", "remove", tree.path)
    apps.record("copilot", repo.path, tree, "Fix the VAT", "archived")
    assert_judged(repo, {f"branch {tree.branch}": "safe needed-to-resume"})


def test_branches_and_their_remote(repo, tmp_path):
    repo.git("init", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    for name in ("pushed", "unpushed", "pruned"):
        repo.git("worktree", "remove", repo.worktree(name).path)
    repo.git("push", "-u", "origin", "main", "pushed", "pruned")
    repo.git("push", "origin", ":pruned")
    (tree := repo.worktree("lower")).git("switch", "-c", "upper")
    tree.commit({"lower.txt": "rewritten\n"})
    repo.land("upper")
    repo.git("branch", "release/8.1")
    repo.git("branch", "gh-pages")
    (repo.path / "link").symlink_to(repo.worktree("linked", merged="squash").path)

    assert_judged(
        repo,
        {
            "branch pushed": "pushed",
            "branch unpushed": "not-pushed",
            "branch pruned": "upstream-deleted",
            "branch upper": "merged-locally",
            "branch lower": "part-of-merged",
            "branch release/8.1": "long-lived",
            "branch gh-pages": "tool-branch",
            "worktree linked": "in-use needed",
        },
    )
    printed(repo.run("show", "pushed", "--json"), shapes.SHOW, pushed=True, pushed_to=["origin/pushed"])


def test_a_bare_repositorys_only_checkout(repo, tmp_path):
    repo.git("clone", "--bare", repo.path, tmp_path / "bare.git")
    (bare := Repo(tmp_path / "bare.git")).git("worktree", "add", "-b", "work", tmp_path / "work")
    assert_judged(bare, {"worktree work": "home-checkout"})
