"""Small helpers for messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Control characters, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMES_SHOWN = 5
_LONGEST_TITLE = 200


def printable(text: str) -> str:
    """Spell out the characters that a terminal or editor would act on, or could not encode."""

    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return _UNPRINTABLE.sub(spell, text)


def printable_lines(text: str) -> str:
    """Like `printable`, but line ends and tabs stay."""
    parts = re.split(r"(\r?\n|\t)", text)
    return "".join(part if number % 2 else printable(part) for number, part in enumerate(parts))


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def short_list(names: Sequence[str], total: int | None = None) -> str:
    shown = names[:_NAMES_SHOWN]
    rest = (total or len(names)) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest > 0 else "")


def join_with_and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def age(seconds: float) -> str:
    for length, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length:
            return count(int(seconds // length), unit)
    return count(max(int(seconds), 0), "second")


def size(length: int) -> str:
    for scale, unit in ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if length >= scale:
            return f"{length / scale:.1f} {unit}"
    return f"{length} B"


def cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f" ({error.filename})" if error.filename else "")
    return str(error)


def did_you_mean(text: str, known: Iterable[str]) -> str:
    """Return a "did you mean" clause to append to an error, or "" if nothing is close."""
    import difflib

    close = difflib.get_close_matches(text, list(known), 1, 0.5)
    return f"; did you mean {close[0]}?" if close else ""


def one_line(text: str | None) -> str | None:
    """Return someone else's text as one line of bounded length, or None if nothing of it is visible."""
    line = " ".join((text or "")[: _LONGEST_TITLE * 10].split())
    if all(unicodedata.category(each) in ("Cf", "Mn", "Zs") for each in line):  # nothing of it would be seen
        return None
    return shortened(line)


def shortened(line: str, longest: int = _LONGEST_TITLE) -> str:
    return line if len(line) <= longest else f"{line[: longest - 3]}..."
