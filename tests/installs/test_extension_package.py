"""What each .vsix holds. `npm run test:installs` builds them first."""

import json
import platform
import re
import subprocess
import sys
import zipfile

import pytest

import worktidy
from installs.handshake import first_warning

# For each platform: psutil's library, and the bytes in its header that name the processor.
NATIVE = {
    "linux-x64": ("_psutil_linux.abi3.so", b"\x03\x00\x3e\x00"),
    "linux-arm64": ("_psutil_linux.abi3.so", b"\x03\x00\xb7\x00"),
    "alpine-x64": ("_psutil_linux.abi3.so", b"\x03\x00\x3e\x00"),
    "alpine-arm64": ("_psutil_linux.abi3.so", b"\x03\x00\xb7\x00"),
    "darwin-x64": ("_psutil_osx.abi3.so", b"\xcf\xfa\xed\xfe\x07\x00\x00\x01"),
    "darwin-arm64": ("_psutil_osx.abi3.so", b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01"),
    "win32-x64": ("_psutil_windows.pyd", b"PE\x00\x00\x64\x86"),
    "win32-arm64": ("_psutil_windows.pyd", b"PE\x00\x00\x64\xaa"),
}
HOST = f"{sys.platform}-{'x64' if platform.machine().lower() in ('x86_64', 'amd64') else 'arm64'}"
LIBS = "extension/server/libs/"


@pytest.mark.parametrize("target", NATIVE)
def test_a_package_holds_the_server_and_its_locked_libraries(target, root, source_files):
    with zipfile.ZipFile(root / f"dist/worktidy-{target}.vsix") as vsix:
        names = vsix.namelist()
        library, processor = NATIVE[target]
        assert [name for name in names if name.endswith((".so", ".pyd", ".dll"))] == [
            f"{LIBS}psutil/{library}"
        ]
        assert processor in vsix.read(f"{LIBS}psutil/{library}")[:512]
        assert (b"libc.musl" in vsix.read(f"{LIBS}psutil/{library}")) == target.startswith("alpine")
        assert f'TargetPlatform="{target}"' in vsix.read("extension.vsixmanifest").decode()
        assert json.loads(vsix.read("extension/package.json"))["version"] == worktidy.__version__
        assert b"vscode-languageclient" in vsix.read("extension/ThirdPartyNotices.txt")

    assert {name for name in names if name.startswith("extension/") and not name.startswith(LIBS)} == {
        "extension/ThirdPartyNotices.txt",
        "extension/extension.js",
        "extension/media/worktidy.svg",
        "extension/package.json",
        "extension/readme.md",
        "extension/server/launch.py",
        "extension/webview/codicon.ttf",
        "extension/webview/page.css",
        "extension/webview/page.js",
    }
    assert {name.removeprefix(LIBS) for name in names if name.startswith(f"{LIBS}worktidy/")} == source_files
    assert not [name for name in names if name.endswith(".pyc")]
    locked = re.findall(r"^([\w.-]+)==(\S+)", (root / "requirements/bundle.txt").read_text(), re.MULTILINE)
    bundled = re.findall(r"libs/([^/]+)\.dist-info/METADATA$", "\n".join(names), re.MULTILINE)
    assert {name.lower() for name in bundled} == {
        f"{name.replace('-', '_')}-{version}" for name, version in locked
    }


def unpacked(root, target, folder):
    with zipfile.ZipFile(root / f"dist/worktidy-{target}.vsix") as vsix:
        vsix.extractall(folder)
    return [sys.executable, "-I", "-S", folder / "extension/server/launch.py"]


def test_the_bundled_server_needs_no_installed_package(root, repo, tmp_path):
    launch = unpacked(root, HOST, tmp_path / "unpacked")
    repo.worktree("shop-p3-01", phase=3, merged="squash")
    assert subprocess.check_output([*launch, "--check"], text=True) == "worktidy: ok\n"
    assert "shop-p3-01" in first_warning(launch, repo.path)


def test_the_package_of_another_platform_says_what_is_wrong(root, tmp_path):
    launch = unpacked(root, "darwin-arm64" if HOST != "darwin-arm64" else "linux-x64", tmp_path / "unpacked")
    assert "cannot import psutil" in subprocess.check_output([*launch, "--check"], text=True)
