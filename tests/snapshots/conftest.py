"""What users read, recorded word for word. docs/development.md says how to renew the records."""

import shutil
import tempfile
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from lsp.conftest import editor  # noqa: F401
from snapshots.stories import Transcript
from support import systems


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def snapshot(snapshot):
    return snapshot.use_extension(TextFile)


@pytest.fixture(autouse=True)
def home(home, monkeypatch):
    """A home folder whose path always has the same length, so that lines always wrap at the same word."""
    systems.require("proc")  # plain Linux: neither stand-in has it
    with tempfile.TemporaryDirectory(prefix="", dir="/dev/shm") as folder:
        shutil.copy(home / ".gitconfig", folder)
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setenv("TZ", "UTC")
        yield Path(folder)


@pytest.fixture
def transcript(home):
    return Transcript(home)
