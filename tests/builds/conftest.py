"""The real installers and build tools. They download packages, so these tests have a command of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# The tools keep the user's own HOME, since it may name their registries and toolchains.
USER_ENVIRONMENT = dict(os.environ)
NODE_TOOLS = ("pnpm@10.34.10", "yarn@1.22.22", "berry@npm:@yarnpkg/cli-dist@4.19.0", "bun@1.5.0")
PYTHON_TOOLS = ("poetry==2.5.4", "pipenv==2026.14.2")
UV = Path(sys.executable).with_name("uv")


def _run(command, cwd, environment):
    done = subprocess.run(
        command, cwd=cwd, env=USER_ENVIRONMENT | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session")
def shell(tmp_path_factory):
    """Run a line of shell with every tool on the PATH. Their caches lie on the tests' file system."""
    top = tmp_path_factory.mktemp("tools")
    (top / "package.json").write_text('{"allowScripts": {"bun": true}}')
    _run(["npm", "install", "--no-audit", "--no-fund", *NODE_TOOLS], top, {})
    _run([UV, "venv", "--python", sys.executable, top / "python"], top, {})
    _run([UV, "pip", "install", "--python", top / "python", *PYTHON_TOOLS], top, {})
    (top / "bin").mkdir()
    for name, target in {
        "pnpm": top / "node_modules/pnpm/bin/pnpm.cjs",
        "yarn": top / "node_modules/yarn/bin/yarn.js",
        "berry": top / "node_modules/berry/bin/yarn.js",
        "bun": top / "node_modules/.bin/bun",
        "poetry": top / "python/bin/poetry",
        "pipenv": top / "python/bin/pipenv",
        "uv": UV,
    }.items():
        (top / "bin" / name).symlink_to(target)
    registry = _run(["npm", "config", "get", "registry"], top, {})
    environment = {
        "PATH": f"{top / 'bin'}{os.pathsep}{USER_ENVIRONMENT['PATH']}",
        "PYTHON": sys.executable,
        "REGISTRY": registry,
        "CACHES": str(top / "caches"),
        "VIRTUAL_ENV": "",
        "BUN_INSTALL_CACHE_DIR": str(top / "caches/bun"),
        "POETRY_CACHE_DIR": str(top / "caches/poetry"),
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        "UV_CACHE_DIR": str(top / "caches/uv"),
    }
    return lambda tree, line: _run(["sh", "-ec", line], tree.path, environment)
