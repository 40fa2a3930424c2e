"""Makes a repository with dated commits, through GitPython. Nobody's own git config reaches it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.git import runner
from worktidy.git.runner import GitError

_NO_OUTSIDE_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TEMPLATE_DIR": "",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
# In the sample's own config, so that it also looks and works the same for whoever tries it.
_CONFIG = {
    "user.name": "worktidy demo",
    "user.email": "demo@example.invalid",
    "commit.gpgSign": "false",
    "core.autocrlf": "false",
    "core.excludesFile": "",
    "core.attributesFile": "",
    "core.hooksPath": ".git/hooks",
}


class SampleRepository:
    def __init__(self, root: Path, clock: float) -> None:
        import git

        self.clock = clock  # the time of what is done next
        self._repo = git.Repo.init(root, initial_branch="main")
        with self._repo.config_writer() as config:
            for key, value in _CONFIG.items():
                section, _, option = key.partition(".")
                config.set_value(section, option, value)

    @property
    def head(self) -> str:
        return self._run("rev_parse", "HEAD")

    def commit(self, folder: Path, message: str) -> None:
        self._run("add", folder=folder, all=True)
        self._run("commit", folder=folder, message=message)

    def add_branch(self, name: str) -> None:
        self._run("branch", name)

    def add_worktree(self, path: Path, branch: str) -> None:
        self._run("worktree", "add", "-b", branch, str(path))

    def squash(self, branch: str, message: str) -> None:
        self._run("merge", branch, squash=True)
        self._run("commit", message=message)

    def _run(self, command: str, *args: str, folder: Path | None = None, **options: object) -> str:
        import git

        env = {}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_DATE"] = f"{int(self.clock)} +0000"
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = _CONFIG["user.name"], _CONFIG["user.email"]
        program = git.Git(folder) if folder else self._repo.git
        try:
            return str(getattr(program(c="maintenance.auto=false"), command)(*args, env=env, **options))
        except git.GitError as error:
            raise GitError(f"git {command} failed: {error}") from None


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Hide the user's git config and any hook's variables, since GitPython passes on all of them."""
    runner.version()
    before = dict(os.environ)
    for name in filter(runner.INHERITED.fullmatch, before):
        del os.environ[name]
    os.environ.update(_NO_OUTSIDE_CONFIG, GIT_PYTHON_GIT_EXECUTABLE=runner.program())
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
