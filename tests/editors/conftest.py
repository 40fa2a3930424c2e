import os
import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from editors import code_server
from editors.sessions import Sessions
from editors.workbench import FOR_DOCS, PATIENCE_MS

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def pytest_collection_modifyitems(items):
    """The tests that share a window run one after another."""
    items.sort(key=lambda item: "workspace" not in item.fixturenames)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """One profile for all tests, so that it compiles VS Code only once."""
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH: see docs/development.md"
    expect.set_options(timeout=PATIENCE_MS)
    folder = tmp_path_factory.mktemp("browser")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            folder / "profile",
            executable_path=chromium,
            args=OFFLINE,
            env={**os.environ, "HOME": str(folder)},
            viewport={"width": 1280, "height": 800},
            device_scale_factor=1.5 if FOR_DOCS else 1,
        )
        context.set_default_timeout(PATIENCE_MS)
        yield context
        context.close()


@pytest.fixture(scope="session")
def port():
    """The browser's caches go by the address. While it is bound, the system gives it to no other program."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture(scope="session")
def sessions(tmp_path_factory, browser, port):
    extensions = code_server.install(tmp_path_factory.mktemp("installed"))
    sessions = Sessions(tmp_path_factory, extensions, browser, port)
    yield sessions
    sessions.end()


@pytest.fixture
def vscode(request, sessions, home):
    """Opens a folder in a VS Code of its own. Its start takes longer than a test, so prefer `workspace`."""
    yield sessions.start
    sessions.save_picture(request.node.name)
    sessions.end()


@pytest.fixture
def workspace(request, sessions, home, monkeypatch):
    """Sets the folders of a window that tests share, and returns that window."""
    shutil.copy(home / ".gitconfig", sessions.shared_home)
    monkeypatch.setenv("HOME", str(sessions.shared_home))
    failures = request.session.testsfailed
    yield sessions.set_shared_folders
    sessions.save_picture(request.node.name)
    if request.session.testsfailed > failures:
        sessions.end()
    else:
        sessions.clear_shared_window()
