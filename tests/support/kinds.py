"""Sorts a worktree's files in process, and lays out what real installers write."""

import base64
import hashlib
import json
import os
import time

from worktidy.core.settings import Settings
from worktidy.git.checkouts.worktrees import entry_of
from worktidy.git.runner import Git
from worktidy.scan.checkouts import contents
from worktidy.scan.files import classify
from worktidy.scan.files.rules import FileRules, litter_of

WORK, INCIDENTAL, RECREATABLE = "work", "incidental", "re-creatable"
PROGRAM = b"\x7fELF"
BIG = b"\1" * 300_000
SITE = ".venv/lib/python3.11/site-packages"


def rules_for(repo, tree, settings=None):
    settings = settings or Settings()
    targets = (repo.git("rev-parse", "main"),)
    return FileRules(tree.path, repo.path, litter_of(settings), settings.rebuildable, targets=targets)


def glance(repo, tree, settings=None):
    rules = rules_for(repo, tree, settings)
    return contents.read_worktree(entry_of(tree.path), tree.path, rules)


def sort(repo, tree, settings=None, **options):
    entry = entry_of(tree.path)
    git = Git.for_git_dir(entry, tree.path)
    return {
        f.name: f for f in classify.classify_files(git, entry, rules_for(repo, tree, settings), **options)
    }


def kinds(found, *names):
    return [found[name].kind for name in names]


def work_in(found):
    return {name for name, file in found.items() if file.kind == WORK}


def next_tick(path):
    """Wait until a new file would be newer than this one."""
    status = os.lstat(path)
    while time.time_ns() < max(status.st_mtime_ns, status.st_ctime_ns) + 20_000_000:
        time.sleep(0.005)


def date(path, seconds_ago):
    moment = time.time() - seconds_ago
    os.utime(path, (moment, moment))


PACKAGE = {"package.json": b"{}", "index.js": b"code", "dist/bundle.js": BIG, "test/server.key": b"sample"}


def npm_install(tree, *packages, seconds_ago=60):
    """npm unpacks each package, and then writes its hidden lock file."""
    moment = time.time() - seconds_ago
    for package in packages:
        for name, content in PACKAGE.items():
            file = tree.write(f"node_modules/{package}/{name}", content)
            os.utime(file, (moment, moment))
    next_tick(file)
    lock = tree.path / "node_modules/.package-lock.json"
    listed = json.loads(lock.read_text())["packages"] if lock.exists() else {}
    lock.write_text(json.dumps({"packages": listed | {f"node_modules/{name}": {} for name in packages}}))
    os.utime(lock, (moment + 1, moment + 1))


def pnpm_install(tree, store, package):
    """pnpm links each file from its store, and links the package into the top."""
    store.mkdir(exist_ok=True)
    home = f".pnpm/{package}@1/node_modules/{package}"
    draft = tree.path / f"node_modules/{home}_tmp"
    for number, content in enumerate(PACKAGE.values()):
        (store / f"{package}{number}").write_bytes(content)
    next_tick(store / f"{package}{number}")
    for number, name in enumerate(PACKAGE):
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(store / f"{package}{number}", draft / name)
    draft.rename(tree.path / "node_modules" / home)
    (tree.path / "node_modules" / package).symlink_to(home)
    next_tick(tree.path / "node_modules" / package)
    next_tick(tree.write("node_modules/.modules.yaml", "layoutVersion: 5\n"))
    return f"node_modules/{home}"


def pip_install(tree, package):
    tree.write(".venv/pyvenv.cfg", "home = /usr/bin\n")
    tree.write(".venv/.gitignore", "*\n")
    files = {f"{package}/__init__.py": b"code", f"{package}/core.so": BIG, f"../../../bin/{package}": b"#!"}
    rows = []
    for name, content in files.items():
        tree.write(os.path.normpath(f"{SITE}/{name}"), content)
        checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.append(f"{name},sha256={checksum},{len(content)}\n")
    record = f"{package}-1.dist-info/RECORD"
    tree.write(f"{SITE}/{record}", "".join(rows) + f"{record},,\n")
