"""Files as they lie on disk, and as other programs save them."""

import codecs
import os
import time

from support.snapshot import contents

SAVED_AS = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
}


def picture(*folders):
    """The content and mode of all that is under these folders, but for git's own."""
    return {top: contents(top, skip=[top / ".git"]) for top in folders}


def settled(path):
    """Date a file back, so that a fault in it is not taken for a write in progress."""
    os.utime(path, (time.time() - 60,) * 2)
    return path
