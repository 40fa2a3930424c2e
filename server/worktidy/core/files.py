"""What becomes of each file of a worktree when its space is freed."""

import os
from dataclasses import dataclass
from enum import StrEnum

from worktidy.core.value import Value


class FileKind(StrEnum):
    WORK = "work"  # packed, and never expires
    INCIDENTAL = "incidental"  # packed, and kept for 90 days
    RECREATABLE = "re-creatable"  # dropped


class ToolOutput(Value):
    """A folder that a tool fills, where there is a sign of that tool."""

    folder: str  # relative to the worktree
    remake: str | None  # what brings it back, such as "npm install"; None for a cache that refills itself


@dataclass(slots=True)  # a frozen one takes four times as long to make
class ClassifiedFile:
    """A file, folder, link or special file."""

    name: str  # relative to the worktree, with "/"
    status: os.stat_result  # as it was sorted, without following a link
    kind: FileKind
    blob: str | None = None  # git holds exactly these bytes, so the file returns with an undo
    module: str = ""  # the submodule's git folder that holds the blob, relative to the worktree's entry
    output: ToolOutput | None = None
    dependencies: str = ""  # the folder of dependencies that it lies in, which returns whole or not at all
