"""What each file of a checkout is: work, incidental or re-creatable.

A scan takes a quick look, since its verdict can be undone: the top of dependencies and caches, and the first
24 folders of a build's output. Before bytes are destroyed, `scan/sorting.py` sorts every file again. "Large"
means over 256 kB.

A folder is a tool's only with a sign: its marker inside, or its manifest beside it if git ignores all in it.
Without a sign, a name such as node_modules is no work, but all of it is saved. Keys, .env files, databases,
state files and notes are work there too, except among tests and fixtures. So is a script or a document at
the folder's very top.

Also not work:
- ignored logs, editor state and compiled files; a tool's reports and lock files, unless they are new fixtures
- an ignored file whose first comment says that it is generated, or that is compiled from a source nearby
- an empty file; a copy of the main checkout's file, of one on the target branch, or of its template
- an .env whose lines are all in the main checkout's; an ignored link that leads out of the worktree
- an edit that makes a file equal to the target branch's; agent tools' runtime files; the user's `litter`

A file is dropped only with one of these proofs:
- tracked: its unfiltered bytes are a git object's, so filtered, CRLF and LFS files are saved
- in a Python environment: it matches its distribution's RECORD
- in other dependencies: it is older than the installer's marker, and was written with its package;
  or, with no marker, it is large
- in a cache: it is large, or named as cache entries are
- in a build's output, or `rebuildable`: it is large, and no key, database or document
- an ignored log, core dump or object file: it is large
"""
