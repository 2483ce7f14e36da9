"""Reads a spec: the Markdown form of a CLAUDE.md, or the same as plain data from JSON or YAML."""
