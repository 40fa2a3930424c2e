"""The repositories that the stories happen in, and the transcript that records them."""

import json
import os
import re
import shlex
import time

from support import apps, pilot
from support.repo import Repo, days_ago
from support.terminal import at_keyboard

HOME = "/home/a-developer"  # as long as the real one
_VARYING = {
    r"\b[0-9a-f]{40}\b": "<commit>",
    r"(?<=-)[0-9a-f]{10}\b": "<its-hash>",
    r"(?<=-)[0-9a-f]{8}(?=-)": "<random>",
    r"\b[0-9a-f]{7}\b(\\(?=\)))?": "<short>",  # Markdown escapes a bracket only after a digit
    r" {2,}(\d+\.\d [kM]|0 )B\b": lambda column: "<size>".rjust(len(column[0])),
    r"\b(\d+\.\d [kM]|0 )B\b": "<size>",
    r"(?<=Git's entry )\(.*\)": "(<files>)",
    r"(?<=Date:   )[\w :]+\+\d{4}": "<time>",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+(Z|\+00:00))?": "<time>",
    r"\d{4}-\d\d-\d\d": "<the-date>",
    r"just now|\d+ (second|minute)s? ago": "just now",
}


class Transcript:
    """Collects what a user sees. Its text has placeholders for whatever differs from run to run."""

    def __init__(self, home):
        self.home = self.folder = home
        self._lines = []

    def add(self, *lines):
        self._lines += lines

    def cd(self, folder):
        self.folder = folder
        self.add(f"$ cd {folder}", "")

    def run(self, command, answer=None):
        """Run `worktidy COMMAND`. Without an answer, a question meets the end of the input."""
        words = shlex.split(command.replace("~", str(self.home)))
        run = at_keyboard(*words, cwd=self.folder, typed=f"{answer}\n" if answer else "")
        code, shown = run.code, run.out
        assert "Traceback" not in shown, shown
        if command == "status --everywhere":  # each repository is printed as soon as it has been read
            *repositories, total = shown.split("\n\n")
            shown = "\n\n".join([*sorted(repositories), total])
        if answer:
            shown = re.sub(r"(\[\w(/\w)+\] )", rf"\g<1>{answer}\n", shown, count=1)
        self.add(f"$ worktidy {command}", *shown.splitlines(), *([f"[exit {code}]"] if code else []), "")

    @property
    def text(self):
        text = "".join(f"{line}\n" for line in self._lines).replace(str(self.home), HOME)
        for pattern, placeholder in _VARYING.items():
            text = re.sub(pattern, placeholder, text)
        return re.sub(r" +$", "", text, flags=re.MULTILINE)


def repository(home, name):
    repo = Repo.create(home / "code" / name)
    ignored = "node_modules/\n.env\n.claude/worktrees/\n"
    files = {"package.json": "{}\n", "package-lock.json": "{}\n", ".gitignore": ignored}
    repo.commit(files, "Set up npm", days_ago(29))
    backdate(29, repo.path)
    return repo


def session(repo, name, title, days, *, merged=True, files=()):
    """Add a Claude Code worktree with one commit and its dependencies, last used some days ago."""
    then = days_ago(days)
    place = repo.path / ".claude/worktrees" / name
    tree = repo.worktree(name, f"worktree-{name}", at=place, commit=False, env=then)
    tree.commit({f"src/{name}.js": f"export function {name}() {{}}\n"}, title, then)
    if merged:
        repo.git("merge", "-q", "--squash", tree.branch)
        repo.git("commit", "-qm", f"{title} (#{40 - days})", env=then)
    for file in files:
        tree.write(*file)
    tree.write("node_modules/react/package.json", "{}\n")
    tree.write("node_modules/react/index.js", bytes(1_000_000 + 50_000 * days))  # no two sort alike
    tree.write("node_modules/.package-lock.json", json.dumps({"packages": {"node_modules/react": {}}}))
    apps.record("claude-code", repo.path, tree, title)
    backdate(days, tree.path, tree.entry, *repo.path.parents[1].glob(f".claude/projects/*-{name}"))
    return tree


def shop(home):
    """A repository with a worktree of each verdict, and a merged branch that no agent made."""
    repo = repository(home, "shop")
    session(repo, "search", "Try fuzzy search", 19, merged=False)
    session(repo, "coupons", "Add coupon codes", 12)
    work = [("notes.md", "Round the VAT per line.\n"), ("README.md", "shop, with VAT\n")]
    session(repo, "vat", "Fix VAT rounding", 9, files=work)
    locked = session(repo, "checkout", "Redesign the checkout", 5, merged=False)
    repo.git("worktree", "lock", "--reason", "under review", locked.path, env=days_ago(5))
    session(repo, "cart", "Speed up the cart", 2, merged=False)
    repo.git("branch", "old-idea", "main~", env=days_ago(12))
    backdate(5, locked.entry)
    backdate(9, repo.path / ".git/index", repo.path / "src")
    return repo


def blog(home):
    repo = repository(home, "blog")
    session(repo, "feed", "Add an RSS feed", 16)
    session(repo, "tags", "List posts by tag", 7, files=[(".env", "KEY=1\n")])
    return repo


def phases(home):
    """A gsd-ralph repository. Phase 3 is complete but holds a file of notes, and phase 4 is running."""
    repo = repository(home, "api")
    for phase, name, days in ((3, "login", 8), (3, "tokens", 6), (4, "limits", 2)):
        then = days_ago(days)
        tree = repo.worktree(name, f"phase-{phase}/{name}", phase=phase, env=then)
        if phase == 3:
            repo.git("merge", "-q", "--no-ff", "-m", f"Merge {name}", tree.branch, env=then)
        if name == "tokens":
            tree.write("notes.md", "Rotate them daily.\n")
        backdate(days, tree.path, tree.entry)
    repo.complete(3)
    backdate(6, repo.path / ".ralph")
    return repo


def plans(home):
    """A claude-pilot repository with two pending plans."""
    repo = repository(home, "site")
    for name in ("add_login", "new_readme"):
        pilot.plan(repo, name)
    return repo


def backdate(days, *tops):
    moment = time.time() - days * 86400 - 60
    for top in tops:
        # In this order npm's list comes after its packages, so none of them counts as edited.
        for path in sorted((top, *top.rglob("*")), reverse=True):
            moment += 0.001
            os.utime(path, (moment, moment))
