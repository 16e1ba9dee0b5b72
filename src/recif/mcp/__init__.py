"""Runs and memory as an MCP server."""
