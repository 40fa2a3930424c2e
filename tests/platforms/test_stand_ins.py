"""The stand-ins are what they claim to be, or a green run on them would mean nothing."""

import os
import subprocess
import sys

import pytest

from support.systems import STAND_IN

pytestmark = pytest.mark.skipif(not STAND_IN, reason="`npm run test:platforms` runs it")


def test_a_name_keeps_its_spelling_and_is_found_by_another(repo):
    file = repo.write("Code/Caf\u00e9")
    other = repo.path / ("code/cafe\u0301" if STAND_IN == "fuse" else "code/caf\u00e9")

    assert other.samefile(file)
    assert os.listdir(other.parent) == [file.name]
    assert repo.git("config", "core.ignoreCase") == "true"
    file.unlink()
    assert not other.exists()
    other.touch()
    assert os.listdir(file.parent) == [other.name]


def test_a_new_python_does_without_proc():
    ask = "from worktidy.system import processes; print(processes.HAS_PROC)"
    assert subprocess.check_output([sys.executable, "-c", ask], text=True) == "False\n"
