"""A pack: one tar.gz with all of a worktree that cannot be made again, and a list of the rest.

It is a POSIX tar (PAX), gzipped in pieces, of: the version file; `git-entry/`, with submodules' repositories;
`worktree/`, the work and the incidental files (for a state file, that file); and the manifest.

Each member has its mode, its time to the nanosecond, and a PAX `comment` of work, incidental or entry. Links,
hard links and pipes are kept, and sparse files use GNU's format 1.0. Sockets are not kept, and an item with a
device in it is not packed. Only its owner may read a pack.

The manifest names what was left out. Each line is a JSON object with one key, whose value is a list:

    git      files whose bytes git holds: [name, mode, mtime_ns, size, blob, submodule's git folder]
    folder   the folders above those, parents first: [name, mode, mtime_ns]
    output   tools' folders that were dropped: [folder, the command that makes it again]
    dropped  the names of dropped files outside a tool's folder

In version 1, all folders are in the tar, and each line has one row in place of a list. A row of `git` or
`output` is an object there, with the keys of `reading.GitFile`, or with `folder` and `remake`.

Only `contents` and `stamps` are quick to import, so the other modules are imported where they are used.
"""

VERSION = 2
VERSION_FILE = "worktidy-pack-version"  # the first member
ENTRY = "git-entry"
TREE = "worktree"
MANIFEST = "manifest.jsonl"  # the last member

LINK_KIND = "LIBARCHIVE.symlinktype"  # "dir" for Windows's link to a folder, as its own tar writes it
PIECE = 256 * 1024
