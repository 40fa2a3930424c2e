"""A pytest plug-in that picks the tests for the run on the newest git and the newest Python."""

import pytest

# What leans on git's output and its merges, and on Python's tar, asyncio and imports.
WHOLE = (
    *("tests/proofs/", "tests/trash/packs/", "tests/app/commands/test_squash.py"),
    *(f"tests/scan/verdicts/test_{name}.py" for name in ("git_state", "index", "submodules", "work")),
    *("tests/agents/test_demo.py", "tests/lsp/test_story.py", "tests/snapshots/test_mcp.py"),
)
# Of these, the first quick test of each file, and each test that can run on reftable.
SAMPLED = ("tests/scan", "tests/trash", "tests/app/commands", "tests/front_ends", "tests/cli/test_pick.py")


def pytest_configure(config):
    config.args = [*SAMPLED, *WHOLE]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    firsts = {item.path: item for item in reversed(items) if not item.get_closest_marker("slow")}.values()

    def is_wanted(item):
        if "init_options" in item.fixturenames:  # the oldest git runs the other formats
            return "--ref-format=reftable" in item.callspec.params["init_options"]
        return item.nodeid.startswith(WHOLE) or item in firsts

    items[:] = filter(is_wanted, items)
