"""Long tables of cases."""

import pytest


def slow_but(cases, *quick):
    """The cases for `parametrize`. All are slow but those given, by their value or their first one."""
    rows = [case if isinstance(case, tuple) else (case,) for case in cases]
    assert set(quick) <= {row[0] for row in rows}
    return [pytest.param(*row, marks=() if row[0] in quick else pytest.mark.slow) for row in rows]
