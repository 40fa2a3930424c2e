"""Runs code-server, which is VS Code for a browser, on a loopback port."""

import contextlib
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / ".tools/code-server"
VSIX = ROOT / f"dist/worktidy-{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}.vsix"
# Its own launcher splits arguments at spaces.
COMMAND = [PREFIX / "bin/node", PREFIX / "share/code-server/out/node/entry.js"]

# Nothing may reach for the network, move, or pop up unasked.
QUIET = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.scrollBeyondLastLine": False,
    "editor.stickyScroll.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.openRepositoryInParentFolders": "never",
    "json.schemaDownload.enable": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "workbench.colorTheme": "Dark Modern",
    "workbench.enableExperiments": False,
    "workbench.quickOpen.closeOnFocusLost": False,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.tree.enableStickyScroll": False,
}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


def install(folder):
    """Install the packaged extension, and return the folder of extensions."""
    assert COMMAND[1].exists(), f"code-server is not in {PREFIX}: see docs/development.md"
    assert VSIX.exists(), f"{VSIX} is missing: run these tests with `npm run test:editors`"
    arguments = _arguments(folder, folder / "extensions", "--install-extension", VSIX)
    subprocess.run(arguments, env=_environment(folder), check=True)
    return folder / "extensions"


class CodeServer:
    def __init__(self, folder, extensions, port, *, ask_trust=False, env=None):
        self.folder = folder
        self.reset_settings()
        options = [
            f"--bind-addr=127.0.0.1:{port}",
            "--auth=none",
            "--disable-telemetry",
            "--disable-update-check",
        ]
        options += ["--disable-proxy", *([] if ask_trust else ["--disable-workspace-trust"])]
        self.log = folder / "code-server.log"
        self._command = _arguments(folder, extensions, *options, "--session-socket", folder / "s")
        self._env = _environment(folder) | (env or {})
        self._launch()

    def _launch(self):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                self._command,
                env=self._env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def url(self):
        def listening():
            said = self.log.read_text()
            if "error timed out" in said:  # on a busy machine, it gives up on its own child
                self.stop()
                self._launch()
            return re.search(r"listening on (http://127\.0\.0\.1:\d+)", said)

        return wait_for(listening)[1]

    def reset_settings(self):
        self.settings = {}
        self.configure(QUIET)

    def configure(self, settings):
        """Change the user's settings. With a remote host, VS Code reads the machine's from a second file."""
        self.settings |= settings
        for scope in ("User", "Machine"):
            file = self.folder / "data" / scope / "settings.json"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(self.settings))

    def language_servers(self):
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "".join(child.cmdline()).endswith("launch.py") and child.parent() not in found:
                    found.append(child)
        return found

    def has_backed_up(self, text):
        """VS Code backs an edit up a second after the last key. A reload before that loses the edit."""
        with contextlib.suppress(FileNotFoundError):  # it replaces the backup by a rename
            backups = (self.folder / "data/User/Backups").glob("*/*/*")
            return any(text in file.read_text() for file in backups if not file.suffix)

    def stop(self):
        started = [self.process]
        with contextlib.suppress(psutil.NoSuchProcess):
            started += self.process.children(recursive=True)
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


def _arguments(folder, extensions, *more):
    return [*map(str, [*COMMAND, "--user-data-dir", folder / "data", "--extensions-dir", extensions, *more])]


def _environment(folder):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("VSCODE_")}
    return inherited | {
        "CODE_SERVER_CONFIG": str(folder / "config.yaml"),
        "EXTENSIONS_GALLERY": "{}",
        "NODE_COMPILE_CACHE": str(folder.parent / "compiled"),
        "XDG_DATA_HOME": str(folder / "share"),
    }
