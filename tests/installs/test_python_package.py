"""Each installer, and each kind of source, gives a command that does the main job."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes

import pytest

import worktidy
from installs.handshake import first_warning


def with_pip(installer, source, folder):
    installer("venv", "--without-pip", folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    installer("pip", "--python", folder, "install", "--no-compile", source)
    return scripts


def with_pipx(installer, source, folder):
    places = {"PIPX_HOME": folder, "PIPX_BIN_DIR": folder / "bin", "PIPX_MAN_DIR": folder / "man"}
    options = ["--backend=pip", "--pip-args=--no-compile", "--python", sys.executable]
    installer("pipx", "install", *options, source, **places)
    return folder / "bin"


def with_uv(installer, source, folder):
    places = {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": folder / "bin"}
    installer("uv", "tool", "install", "--python", sys.executable, source, **places)
    return folder / "bin"


@pytest.mark.parametrize(("install", "source"), [(with_pip, "wheel"), (with_pipx, "git"), (with_uv, "sdist")])
def test_the_installed_command_cleans_up_and_undoes(
    install, source, sources, installer, repo, tmp_path, monkeypatch
):
    program = install(installer, sources[source], tmp_path / "installed here") / "worktidy"
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(*arguments):
        return subprocess.run(
            [program, *arguments], cwd=repo.path, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    merged = repo.worktree("shop-p3-01", phase=3, merged="squash")
    assert worktidy.__version__ in run("--version")
    assert "shop-p3-01" in run("status")
    assert "shop-p3-01" in first_warning([program, "serve"], repo.path)
    assert len(json.loads(run("cleanup", "3", "--yes", "--json"))["removed"]) >= 2
    assert (merged.path.exists(), repo.branches()) == (False, ["main"])
    run("undo")
    assert merged.git("branch", "--show-current") == "shop-p3-01"
    assert json.loads(run("demo", str(tmp_path / "sample"), "--json"))["items"]


def test_the_wheel_holds_the_source_and_nothing_else(sources, source_files):
    info = f"worktidy-{worktidy.__version__}.dist-info/"
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        assert {name for name in wheel.namelist() if not name.startswith(info)} == source_files
        metadata = message_from_bytes(wheel.read(f"{info}METADATA"))
    assert sources["wheel"].name.endswith("-py3-none-any.whl")
    assert metadata["Requires-Python"] == ">=3.11"
    assert metadata["Summary"]


def test_the_sdist_holds_no_client_and_no_tools(sources):
    with tarfile.open(sources["sdist"]) as sdist:
        top = {name.split("/")[1] for name in sdist.getnames()}
    assert {"PKG-INFO", "README.md", "pyproject.toml", "server"} <= top
    assert not top & {"client-vscode", "node_modules", "scripts", ".ci", ".tools", ".venv", "build", "dist"}
