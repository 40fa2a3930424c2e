"""Answers questions about a graph of the commits that a target lacks, without running git."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from worktidy.git.commits.history import GraphNode

Graph = Mapping[str, GraphNode]


def reachable_from(
    graph: Graph, tips: Iterable[str], stop: Collection[str] = ()
) -> tuple[list[str], set[str]]:
    """Walk back from the tips, but not into `stop`. Return the commits met, and their other parents."""
    commits = [tip for tip in dict.fromkeys(tips) if tip in graph]
    seen = set(commits)
    for oid in commits:
        for parent in graph[oid].parents:
            if parent not in seen:
                seen.add(parent)
                if parent in graph and parent not in stop:
                    commits.append(parent)
    return commits, seen.difference(commits)


def fork_point(graph: Graph, tip: str) -> str:
    """Follow a tip's first parents, and return the first commit outside the graph, or else the root."""
    while tip in graph and graph[tip].parents:
        tip = graph[tip].parents[0]
    return tip


def descendants(graph: Graph, tips: Iterable[str], among: Collection[str]) -> dict[str, list[str]]:
    """Return, for each tip, those of the commits `among` that contain it, nearest first."""
    children = defaultdict(list)
    for oid, node in graph.items():
        for parent in node.parents:
            children[parent].append(oid)
    found = {}
    for tip in tips:
        above, seen = [tip], {tip}
        for oid in above:
            new = [child for child in children.get(oid, ()) if child not in seen]
            seen.update(new)
            above += new
        found[tip] = [oid for oid in above[1:] if oid in among]
    return found
