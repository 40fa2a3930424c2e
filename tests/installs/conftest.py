import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.repo import Repo

ROOT = Path(__file__).resolve().parents[2]
# Installers keep the user's own HOME, since it may name their package index.
USER_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def installer():
    def run(*arguments, **env):
        done = subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            env=USER_ENVIRONMENT | {name: str(value) for name, value in env.items()},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def sources(tmp_path_factory, installer):
    """A wheel, an sdist and a git URL, all of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("sources")
    copy = Repo(folder / "worktidy")
    copy.path.mkdir()
    env = {"GIT_CONFIG_GLOBAL": os.devnull}
    copy.git("init", "-q", env=env)
    copy.git("--work-tree", ROOT, "add", "--all", env=env)
    copy.git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qmCopy", env=env)
    copy.git("checkout", "--", ".", env=env)
    installer("build", "--installer=uv", "--outdir", folder / "dist", copy.path)
    [wheel], [sdist] = folder.glob("dist/*.whl"), folder.glob("dist/*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{copy.path.as_uri()}"}


@pytest.fixture(scope="session")
def source_files():
    """What every package must hold under worktidy/."""
    server = ROOT / "server"
    files = (
        file for file in server.glob("worktidy/**/*") if file.is_file() and "__pycache__" not in file.parts
    )
    return {file.relative_to(server).as_posix() for file in files}
