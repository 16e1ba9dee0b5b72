"""Connects the built-in agent to its role's MCP servers."""

from __future__ import annotations

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recif.core.errors import PreflightError
from recif.runtimes.mcp_servers import start_failure

if TYPE_CHECKING:
    from mcp import Client

_START_TIMEOUT = 50
_CALL_TIMEOUT = 600
_LONGEST_NAME = 64


@dataclass(frozen=True)
class McpTool:
    client: Client
    name: str
    description: str
    parameters: dict[str, Any]

    async def call(self, arguments: dict[str, Any]) -> str:
        from mcp import MCPError

        try:
            result = await self.client.call_tool(self.name, arguments, _CALL_TIMEOUT)
        except (MCPError, RuntimeError) as error:
            return f"Error: {error}"
        parts = [getattr(part, "text", f"({part.type} left out)") for part in result.content]
        text = "\n".join(parts) or str(result.structured_content or "(empty)")
        return f"Error: {text}" if result.is_error else text


async def connect(commands: dict[str, list[str]], scratch: Path, stack: AsyncExitStack) -> dict[str, McpTool]:
    """Starts each server until `stack` closes, and gives their tools under the names that the model sees."""
    tools: dict[str, McpTool] = {}
    for server, argv in commands.items():
        try:
            async with asyncio.timeout(_START_TIMEOUT):
                listed = await _list_tools(argv, stack)
        except Exception as error:  # The SDK raises groups of whatever its tasks met.
            raise PreflightError(start_failure(server, scratch)) from error
        tools |= {
            re.sub(r"[^\w-]", "_", f"mcp__{server}__{tool.name}")[:_LONGEST_NAME]: tool for tool in listed
        }
    return tools


async def _list_tools(argv: list[str], stack: AsyncExitStack) -> list[McpTool]:
    from mcp import Client, StdioServerParameters

    client = await stack.enter_async_context(Client(StdioServerParameters(command=argv[0], args=argv[1:])))
    tools, cursor = list[McpTool](), None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += [
            McpTool(client, tool.name, tool.description or "", tool.input_schema) for tool in page.tools
        ]
        if not (cursor := page.next_cursor):
            return tools
