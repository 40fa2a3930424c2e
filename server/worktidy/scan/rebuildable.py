"""Which ignored folders and files a build or an install would make again."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from worktidy.git import worktrees
from worktidy.system import fs

# Nobody keeps their own files under these names.
_TOOL_FOLDERS = frozenset(
    {
        *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".astro"),
        *(".angular", ".turbo", ".parcel-cache", ".vite", ".docusaurus", ".nyc_output", ".sass-cache"),
        *(".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".eggs"),
        *(".hypothesis", "htmlcov", ".gradle", ".dart_tool", "DerivedData", ".stack-work", "dist-newstyle"),
        *(".zig-cache", "zig-out", "elm-stuff", "storybook-static", "playwright-report", ".vscode-test"),
        *(".terraform", ".expo", ".nx", ".direnv", ".swc", ".import_linter_cache"),
    }
)
# These may also be source or data, so they count only where an ignore rule names them.
_OUTPUT_FOLDERS = frozenset(
    {"build", "_build", ".build", "dist", "target", "obj", "venv", "vendor", "Pods", "coverage", ".cache"}
)
# And these only beside a file that shows which tool makes them.
_OUTPUT_BESIDE = {
    "bin": ("obj",),
    "out": ("tsconfig.json", "next.config.js", "next.config.mjs", "next.config.ts"),
    ".output": ("package.json",),
    "test-results": ("package.json",),
}
_OUTPUT_FILE = re.compile(
    r"\.(pyc|pyo|class|o|tsbuildinfo|eslintcache|coverage)$|\.(cpython-[^./]+|abi3)\.so$|\.cp3[^./]+\.pyd$"
    r"|(^|/)(next-env\.d\.ts|coverage\.xml|lcov\.info|npm-debug\.log|yarn-error\.log|\.yarn/install-state\.gz)$"
)
_OF_A_VENV = frozenset(
    {"bin", "scripts", "lib", "lib64", "include", "share", "etc", "man", "src"}
    | {"pyvenv.cfg", ".gitignore", "cachedir.tag", ".lock"}
)
_CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
_PACKAGE_FOLDERS = ("src", "checkouts")


def has_name(name: str, patterns: Sequence[str]) -> bool:
    """`name` is relative to the worktree, and `patterns` are the user's."""
    last = name.rpartition("/")[2]
    return last in _OUTPUT_FOLDERS or _is_tool_folder(name, patterns)


def is_output_file(name: str) -> bool:
    return _OUTPUT_FILE.search(name) is not None


def is_folder(top: str, name: str, patterns: Sequence[str]) -> bool:
    """Of a folder that an ignore rule names."""
    path = os.path.join(top, name)
    makers = (os.path.join(path, "..", maker) for maker in _OUTPUT_BESIDE.get(os.path.basename(path), ()))
    return has_name(name, patterns) or any(map(os.path.exists, makers)) or _is_marked(path)


def holds_only_output(top: str, name: str, patterns: Sequence[str]) -> bool:
    """Of a folder that no rule names: one inside an ignored folder, or one whose members are ignored."""
    path = os.path.join(top, name)
    if _is_tool_folder(name, patterns) or _is_marked(path):
        return True
    return (
        has_name(name, ()) and "*" in (worktrees.first_text(os.path.join(path, ".gitignore")) or "").split()
    )


def repositories_near_top(path: str) -> Iterator[str]:
    """Where a checkout of a dependency would be. Walking the whole folder would take too long."""
    if is_repository(path):
        yield path
        return
    for child in fs.children(path):
        if child.is_dir(follow_symlinks=False):
            holds_packages = child.name in _PACKAGE_FOLDERS or child.name.startswith("@")
            members = [child, *(fs.children(child.path) if holds_packages else ())]
            yield from (each.path for each in members if not each.is_symlink() and is_repository(each.path))


def is_repository(path: str) -> bool:
    marker = os.path.join(path, ".git")
    if not os.access(marker, os.F_OK):
        return False
    return os.path.lexists(os.path.join(marker, "HEAD")) or worktrees.entry_of(path) is not None


def _is_tool_folder(name: str, patterns: Sequence[str]) -> bool:
    last = name.rpartition("/")[2]
    if last in _TOOL_FOLDERS or last.endswith(".egg-info") or last.startswith("cmake-build-"):
        return True
    if f"/{name}".endswith("/.husky/_"):
        return True
    return any(fnmatchcase(each, pattern.strip("/")) for pattern in patterns for each in (name, last))


def _is_marked(path: str) -> bool:
    if os.path.isfile(os.path.join(path, "pyvenv.cfg")):  # people make one in a folder of their own too
        return all(child.name.lower() in _OF_A_VENV for child in fs.children(path))
    return (worktrees.first_text(os.path.join(path, "CACHEDIR.TAG")) or "").startswith(_CACHE_SIGNATURE)
