"""Starts and ends VS Code: one at a time, always at the same address."""

import json
import shutil
from urllib.parse import quote

from playwright.sync_api import expect

from editors.code_server import CodeServer
from editors.workbench import SCREENSHOTS, Workbench

NO_REPOSITORY = "No folder of this workspace is in a git repository"


class Sessions:
    def __init__(self, tmp_path_factory, extensions, browser, port):
        self._new_folder = tmp_path_factory.mktemp
        self._extensions, self._browser, self._port = extensions, browser, port
        self._server = self._shared = None
        self.shared_home = self._new_folder("home")
        self._workspace = self._new_folder("workspace") / "shared.code-workspace"
        self._first_folder = self._new_folder("notes")  # VS Code reloads when the first folder changes

    def start(self, path, *, settings=None, **options):
        self.end()
        self._server = CodeServer(self._new_folder("code"), self._extensions, self._port, **options)
        self._server.configure(settings or {})
        code = Workbench(self._browser.new_page(), self._server)
        code.page.goto(f"{self._server.url}/?{'folder' if path.is_dir() else 'workspace'}={quote(str(path))}")
        expect(code.problems).to_be_visible()
        return code

    def end(self):
        """Close each window, and drop the state that VS Code keeps in the browser."""
        if not self._server:
            return
        self._server, server, self._shared = None, self._server, None
        blank, *windows = self._browser.pages
        try:
            for window in windows:
                window.close()
        finally:
            server.stop()
        stored = {"origin": f"http://127.0.0.1:{self._port}", "storageTypes": "indexeddb,local_storage"}
        self._browser.new_cdp_session(blank).send("Storage.clearDataForOrigin", stored)

    def set_shared_folders(self, *folders):
        """Return the shared window, with the extension's view showing."""
        if not self._shared:
            self._write_workspace()
            code = self.start(self._workspace)
            code.show_view()
            expect(code.view).to_contain_text(NO_REPOSITORY)
            self._shared = code
        self._write_workspace(*folders)
        return self._shared

    def clear_shared_window(self):
        """Leave it as it was at its start. If that fails, the next test gets a new one."""
        code, self._shared = self._shared, None
        if not code:
            return
        for window in self._browser.pages[2:]:
            window.close()
        code.page.keyboard.press("Escape")
        code.run("View: Close All Editors")
        self._write_workspace()
        expect(code.view).to_contain_text(NO_REPOSITORY)
        code.expect_warnings(0)
        shutil.rmtree(self.shared_home / ".config", ignore_errors=True)
        code.server.reset_settings()
        code.run("Notifications: Clear All Notifications")
        code.notifications()
        self._shared = code

    def save_picture(self, name):
        for window in self._browser.pages[1:2]:
            window.screenshot(path=SCREENSHOTS / f"{name}-end.png")

    def _write_workspace(self, *folders):
        listed = [{"path": str(folder)} for folder in (self._first_folder, *folders)]
        self._workspace.write_text(json.dumps({"folders": listed}))
