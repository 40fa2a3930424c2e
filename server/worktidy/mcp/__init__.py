"""The MCP server, through which an agent cleans up. It parses and renders; `app/` does the rest."""
