"""Commands as users paste them."""

import shlex


def command(*words: object) -> str:
    return shlex.join(str(word) for word in words)
