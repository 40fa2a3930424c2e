"""The files in an index, by folder, and whether git has the blob of each."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from worktidy.git.objects import reachability
from worktidy.git.runner import GITLINK, Git

PLAIN, EXECUTABLE = "100644", "100755"  # modes
_NO_FILES = (GITLINK, "040000")  # a submodule, and a folder of a sparse index
_BLOBS_PER_QUESTION = 5000  # git's answer takes much memory
# A row of `ls-files --stage` has a mode, an id, a stage that is 0 unless there is a conflict, and a name.
_ROW = r"([^ ]*) ([^ ]*) (.)\t([^\0]*)\0"
# A row, whose folder is the group, and the rows after it that are in the same folder.
_ROWS_OF_A_FOLDER = r"[^\t]*\t((?:[^\0]*/)?)[^\0]*\0(?:[^\t]*\t\1[^\0/]*\0)*"

# By folder, rows whose blobs git was found to hold. Checkouts that read the same objects may share them.
KnownRows = dict[str, str]


class TrackedFiles:
    """The files and links in an index. They stay text until they are asked for, which takes far less memory.

    A folder's name ends in "/", and that of the top is "".
    """

    def __init__(self, git: Git | None, under: str, known: KnownRows) -> None:
        """Read the index, if there is a `git`. Only the blobs in the folder `under` are looked for."""
        self._under = under
        listing = git.text("ls-files", "-z", "--stage", "--sparse") if git else ""
        self.submodules = set(re.findall(rf"\x00{GITLINK} [^\t]*\t([^\0]*)", f"\0{listing}"))
        runs = defaultdict(list)
        for run in re.finditer(_ROWS_OF_A_FOLDER, listing):
            runs[run[1]].append(run[0])
        self._rows = {folder: "".join(texts) for folder, texts in runs.items()}
        self._lacking: set[str] = set()
        if git:
            self._look_for_blobs(git, known)

    def _look_for_blobs(self, git: Git, known: KnownRows) -> None:
        wanted = (folder for folder in self._rows if folder.startswith(self._under))
        new = {folder: self._rows[folder] for folder in wanted if self._rows[folder] != known.get(folder)}
        unknown = (oid for folder in new for oid in _blobs(new[folder]) - _blobs(known.get(folder, "")))
        while asked := set(itertools.islice(unknown, _BLOBS_PER_QUESTION)):
            self._lacking |= asked - reachability.resolve_objects(git, asked).keys()
        if not self._lacking:
            known |= new

    def in_folder(self, folder: str) -> dict[str, tuple[str, str]]:
        """Return the mode and the blob of each file, by its whole name.

        The blob is "" if the file is in conflict, or git is not known to have it.
        """
        is_looked_for = folder.startswith(self._under)
        return {
            name: (mode, oid if stage == "0" and is_looked_for and oid not in self._lacking else "")
            for mode, oid, stage, name in re.findall(_ROW, self._rows.get(folder, ""))
            if mode not in _NO_FILES
        }

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield the name and the blob of every file."""
        for folder in self._rows:
            yield from ((name, blob) for name, (_, blob) in self.in_folder(folder).items())


def _blobs(rows: str) -> set[str]:
    return {oid for mode, oid, _, _ in re.findall(_ROW, rows) if mode not in _NO_FILES}
