"""`start` and `close`, disturbed before one step. Each function says whether the command came that far."""

import os

from support import faults, pilot, trash
from support.files import picture
from support.mounts import in_namespace
from worktidy.app.commands.close import Close
from worktidy.app.commands.start import Start
from worktidy.app.project import Project
from worktidy.core.errors import WorktidyError

STARTS = {"plan": ("--plan", "login"), "phase": ("3", "login")}
ON_A_FULL_DISK = ("close login --yes", "start --plan cart", "start 3 cart")
BEFORE = {"edited.py": "old\n", "deleted.py": "old\n", "mine.py": "old\n"}
FEATURE = {"edited.py": "new\n", "deleted.py": None, "src/added.py": "new\n"}


def interruptions(repo):
    return [
        each.message for each in Project.open(repo.path).status().problems if "interrupted" in each.message
    ]


def assert_reported(repo, command, has_changed):
    """A kill before the journal is written has changed nothing, and leaves nothing to report."""
    said = interruptions(repo)
    assert any(f"a {command} was interrupted" in each for each in said) or not (said or has_changed), said


def kill_start(repo, noun, step):
    """It is reported, `undo` takes it back whole, and a retry works with or without that."""
    pilot.plan(repo, "login")
    pilot.pointer(repo, "main", pilot.plan(repo, "other", "in_progress"))

    def state():
        return picture(repo.path), repo.branches(), repo.git("worktree", "list"), os.listdir(repo.path.parent)

    before = state()
    if not faults.killed_at(repo, step, "start", *STARTS[noun]):
        return False
    assert_reported(repo, "start", state() != before)
    trash.undo(repo)
    assert (state(), interruptions(repo)) == (before, [])

    faults.killed_at(repo, step, "start", *STARTS[noun])  # a second run has fewer steps
    if interruptions(repo) or state() == before:
        trash.perform(repo, Start(noun, [word for word in STARTS[noun] if word != "--plan"], repo.path))
    [tree] = [
        item for item in Project.open(repo.path).status().items if item.kind == "worktree" and item.owner
    ]
    assert (tree.path / "README.md").exists() and repo.branches() == sorted([tree.branch, "main"])
    assert (interruptions(repo), list(repo.path.rglob("*.worktidy"))) == ([], [])
    return True


def _with_feature(repo):
    repo.commit(BEFORE)
    tree = pilot.started(repo, "login", FEATURE)
    repo.write("mine.py", "edited\n")
    return tree


def _held(repo, names, commit=None):
    """What a commit holds, or else the main checkout's files."""
    if commit:
        texts = {name: repo.git("show", f"{commit}:{name}", check=False) for name in names}
        return {name: f"{text}\n" if text else None for name, text in texts.items()}
    return {name: (repo.path / name).read_text() if (repo.path / name).exists() else None for name in names}


def _close(repo):
    return trash.perform(repo, Close("login", repo.path))


def _assert_closed(repo, tree):
    assert _held(repo, FEATURE, "main") == _held(repo, FEATURE) == FEATURE
    assert (repo.path / "mine.py").read_text() == "edited\n"
    assert (tree.path.exists(), repo.branches(), pilot.marks(repo)) == (False, ["main"], [])
    assert [path.parent.name for path in repo.path.glob(".pilot/plan/*/*.md")] == ["done"]
    assert interruptions(repo) == []


def kill_close(repo, step, *, undo_first):
    tree = _with_feature(repo)
    base, before = repo.git("rev-parse", "main"), picture(repo.path)
    if not faults.died_at(step, lambda: _close(repo)):
        return False
    assert_reported(repo, "close", picture(repo.path) != before)
    if undo_first:
        trash.undo(repo)
        is_merged = repo.git("rev-parse", "main") != base
        assert _held(repo, FEATURE) == (
            FEATURE if is_merged else {name: BEFORE.get(name) for name in FEATURE}
        )
        assert repo.git("status", "--porcelain", "-uno") == "M mine.py"
        assert interruptions(repo) == []
        if not tree.path.exists():  # only its journal was left to delete
            _assert_closed(repo, tree)

    _close(repo)

    _assert_closed(repo, tree)
    assert (repo.git("rev-parse", "main~"), repo.git("status", "--porcelain", "-uno")) == (base, "M mine.py")
    return True


def commit_during_close(repo, step):
    """A `git commit -a` in main, a second close and a second commit never revert the feature."""
    tree = _with_feature(repo)
    with faults.before_step(step, lambda _: repo.git("commit", "-qam", "Meanwhile")) as hit:
        try:
            _close(repo)
        except WorktidyError as error:
            assert "nothing was merged" in str(error)
    if not hit:
        return False
    assert repo.git("status", "--porcelain", "-uno") == ""

    _close(repo)
    repo.write("README.md", "later\n")
    repo.git("commit", "-qam", "Later")

    _assert_closed(repo, tree)
    return True


def fill_the_disk(repo, command, *kilobytes):
    """Run a command with each amount of room, until it fits. Returns how often it failed.

    After a failure all is as it was, and the command works once there is room.
    """
    repo.commit({"big.txt": "old\n" * 40_000})
    said = in_namespace(
        repo.path.parent,
        f"""
        top=$PWD
        mkdir small; mount -t tmpfs -o size=3m tmpfs small
        git clone -q shop small/shop; cd small/shop
        mkdir -p .pilot/plan/pending
        for plan in login cart; do seq 3000 >.pilot/plan/pending/$plan.md; done
        worktidy start 2 search; tree=$(worktidy start --plan login)
        yes new | head -n 100000 | tee "$tree/big.txt" >"$tree/added.txt"
        git -C "$tree" add .; git -C "$tree" commit -qm Feature
        state() {{
            git for-each-ref refs/heads && git worktree list && git --no-optional-locks status --porcelain
            find .. -name .git -prune -o -type f -exec cksum {{}} + | sort && cksum .git/info/exclude
        }}
        before=$(state)
        cp -a .. "$top/saved"

        for room in {" ".join(map(str, kilobytes))}; do
            cd "$top"; find small -mindepth 1 -delete; cp -a saved/. small; cd small/shop
            git update-index --refresh
            cat /dev/zero >../.git || true  # `state` skips this name
            truncate -s -"$room"K ../.git

            if worktidy {command}; then exit; fi

            echo "it failed"
            rm ../.git
            if git cat-file -e main:added.txt; then git diff --exit-code HEAD
            else test "$(state)" = "$before"; fi
            worktidy {command}
            git diff --exit-code HEAD
            git fsck --no-dangling
        done
        """,
    )
    return said.count("it failed")
