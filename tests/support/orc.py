"""orc's stores, in each of their layouts."""

import contextlib
import json
import sqlite3

LAYOUTS = ("yaml", "repository", "home")
_PROJECT = "1a2b3c4d"
_COLUMNS = "id TEXT PRIMARY KEY, status TEXT, branch TEXT, branch_name TEXT, target_branch TEXT"


class Orc:
    def __init__(self, repo, home, layout="repository"):
        self.repo, self.layout = repo, layout
        self.store = repo.path / ".orc"
        self.folder = self.store / "worktrees"
        if layout == "home":
            self.store = home / ".orc/projects" / _PROJECT
            self.folder = home / ".orc/worktrees" / _PROJECT
            listed = f"projects:\n  - id: {_PROJECT}\n    name: shop\n    path: {repo.path}\n"
            repo.write(home / ".orc/projects.yaml", listed)
        self.store.mkdir(parents=True, exist_ok=True)
        self.database = self.store / "orc.db"
        if layout != "yaml":
            self.sql("PRAGMA journal_mode = WAL")
            self.sql(f"CREATE TABLE tasks ({_COLUMNS}, worktree_path TEXT, executor_pid INTEGER)")

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as connection:
            connection.execute(statement, values)

    def record(self, task, status, **fields):
        fields = {"id": task, "status": status, **fields}
        if self.layout == "yaml":
            pid = fields.pop("executor_pid", 0)
            lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
            self.repo.write(f".orc/tasks/{task}/task.yaml", lines)
            self.repo.write(f".orc/tasks/{task}/state.yaml", f"status: completed\nexecution:\n  pid: {pid}\n")
        else:
            marks = ", ".join("?" * len(fields))
            self.sql(f"INSERT INTO tasks ({', '.join(fields)}) VALUES ({marks})", *fields.values())

    def worktree(self, branch, name=None, **options):
        name = name or branch.replace("/", "-")
        return self.repo.worktree(name, branch, at=self.folder / name, **options)

    def task(self, task, status, branch=None, merged="squash", **fields):
        """A task and its worktree."""
        branch = branch or f"orc/{task}"
        self.record(task, status, branch=branch, **fields)
        return self.worktree(branch, merged=merged)
