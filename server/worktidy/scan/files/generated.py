"""Recognises an ignored file that a tool made from a source, wherever the project puts it."""

import os
import re
from collections.abc import Callable, Iterator

from worktidy.scan.files import shapes

# The endings of what is made, and of the sources that it is made from.
_MADE_FROM = {
    ".js .mjs .cjs .js.map .mjs.map .cjs.map .d.ts .d.mts .d.cts .d.ts.map": ".ts .tsx .mts .cts .coffee",
    ".css .css.map": ".scss .sass .less",
    ".mo": ".po",
    ".c .cpp": ".pyx",
    "Makefile Makefile.in": "Makefile.am",
    ".elc": ".el",
    ".pdf .dvi .out .bcf .run.xml .nav .snm .lof .lot .xdv": ".tex .typ",
}
_SOURCES = {made: sources.split() for endings, sources in _MADE_FROM.items() for made in endings.split()}
_SCRIPTS = (".js", ".jsx")  # a build that only transpiles keeps the ending
_OUTPUT_FOLDERS = {"lib", "es", "esm", "cjs", "umd", "out", "dist", "build", "types"}
_HEADER_BYTES = 600
_SAYS_GENERATED = re.compile(rb"(?im)^\W*(?:#|//|/?\*|<!--|--|;).*generated")
_FORBIDS_EDITS = re.compile(
    rb"(?i)@generated|(?:do not|don't|not be|should not|never)(?: \w+)? (?:edit|modif|change|make any change)"
)


def is_generated(name: str, path_of: Callable[[str], str]) -> bool:
    if shapes.is_precious(name):
        return False
    if any(os.path.isfile(path_of(source)) for source in _sources(name)):
        return True
    header = shapes.first_bytes(path_of(name), _HEADER_BYTES)
    return bool(_FORBIDS_EDITS.search(header) and _SAYS_GENERATED.search(header))


def _sources(name: str) -> Iterator[str]:
    """Yield the names that the file's source may have, beside it or at the same place under `src`."""
    # For example, `lib/esm/a/b.js` may be made from `src/a/b.ts`.
    for ending in (ending for ending in _SOURCES if name.endswith(ending)):
        parts = name.removesuffix(ending).split("/")
        yield from ("/".join(parts) + source for source in _SOURCES[ending])
        sources = [*_SOURCES[ending], *(_SCRIPTS if "js" in ending else ())]
        for start in (at for at, part in enumerate(parts[:-1]) if part in _OUTPUT_FOLDERS):
            for end in range(start + 1, min(start + 3, len(parts))):
                yield from ("/".join([*parts[:start], "src", *parts[end:]]) + source for source in sources)
