"""The server's log: a rotating file, and warnings on stderr."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from worktidy.system.files import own_folders


def file() -> Path:
    return own_folders.in_home("log") / "server.log"


def start() -> None:
    stderr = logging.StreamHandler()
    stderr.setLevel(logging.WARNING)
    logging.basicConfig(format="%(levelname)s %(message)s", handlers=[stderr], force=True)
    ours = logging.getLogger("worktidy")
    ours.handlers.clear()  # the command line's
    ours.setLevel(min(ours.getEffectiveLevel(), logging.INFO))
    # pygls logs a traceback for each refused request. Its real errors reach `report_server_error`.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    try:
        file().parent.mkdir(parents=True, exist_ok=True)
        rotating = RotatingFileHandler(
            file(), maxBytes=1_000_000, backupCount=3, encoding="utf-8", errors="backslashreplace"
        )
    except OSError as error:
        logging.getLogger(__name__).warning("The log cannot be written: %s", error)
        return
    rotating.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
    logging.getLogger().addHandler(rotating)
