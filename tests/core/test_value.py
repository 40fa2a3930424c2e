from concurrent.futures import ThreadPoolExecutor
from dataclasses import field, fields, replace

import pytest

from worktidy.core.value import Value


def test_it_is_a_dataclass_though_a_subclass_is_made_first():
    class Base(Value):
        name: str

    class Derived(Base, kw_only=True):
        notes: tuple = field(default_factory=tuple)

    with ThreadPoolExecutor(8) as pool:
        (made,) = set(pool.map(Derived, ["a"] * 8))

    assert (made.name, made.notes) == ("a", ())
    assert replace(made, notes=("b",)) == Derived("a", notes=("b",)) != Base("a")
    assert repr(made) == "Derived(name='a', notes=())"
    with pytest.raises(TypeError):
        Derived("a", ("b",))


def test_its_fields_are_known_before_its_first_instance():
    class Place(Value):
        path: str
        spelled: str = field(default="", compare=False)

    assert [each.name for each in fields(Place)] == ["path", "spelled"]
    assert len({Place("a", "A"), Place("a"), Place("b")}) == 2
