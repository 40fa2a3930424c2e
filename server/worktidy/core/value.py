"""Frozen dataclasses that cost nothing until one is made."""

import threading
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, dataclass_transform

_COMPILING = threading.Lock()
_COMPILED: set[type] = set()


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Value:
    """For families of classes of which a command uses few, such as results and steps.

    Compiling all their methods at import would take a sixth of a command's start-up. A subclass is no
    dataclass until its first instance, so a class that cattrs must inspect needs the decorator instead.
    """

    _kw_only: ClassVar[bool]

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        super().__init_subclass__()
        cls._kw_only = kw_only

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if cls not in _COMPILED:
            with _COMPILING:
                for each in reversed(cls.__mro__):
                    if issubclass(each, Value) and each is not Value and each not in _COMPILED:
                        _COMPILED.add(dataclass(frozen=True, kw_only=each._kw_only)(each))
        return super().__new__(cls)
