"""Real mounts, in a namespace that only the test's own shell sees."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from support import trash
from support.repo import WORKTIDY

pytestmark = pytest.mark.slow

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def in_namespace(tmp_path):
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user may not mount in a private namespace")

    def run(script):
        script = f'set -eux; worktidy() {{ {shlex.join(WORKTIDY)} "$@"; }}\n{script}'
        done = subprocess.run([*UNSHARE, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_folder_mounted_in_the_trash_is_not_entered(repo, tmp_path, in_namespace):
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset/precious.txt").touch()
    tree = repo.worktree("cart")
    (tree.path / "data").mkdir()
    trash.remove_all(repo, tree)

    said = in_namespace(f"""
        mount --bind dataset {shlex.quote(str(trash.trashed_tree(repo) / "data"))}
        worktidy -C shop trash empty --force --json || echo "exit $?"
    """)

    assert "mounted inside it" in said and "exit 1" in said
    assert (tmp_path / "dataset/precious.txt").exists()


def test_on_a_full_disk_nothing_moves_and_the_trash_can_be_emptied(repo, in_namespace):
    said = in_namespace("""
        mkdir small && mount -t tmpfs -o size=2m tmpfs small
        git clone -q shop small/shop && cd small/shop
        git worktree add -q ../cart && git worktree add -q ../login
        head -c 500000 /dev/zero >../cart/data.bin
        worktidy remove --force ../cart
        cat /dev/zero >../filler || true

        worktidy remove --force --json ../login || echo "exit $?"
        git --no-optional-locks -C ../login status --short --branch
        worktidy trash empty --force
        worktidy remove --force ../login
    """)

    assert "No space left on device" in said and "exit 1\n## login" in said


FULL = """
    mkdir small && mount -t tmpfs -o size=12m tmpfs small
    git clone -q --no-hardlinks shop small/shop && cd small/shop
    git worktree add -q ../cart
    fill() { cat /dev/zero >>../filler || true; }
    room() { test "$(df --output=avail -k . | tail -1)" -gt 1500; }
    build() {
        mkdir -p ../cart/target/debug && echo '*' >../cart/target/.gitignore
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >../cart/target/CACHEDIR.TAG
        echo {} >../cart/target/.rustc_info.json
        head -c 2000000 /dev/urandom >../cart/target/debug/libapp.rlib
        echo mine >../cart/target/by-hand.log
    }
    expire_at_once() { mkdir -p ~/.config/worktidy; echo "trash_days = 0" >~/.config/worktidy/config.toml; }
    work() { echo notes >../cart/notes.md; git -C ../cart commit -q --allow-empty -m Unmerged; }
"""
EXPIRY = f"{shlex.quote(sys.executable)} -m worktidy.app.expiry ."


@pytest.mark.parametrize(
    ("before", "command"),
    [
        ("work", "worktidy remove --force --free cart"),
        ("work", "worktidy archive --yes cart"),
        ("work", "worktidy slim --yes cart"),
        ("work; worktidy remove --force cart", "worktidy slim --yes"),
        ("worktidy remove --force cart", "worktidy trash empty --yes"),
        (
            "worktidy remove --force cart; expire_at_once",
            EXPIRY,
        ),
    ],
    ids=["remove", "archive", "slim in place", "slim the trash", "trash empty", "expiry"],
)
def test_space_is_freed_on_a_disk_that_is_full(repo, in_namespace, before, command):
    check = (
        "worktidy undo; test -s ../cart/notes.md"
        if "work;" in f"{before};"
        else "worktidy undo || test $? = 1"
    )
    in_namespace(f"""{FULL}
        build; {before}; fill
        {command}
        room
        test "$(worktidy trash get cart target/by-hand.log)" = mine
        {check}
    """)


@pytest.mark.parametrize(
    "command", ["worktidy archive --yes cart", "worktidy remove --force --free cart", "worktidy slim --yes"]
)
def test_tracked_files_make_room_and_an_undo_that_does_not_fit_leaves_it_packed(repo, in_namespace, command):
    repo.commit({"film.bin": os.urandom(2_000_000)})
    said = in_namespace(f"""{FULL}
        work; {"worktidy remove --force cart" if "slim" in command else ":"}; fill
        {command}
        room; fill; truncate -s -500000 ../filler
        worktidy undo || echo "exit $?"
        test ! -e ../cart; test -z "$(ls .git/worktidy/files)"
        rm ../filler; worktidy undo
        cmp film.bin ../cart/film.bin; git -C ../cart status --short
    """)
    assert "No space left" in said and "exit 1" in said and said.endswith("\n?? notes.md\n")


def test_room_is_made_for_the_copy_of_large_unmerged_commits(repo, in_namespace):
    in_namespace(f"""{FULL}
        head -c 3000000 /dev/urandom >../cart/film.bin; cp ../cart/film.bin ../../film.bin
        git -C ../cart add film.bin; git -C ../cart commit -qm Film; build; fill
        worktidy remove --force --free cart
        room; rm ../filler; worktidy undo; cmp ../../film.bin ../cart/film.bin
    """)


def test_tracked_files_are_written_back_when_the_pack_does_not_fit(repo, in_namespace):
    repo.commit({"film.bin": os.urandom(1_000_000)})
    said = in_namespace(f"""{FULL}
        head -c 3000000 /dev/urandom >../cart/data.bin; fill
        worktidy remove --force --free cart || echo "exit $?"
        rm ../filler; worktidy undo; git -C ../cart status --short
    """)
    assert "exit 1" in said and said.endswith("\n?? data.bin\n") and " D " not in said
