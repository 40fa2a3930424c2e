"""The machine of docs/guide.md: two repositories, some weeks after their agents began."""

import json
import os
import time

from support import apps
from support.repo import Repo, days_ago


def build(home, running_pid, megabyte):
    """`megabyte` is how many bytes stand for one, so that a test can do with little."""
    shop, blog = (Repo.create(home / "code" / name) for name in ("shop", "blog"))
    for repo in (shop, blog):
        ignored = "node_modules/\n.env\n.claude/worktrees/\n"
        files = {"package.json": "{}\n", "package-lock.json": "{}\n", ".gitignore": ignored}
        repo.commit(files, "Set up npm", days_ago(29))

    def session(repo, name, title, days, megabytes, *, merged, app="claude-code", files=()):
        place, branch = {
            "claude-code": (repo.path / ".claude/worktrees" / name, f"worktree-{name}"),
            "codex": (home.resolve() / ".codex/worktrees/0a1f" / repo.path.name, f"codex/{name}"),
        }[app]
        then = days_ago(days)
        tree = repo.worktree(name, branch, at=place, commit=False, env=then)
        tree.commit({f"src/{name}.js": f"export function {name}() {{}}\n"}, title, then)
        if merged:
            repo.git("merge", "-q", "--squash", branch)
            repo.git("commit", "-qm", f"{title} (#{40 - days})", env=then)
        for file in files:
            tree.write(*file)
        _install(tree, megabytes * megabyte)
        apps.record(app, repo.path, tree, title)
        _backdate(days, tree.path, tree.entry, *home.glob(f".claude/projects/*-{name}"))
        return tree

    session(shop, "search", "Try fuzzy search", 19, 290, merged=False)
    session(blog, "feed", "Add an RSS feed", 16, 140, merged=True)
    session(shop, "coupons", "Add coupon codes", 12, 410, merged=True)
    notes = [("notes.md", "Round the VAT per line, not per order.\n")]
    session(shop, "vat", "Fix VAT rounding", 9, 380, merged=True, files=notes)
    session(shop, "cart", "Speed up the cart", 6, 350, merged=True, app="codex")
    running = session(shop, "checkout", "Redesign the checkout", 0, 320, merged=False)
    shop.git("worktree", "lock", "--reason", f"claude session checkout (pid {running_pid})", running.path)


def _install(tree, size):
    """As npm leaves it: the packages, and then its list of them."""
    packages = [f"node_modules/{name}" for name in ("next", "react", "typescript")]
    for package in packages:
        tree.write(f"{package}/package.json", "{}\n")
        tree.write(f"{package}/index.js", bytes(size // len(packages)))
    tree.write("node_modules/.package-lock.json", json.dumps({"packages": {p: {} for p in packages}}))


def _backdate(days, *folders):
    moment = time.time() - days * 86400
    for folder in folders:
        for path in (folder, *folder.rglob("*")):
            os.utime(path, (moment, moment))
