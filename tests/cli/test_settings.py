import codecs
import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from worktidy.core.errors import DamagedFile
from worktidy.scan import settings_files as module

PROTECT = '# Ours\nprotect = ["keep/*"]\n'


@pytest.fixture
def kept(repo):
    return repo.worktree("login", "keep/login", phase=3, merged="merge")


@pytest.fixture
def user_file(repo):
    path = module.files(repo.path)[0]
    path.parent.mkdir(parents=True)
    return path


SAVED = [
    PROTECT.encode(),
    PROTECT.rstrip().encode(),
    PROTECT.replace("\n", "\r\n").encode(),
    codecs.BOM_UTF8 + PROTECT.encode(),
    PROTECT.replace("\n", "\r\n").encode("utf-16"),
    b'protect = "keep/*"',
]


def test_settings_are_read_however_they_were_saved(repo, kept):

    for content in SAVED:
        repo.write(".worktidy.toml", content)
        assert repo.item(kept)["verdict"] == "protected", content


def test_an_empty_file_sets_nothing(repo, kept):
    repo.write(".worktidy.toml", "")
    assert repo.item(kept)["verdict"] == "safe"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('\nprotect = ["keep/*"\nidle_days = 1\n', ":3: not valid TOML"),
        ('\nprotcet = ["keep/*"]', ":2: protcet is not a setting; did you mean protect?"),
        ('idle_days = "three"', ":1: idle_days must be a number"),
        ("idle_days = nan", ":1: idle_days must be a number"),
        ("auto_cleanup = true", ":1: auto_cleanup can be set in your own config.toml"),
        pytest.param("protect = " + "[" * 5000, ": it is nested too deeply", id="nested"),
        pytest.param("#" * 9_000_000, ": it is larger than the limit", id="huge"),
    ],
)
def test_unreadable_settings_block_removal_and_name_the_cause(repo, kept, content, said):
    repo.write(".worktidy.toml", content)

    run = repo.run("cleanup", "3", "--force")

    assert run.code == 2 and f".worktidy.toml{said}" in run.err
    status = repo.run("status", "--json").json
    assert len(status["problems"]) == 1
    assert {item["verdict"] for item in status["items"]} == {"protected"}


def test_undo_works_whatever_the_settings(repo, kept):
    repo.run("cleanup", "3", "--yes")
    repo.write(".worktidy.toml", "= nonsense")
    assert repo.run("undo").code == 0 and kept.path.exists()


def test_later_sources_override_values_and_add_to_lists(repo, user_file):
    user_file.write_text('protect = ["a"]\nidle_days = 1\ntrash_days = 1\ntarget_branch = "user"')
    repo.write(".worktidy.toml", 'protect = ["c"]\ntarget_branch = "shared"')
    loaded = module.load(repo.path, {"protect": ["b"], "trash_days": 2, "idle_days": None})
    assert loaded == module.Settings("shared", ("a", "b", "c"), idle_days=1, trash_days=2)


keys = st.sampled_from(["protect", "litter", "idle_days", "target_branch", "Protect", "x.y", '""'])
values = st.recursive(st.booleans() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3).map(
    json.dumps
)
lines = st.builds("{} = {}".format, keys, values) | st.text(max_size=12)


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(lines, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_file_gives_sound_settings_or_an_error_that_names_it(tmp_path, rows, encoding):
    path = tmp_path / ".worktidy.toml"
    path.write_bytes("\n".join(rows).encode(encoding))
    os.utime(path, (0, 0))
    try:
        loaded = module.load(tmp_path, {})
    except DamagedFile as error:
        assert error.path == path and error.cause
    else:
        assert loaded.idle_days >= 0 and all(isinstance(pattern, str) for pattern in loaded.protect)
