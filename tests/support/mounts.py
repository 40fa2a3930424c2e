"""Real mounts, in a namespace that only one shell sees."""

import shlex
import shutil
import subprocess

import pytest

from support.repo import WORKTIDY
from support.systems import require

_UNSHARE = ["unshare", "--map-root-user", "--mount"]


def in_namespace(folder, script):
    """Run a shell script that may mount, and may call `worktidy`. Returns its output."""
    require("linux")
    probe = [*_UNSHARE, "mount", "-t", "tmpfs", "tmpfs", folder]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user may not mount in a private namespace")
    script = f'set -eux; worktidy() {{ {shlex.join(WORKTIDY)} "$@"; }}\n{script}'
    done = subprocess.run([*_UNSHARE, "sh", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
