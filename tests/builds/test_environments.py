"""The environments that real Poetry and Pipenv keep outside a worktree go with it."""

import os
from pathlib import Path

import pytest

from support import trash

FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
    'dependencies = ["pygments==2.19.2"]\n[project.scripts]\nshop = "shop:main"\n',
    "shop/__init__.py": "def main(): ...\n",
    "Pipfile": '[packages]\npygments = "==2.19.2"\n',
    ".gitignore": "*.lock\n",
}
# Each installs into the usual place in the test's home, and prints the environment's folder.
INSTALLS = {
    "Poetry": "export POETRY_VIRTUALENVS_IN_PROJECT=false POETRY_CACHE_DIR={home}/.cache/pypoetry; "
    "poetry install >&2; poetry env info --path",
    "Pipenv": "export WORKON_HOME={home}/.local/share/virtualenvs PIPENV_VENV_IN_PROJECT=0 "
    'PIPENV_CACHE_DIR="$CACHES/pipenv"; pipenv install --python "$PYTHON" >&2; pipenv --venv',
}


def size_of(folder):
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


@pytest.mark.parametrize("tool", INSTALLS)
def test_the_environment_goes_and_an_edit_to_it_can_be_had(repo, shell, tool):
    repo.commit(FILES)
    trees = [repo.worktree(name, merged="squash") for name in ("cart", "login")]
    install = INSTALLS[tool].format(home=Path.home())
    of_main, untouched, edited = (Path(shell(each, install)) for each in (repo, *trees))
    [lexer] = edited.glob("lib/*/site-packages/pygments/lexer.py")
    lexer.write_bytes(patched := lexer.read_bytes() + b"# mine\n")
    size = size_of(untouched)

    foreseen = repo.run("cleanup", "--deep", "--dry-run", "--json").json
    done = repo.run("cleanup", "--deep", "--yes", "--json").json

    assert [folder.exists() for folder in (of_main, untouched, edited)] == [True, False, False]
    assert next(item["size"] for item in done["removed"] if item["path"] == str(untouched)) >= 0.95 * size
    assert foreseen["freed"] == pytest.approx(done["freed"], rel=0.1)
    assert "work" not in trash.show(repo, untouched).values()
    trash.undo_all(repo)
    assert all(tree.path.exists() for tree in trees) and not untouched.exists() and not edited.exists()
    trash.empty(repo), trash.expire(repo, 1000)
    assert trash.get(repo, edited, os.path.relpath(lexer, edited)) == patched
