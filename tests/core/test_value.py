from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError, field, replace

import pytest

from worktidy.core.value import Value


def test_it_is_a_frozen_dataclass_though_a_subclass_is_made_first():
    class Base(Value):
        name: str

    class Derived(Base, kw_only=True):
        notes: tuple = field(default_factory=tuple)

    with ThreadPoolExecutor(8) as pool:
        (made,) = set(pool.map(Derived, ["a"] * 8))

    assert (made.name, made.notes) == ("a", ())
    assert replace(made, notes=("b",)) == Derived("a", notes=("b",)) != Base("a")
    with pytest.raises(FrozenInstanceError):
        made.name = "b"
    with pytest.raises(TypeError):
        Derived("a", ("b",))
