"""Real mounts, in a namespace that only the test's own shell sees."""

import shlex
import shutil
import subprocess

import pytest

from support import trash
from support.repo import WORKTIDY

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
