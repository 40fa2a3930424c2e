"""A pytest plug-in for a run on a stand-in: it picks the scenarios, and says what it did not run and why."""

import zlib
from collections import defaultdict

import pytest

from support.systems import STAND_IN, lacks

# These always run whole: the main story, in the terminal and the server, and what depends on the system.
_OWN = {"fuse": ("spellings", "privacy"), "wine": ("windows",)}[STAND_IN]
WHOLE = (
    *("tests/agents/test_demo.py", "tests/lsp/test_story.py", "tests/trash/faults/test_scratch.py"),
    *(f"tests/platforms/test_{name}.py" for name in ("stand_ins", "processes", *_OWN)),
)
# Each has a seed for the checksum that picks its sample, so that moving it does not change the sample.
SAMPLED = {
    "tests/scan/verdicts": 434819102,
    "tests/trash/restore": 202391785,
    "tests/trash/packs": 863291696,
    "tests/app/commands/test_start.py": 3880385087,
    "tests/app/commands/test_close.py": 537682311,
}
ONE_IN = {"fuse": 3, "wine": 48}[STAND_IN]  # what fits in the time


def pytest_addoption(parser):
    parser.addoption("--scenarios", action="store_true", help="run the scenarios that fit in the time")
    parser.addoption("--one-in", type=int, default=ONE_IN, help="with --scenarios: 1 runs them all")


def pytest_configure(config):
    if config.getoption("--scenarios"):
        config.args = [*WHOLE, *SAMPLED]


def _checksum(test_id):
    place = next(place for place in SAMPLED if test_id.startswith(place))
    return zlib.crc32(test_id.removeprefix(place).encode(), SAMPLED[place])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A checksum decides, so a new test never changes which of the others run."""
    if not config.getoption("--scenarios"):
        return
    firsts = {item.path: item for item in reversed(items)}.values()
    items[:] = [
        item
        for item in items
        if item.nodeid.startswith(WHOLE)
        or item in firsts
        or any(lacks(feature) for mark in item.iter_markers("needs") for feature in mark.args)  # to be listed
        or _checksum(item.nodeid) % config.getoption("--one-in") == 0
    ]


def pytest_sessionfinish(session):
    """A helper that skips too readily must not make a green run."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.config.getoption("--scenarios") and len(stats.get("skipped", ())) > len(
        stats.get("passed", ())
    ):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    by_reason = defaultdict(list)
    for report in terminalreporter.stats.get("skipped", ()):
        by_reason[report.longrepr[2].removeprefix("Skipped: ")].append(report.nodeid)
    terminalreporter.section(f"not run on {STAND_IN}")
    for reason, tests in sorted(by_reason.items()):
        terminalreporter.line("\n    ".join([f"{reason}:", *sorted(tests)]))
    if config.getoption("--scenarios") and (one_in := config.getoption("--one-in")) > 1:
        terminalreporter.line(
            f"For time, a sample ran of {', '.join(SAMPLED)}: the first test of each file, and each test "
            f"whose name's checksum divides by {one_in}. For all of them:\n"
            f"    npm run test:platforms -- {STAND_IN} --scenarios --one-in=1"
        )
