"""The message of a squash commit."""

import re
from collections.abc import Sequence

from worktidy.agents.claude_pilot import sections
from worktidy.git.squash import Commit
from worktidy.lifecycle.subject import Subject
from worktidy.system import textfile

_CO_AUTHOR = re.compile(r"^co-authored-by:[ \t]*(.+>)[ \t]*$", re.IGNORECASE | re.MULTILINE)


def compose(subject: Subject, commits: Sequence[Commit], author: str) -> str:
    """The plan's title or else the branch, the commits' subjects, and credit to their other authors."""
    title = textfile.read_parsed(subject.plan.file, sections.title) if subject.plan else None
    if len(commits) == 1 and commits[0].message and not title:
        paragraphs = [commits[0].message]
    else:
        subjects = (commit.message.partition("\n")[0] for commit in commits)
        heading = title or f"Squash {subject.items[-1].name}"
        paragraphs = [heading, "\n".join(f"* {line}" for line in subjects if line)]
    people = [person for commit in commits for person in (commit.author, *_CO_AUTHOR.findall(commit.message))]
    credited = {author, *_CO_AUTHOR.findall(paragraphs[0])}
    trailers = [f"Plan: {subject.plan.name}"] if subject.plan else []
    trailers += [f"Co-authored-by: {person}" for person in dict.fromkeys(people) if person not in credited]
    return "\n\n".join(filter(None, (*paragraphs, "\n".join(trailers))))
