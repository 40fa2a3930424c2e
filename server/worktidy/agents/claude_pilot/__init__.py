"""claude-pilot: Markdown plans that name their worktree, and that move to `done/` when they are closed."""

from worktidy.agents.claude_pilot import reading, starting
from worktidy.agents.tool import AgentTool

TOOL = AgentTool(
    reading.NAME,
    reading.read,
    noun="plan",
    watched=(".pilot/*", ".pilot/plan/**", ".cgcode/plan/**"),
    claims_in=reading.claims_in,
    unit_for_branch=reading.unit_for_branch,
    start=starting.start,
)
