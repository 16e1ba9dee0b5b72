"""A real MCP server on standard input and output, with one tool that tells what the server was given."""

import os


def look_up(term: str) -> str:
    """Look a term up in the manual."""
    return f"{term.upper()} is documented. Variables: {' '.join(sorted(os.environ))}. Folder: {os.getcwd()}"


if __name__ == "__main__":
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("docs", log_level="WARNING")
    server.add_tool(look_up)
    server.run()
