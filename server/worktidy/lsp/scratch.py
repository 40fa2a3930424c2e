"""Files for texts that the editor is to open. Only the user can read them, and they go with the server."""

import atexit
import contextlib
import functools
import re
import tempfile
from pathlib import Path

from worktidy.system.files import own_folders


@functools.cache
def _folder() -> Path:
    atexit.register((stack := contextlib.ExitStack()).close)
    return stack.enter_context(own_folders.temporary())


def write_temporary_file(name: str, text: str) -> Path:
    """Each gets a path of its own, since an editor would go on showing an earlier text."""
    path = Path(tempfile.mkdtemp(dir=_folder()), re.sub(r"[^\w .-]", "_", name)[-60:])
    path.write_text(text, encoding="utf-8")
    return path
