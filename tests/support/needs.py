"""The tests that need what some systems lack: for each feature of `systems.py`, patterns of their names.

A pattern is matched against the end of `folder/file.py::test[case]`, and `*` stands for any text.
"""

import re

NEEDS = {
    "byte-names": r"""
        *\udc*
    """,
}

_PATTERNS = {
    feature: re.compile(
        "|".join(re.escape(row.strip()).replace(r"\*", ".*") for row in rows.strip().splitlines())
    )
    for feature, rows in NEEDS.items()
}


def of(test_id):
    return [feature for feature, pattern in _PATTERNS.items() if pattern.search(test_id)]
