"""What each file of a checkout is: work, incidental or re-creatable.

A scan makes a quick check, since its verdict can be undone: the top of dependencies and caches, and the first
24 folders of a build's output. Before bytes are destroyed, `classify.py` looks at every file. "Large"
means over 256 kB.

A folder is a tool's only with a sign: its marker inside, or its manifest beside it if git ignores all in it.
Without a sign, nothing in it is dropped. The quick check takes every ignored file in a tool's folder for the
tool's, but for keys, .env files, databases, state files and notes outside tests and fixtures, and scripts and
documents at the folder's very top.

Also not work:
- ignored logs, editor state and compiled files; a tool's reports and lock files, unless they are new fixtures
- an ignored file whose first comment says that it is generated, or that is compiled from a source nearby
- an empty file; a copy of the main checkout's file, of one on the target branch, or of its template
- an .env whose lines are all in the main checkout's; an ignored link that leads out of the worktree
- an edit that makes a file equal to the target branch's; agent tools' runtime files; the user's `litter`

A file is saved unless one of three proofs holds. The last two need git to ignore it.
- Git holds it: its unfiltered bytes are those of a blob in the index. A build's copy of such a file counts.
- It belongs to a package that is as it was installed (`installs.py`). One changed file saves its package.
- It is a tool's own output: it lies in a subfolder that only that tool uses, or it is large and of a type
  that the tool writes there (`tools.py`). In a folder that is `rebuildable`, every type counts. A key, a
  database, notes, a document or a log is saved even so.

What is saved is incidental if it is listed above as no work, or is of a type that its tool writes. All else
is work.
"""
