"""Finds the repository that a folder belongs to, and reads its config."""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from worktidy.core.errors import BadInput, NoRepository
from worktidy.core.value import Value
from worktidy.git import runner
from worktidy.git.runner import Git, GitError, GitTimeout
from worktidy.system import shell
from worktidy.system.files import fs, macos_privacy, path_identity

_DANGLING = "not a git repository:|gitfile does not point to"


class Config(dict[str, str | None]):
    """Git's config, with the last value of each key. None stands for a key with no "="."""

    def __init__(self, listing: bytes = b"") -> None:
        parts = (entry.partition("\n") for entry in fs.decode(listing).split("\0")[:-1])
        self.rows = [(key, value if separator else None) for key, separator, value in parts]  # in file order
        super().__init__(self.rows)

    def is_on(self, key: str, *, default: bool = False) -> bool:
        """Read a value as git reads a boolean."""
        value = self.get(key, str(default))
        return value is None or value.lower() not in ("false", "no", "off", "0", "")

    def refspecs(self, remote: str) -> list[str]:
        return [value for key, value in self.rows if key == f"remote.{remote}.fetch" and value]

    @property
    def is_partial_clone(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone", ".partialclonefilter")) for key in self)

    @functools.cached_property
    def remote_urls(self) -> dict[str, str]:
        """Each remote's URL by name, origin first, without a remote that is this very repository."""
        urls: dict[str, str] = {}
        for key, value in self.rows:
            if (found := re.fullmatch(r"remote\.(.+)\.url", key)) and value and value != ".":
                urls.setdefault(found[1], value)
        return dict(sorted(urls.items(), key=lambda each: each[0] != "origin"))


def read_config(git: Git, *scope: str, input: bytes = b"") -> Config:
    return Config(git.run("config", "-z", *scope, "--list", input=input))


class Repository(Value):
    root: Path  # the main checkout; of a bare repository, the git folder
    git_dir: Path  # the one that all worktrees share
    object_format: str
    found_from: Path
    extra_stores: tuple[Path, ...] = ()  # other folders that its git reads objects from

    @property
    def bare(self) -> bool:
        return self.root == self.git_dir

    @property
    def reftable(self) -> bool:
        return (self.git_dir / "reftable").is_dir()

    @property
    def is_shallow(self) -> bool:
        return (self.git_dir / "shallow").exists()

    @property
    def objects(self) -> Path:
        return self.git_dir / "objects"

    @property
    def stores(self) -> tuple[Path, ...]:
        return self.objects, *self.extra_stores

    @property
    def git(self) -> Git:
        return Git.for_git_dir(self.git_dir, None if self.bare else self.root).reading_from(self.extra_stores)

    def reading_from(self, stores: Iterable[Path]) -> "Repository":
        """Return a copy whose git also reads objects from those of the folders that exist."""
        return replace(self, extra_stores=tuple(filter(Path.is_dir, stores)))

    @property
    def git_for_hooks(self) -> Git:
        """Git for a call that runs the user's hooks: it may use the network, and passes on no --git-dir.

        It runs in a worktree of a bare repository if there is one, since `safe.bareRepository` may forbid the
        repository's own folder.
        """
        return Git((_folder_linked_to(self.git_dir) if self.bare else None) or self.root, is_offline=False)


def discover(folder: Path) -> Repository:
    """Return the repository that a folder belongs to, or raise BadInput with the reason."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    runner.version()  # a git that is too old would explain any later failure
    macos_privacy.allow_checkout(os.path.realpath(folder))
    git, real = Git(folder), path_identity.real(folder)
    try:
        questions = ("--show-object-format", "--is-bare-repository", "--git-common-dir")
        answer = git.text("rev-parse", "--path-format=absolute", *questions)
    except GitTimeout:
        raise
    except GitError as error:
        if re.search(_DANGLING, str(error)) and (former := _repository_of_trashed_worktree(real)):
            return discover(former)
        if "safe.bareRepository" in str(error) and (linked := _folder_linked_to(real)):
            return replace(discover(linked), found_from=real)
        raise _explain_failure(folder, str(error)) from None
    object_format, _, rest = answer.partition("\n")
    is_bare, _, common = rest.partition("\n")
    macos_privacy.allow_checkout(common)
    git_dir = path_identity.real(common)
    _check_ref_storage(git, git_dir)
    is_at_top = git_dir == real / ".git" and is_bare == "false"
    return Repository(real if is_at_top else _main_checkout(git, git_dir), git_dir, object_format, real)


def _check_ref_storage(git: Git, git_dir: Path) -> None:
    """Refuse refs that are not where we read reflogs, since the commits in those would go unsaved."""
    config = git_dir / "config"
    setting, storage = "GIT_REFERENCE_BACKEND", os.environ.get("GIT_REFERENCE_BACKEND")
    if storage is None:
        if not config.is_file() or b"refstorage" not in config.read_bytes().lower():
            return  # most repositories need no further git process
        setting = "extensions.refStorage"
        storage = git.text("config", "--file", str(config), "--default=files", "--get", setting)
        if storage in ("files", "reftable"):
            return
    raise BadInput(
        f"{git_dir} keeps its refs where worktidy cannot read them ({setting} is {storage}); "
        "only git's files and reftable formats, inside the git folder, are supported"
    )


def _folder_linked_to(git_dir: Path) -> Path | None:
    """Return a folder whose .git file points to this bare repository.

    No clone brings such a file, so the user has made it, and trusts the repository.
    """
    entries = sorted(Path(child.path) for child in fs.children(git_dir / "worktrees"))
    pairs = [(git_dir.parent, git_dir), *((_target_of(entry / "gitdir").parent, entry) for entry in entries)]
    return next((folder for folder, expected in pairs if _target_of(folder / ".git") == expected), None)


def _target_of(file: Path) -> Path:
    """Return where a .git or gitdir file points, or the path itself if it is no such file."""
    return path_identity.real(file.parent / (fs.read_small_file(file) or file.name).removeprefix("gitdir: "))


def _repository_of_trashed_worktree(folder: Path) -> Path | None:
    """Return the repository of a worktree that went to the trash while a shell stood in it."""
    tree = next((each for each in (folder, *folder.parents) if (each / ".git").is_file()), None)
    if tree is None:
        return None
    # A relative pointer leads nowhere from the trash, but the trash lies inside the git folder.
    for git_dir in (_target_of(tree / ".git").parent.parent, tree.parent.parent.parent):
        if (git_dir / "HEAD").is_file() and (git_dir / "objects").is_dir():
            return git_dir.parent if git_dir.name == ".git" else git_dir
    return None


def _explain_failure(folder: Path, complaint: str) -> BadInput:
    if "dubious ownership" in complaint:
        place = complaint.partition(" at '")[2].removesuffix("'") or folder
        allow = shell.command("git", "config", "--global", "--add", "safe.directory", place)
        return BadInput(f"git reports dubious ownership of {place}; if you trust it, run: {allow}")
    if re.search(_DANGLING, complaint):
        return NoRepository(
            f"{folder} is in a worktree that has lost its repository; run worktidy from the main checkout"
        )
    if "unknown repository extension" in complaint:
        extension = complaint.rpartition(": ")[2]
        return BadInput(f"{folder} uses extensions.{extension}, which {runner.program()} is too old to read")
    if "not a git repository" in complaint:
        return NoRepository(f"{folder} is not inside a git repository")
    return BadInput(complaint)


def _main_checkout(git: Git, git_dir: Path) -> Path:
    """Return the folder of the main checkout, or the git folder if there is none."""
    core = Config(git.run("config", "-z", "--get-regexp", r"^core\.(bare|worktree)$", ok=(0, 1)))
    if core.is_on("core.bare"):
        return git_dir.parent if git_dir.name == ".git" and _is_checked_out(git_dir) else git_dir
    if git_dir.name == ".git":
        return git_dir.parent
    if work_tree := core.get("core.worktree"):  # a submodule
        return path_identity.real(git_dir / work_tree)
    # With --separate-git-dir, only the main checkout itself knows where it is.
    if path_identity.real(git.text("rev-parse", "--absolute-git-dir")) == git_dir:
        return path_identity.real(git.text("rev-parse", "--show-toplevel", ok=(0, 128)) or git_dir)
    return git_dir


def _is_checked_out(git_dir: Path) -> bool:
    """Return whether the files of the index lie beside .git. Some tools set `core.bare` by mistake."""
    git = Git.for_git_dir(git_dir, git_dir.parent)
    names = git.fields("ls-files", "-z") if (git_dir / "index").is_file() else []
    return any(os.path.isfile(git.folder / name) for name in names)
