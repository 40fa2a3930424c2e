"""What this operating system supports, so that other code need not ask which one it is."""

import os
import sys

_IS_WINDOWS = sys.platform == "win32"

HAS_DRIVES = _IS_WINDOWS
HAS_POSIX_SHELL = not _IS_WINDOWS
HAS_MODES = not _IS_WINDOWS
LIMITS_PATHS = _IS_WINDOWS  # to 260 characters
SHOWS_OUTPUT_SO_FAR = not _IS_WINDOWS  # when the wait for a process times out
HAS_FOLDER_DESCRIPTORS = os.unlink in os.supports_dir_fd and os.scandir in os.supports_fd


def lasting_temporary_folder() -> str:
    """Return the folder for temporary files that should outlast a restart."""
    if sys.platform == "linux":
        return "/var/tmp"
    return os.environ.get("TMPDIR") or os.environ.get("TEMP", "/tmp")
