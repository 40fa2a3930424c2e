"""gsd-ralph: phases, with a registry of worktrees and branches, and a signal file once they are merged."""

from worktidy.agents.gsd_ralph import actions, phases, registry_file
from worktidy.agents.tool import AgentTool

TOOL = AgentTool(
    phases.NAME,
    phases.read,
    noun="phase",
    watched=(".ralph/*", ".ralph/merge-signals/*"),
    claims_in=phases.claims_in,
    unit_for_branch=phases.unit_for_branch,
    unit_name=registry_file.phase_unit,
    select=actions.select,
    start=actions.start,
)
