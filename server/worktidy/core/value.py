"""The base of immutable records: dataclasses that cost nothing until they are used."""

import dataclasses
import threading
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, Self, dataclass_transform

_COMPILING = threading.RLock()
_KEYS: dict[type, Callable[[Any], object]] = {}  # what each compiled class compares


class _FieldsOnDemand:
    """Compiles a class when `dataclasses.fields` or cattrs asks for its fields before any instance."""

    def __get__(self, instance: object, owner: "type[Value]") -> object:
        _compile(owner)
        return vars(owner)["__dataclass_fields__"]


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Value:
    """An immutable record. Use it in place of `@dataclass(frozen=True)`.

    That would take a third of a command's start-up. Here only `__init__` is compiled, on first use, and only
    mypy refuses an assignment, unless the class says `frozen=False`.
    """

    _kw_only: ClassVar[bool]
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls, *, kw_only: bool = False, frozen: bool = True) -> None:
        super().__init_subclass__()
        cls._kw_only = kw_only
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would work one out
        cls.__dataclass_fields__ = _FieldsOnDemand()  # type: ignore[assignment]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if cls not in _KEYS:
            _compile(cls)
        return object.__new__(cls)

    def __eq__(self, other: object) -> bool:
        key = _KEYS[type(self)]
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(_KEYS[type(self)](self))

    def __repr__(self) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in dataclasses.fields(self))
        return f"{type(self).__name__}({', '.join(shown)})"


def _compile(cls: type[Value]) -> None:
    with _COMPILING:
        if cls not in _KEYS:
            dataclasses.dataclass(eq=False, repr=False, kw_only=cls._kw_only)(cls)
            compared = (each.name for each in dataclasses.fields(cls) if each.compare)
            _KEYS[cls] = attrgetter("__class__", *compared)
