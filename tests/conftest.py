import gc
import os
import subprocess
import sys

import pytest

from support import needs, systems
from support.repo import Repo

APP_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "OPENCODE_DB", "T3CODE_HOME", "COPILOT_HOME"),
    *("VSCODE_PORTABLE", "VSCODE_APPDATA", "APPDATA", "LOCALAPPDATA"),
    *("PYENV_ROOT", "VIRTUAL_ENV", "WORKON_HOME", "NPM_CONFIG_PREFIX", "npm_config_prefix"),
)
XDG_FOLDERS = {"CONFIG": ".config", "CACHE": ".cache", "DATA": ".local/share", "STATE": ".local/state"}


def pytest_addoption(parser):
    parser.addoption("--run-reftable", action="store_true", help="also test reftable; needs git 2.52")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*features): what some systems lack; see support/systems.py")


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.needs(*needs.of(item)))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        systems.require(*mark.args)


def pytest_sessionstart():
    systems.skip_at_calls_that_cannot_work()
    gc.set_threshold(100_000)  # or collecting garbage would take a tenth of the time


def pytest_collection_finish():
    gc.freeze()


def pytest_generate_tests(metafunc):
    if "init_options" in metafunc.fixturenames:
        formats = {"files": (), "sha256": ("--object-format=sha256",)}
        if metafunc.config.getoption("--run-reftable"):
            formats["reftable"] = ("--ref-format=reftable",)
        is_table = metafunc.definition.get_closest_marker("parametrize")
        cases = [
            pytest.param(options, id=name, marks=pytest.mark.slow if is_table and name == "sha256" else ())
            for name, options in formats.items()
        ]
        metafunc.parametrize("init_options", cases)


@pytest.fixture(scope="session", autouse=True)
def templates(tmp_path_factory):
    Repo.templates = tmp_path_factory.mktemp("templates")


@pytest.fixture
def any_repo(tmp_path, home, init_options):
    """A repository in each of git's storage formats."""
    return Repo.create(tmp_path / "shop", *init_options)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Shut out the user's own settings, caches and git config."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "ORC_", "CODEX_", "WORKTIDY_")) or name.endswith("_COLOR"):
            monkeypatch.delenv(name)
    for name in APP_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each command would compile anew
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    # Windows finds these folders without the home. On each system, the settings are then in .config/worktidy.
    if systems.WINDOWS:
        for name in ("APPDATA", "LOCAL_APPDATA"):
            monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(folder / ".config"))
    if systems.MAC:
        for name, place in XDG_FOLDERS.items():
            monkeypatch.setenv(f"XDG_{name}_HOME", str(folder / place))
    monkeypatch.setenv("WORKTIDY_SEES_ALL_PROCESSES", "1")  # in a container too, a test's dead pid is dead
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n"
        "[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n'
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def repo(tmp_path, home):
    return Repo.create(tmp_path / "shop")


@pytest.fixture
def sleeper():
    """Start processes that stay in a folder until the test ends."""
    started = []

    def start(folder, **options):
        wait = "import sys; print(flush=True); sys.stdin.read()"
        process = subprocess.Popen(
            [sys.executable, "-c", wait],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **options,
        )
        process.stdout.readline()
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()
