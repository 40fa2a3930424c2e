"""The language server. docs/protocol.md describes what it says on the wire."""
