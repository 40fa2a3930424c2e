"""The way to `logging`, which a command imports only if it has something to say, or is asked to."""

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger

_set_ups: "list[Callable[[Logger], None]]" = []
_lock = threading.Lock()


def before_first_use(set_up: "Callable[[Logger], None]") -> None:
    _set_ups.append(set_up)


def logger(name: str = "worktidy") -> "Logger":
    import logging

    with _lock:
        while _set_ups:
            _set_ups.pop()(logging.getLogger("worktidy"))
    return logging.getLogger(name)


def is_verbose(name: str = "worktidy") -> bool:
    if "logging" not in sys.modules:  # whoever listens has imported it
        return False
    from logging import DEBUG

    return logger(name).isEnabledFor(DEBUG)


def debug(name: str, message: str, *args: object, exc_info: bool = False) -> None:
    if is_verbose(name):
        logger(name).debug(message, *args, exc_info=exc_info)
