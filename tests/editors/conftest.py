import contextlib
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from editors import code_server
from editors.workbench import PATIENCE_MS, Workbench

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="session")
def extensions(tmp_path_factory):
    return code_server.install(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def vscode(request, tmp_path_factory, extensions, home):
    """Opens a folder or a .code-workspace in a VS Code of its own. Screenshots go to build/screenshots."""
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH: see docs/development.md"
    screenshots = code_server.ROOT / "build/screenshots"
    screenshots.mkdir(parents=True, exist_ok=True)
    expect.set_options(timeout=PATIENCE_MS)

    with contextlib.ExitStack() as stack:

        def start(path, *, dark=True, settings=None, scale=1, **options):
            server = code_server.CodeServer(tmp_path_factory.mktemp("code"), extensions, **options)
            stack.callback(server.stop)
            server.configure(
                {"workbench.colorTheme": "Dark Modern" if dark else "Light Modern", **(settings or {})}
            )
            playwright = stack.enter_context(sync_playwright())
            browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
            page = browser.new_context(
                viewport={"width": 1280, "height": 800}, device_scale_factor=scale
            ).new_page()
            page.context.set_default_timeout(PATIENCE_MS)
            workbench = Workbench(page, server, screenshots)
            stack.callback(workbench.screenshot, f"{request.node.name}-end")
            page.goto(f"{server.url}/?{'folder' if path.is_dir() else 'workspace'}={quote(str(path))}")
            expect(workbench.problems).to_be_visible()
            return workbench

        yield start
