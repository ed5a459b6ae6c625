"""Counts a call of an MCP tool as a write, unless its server has marked that tool read-only."""

import functools
import sys
from types import ModuleType
from typing import Any

from graphdebug.engines.calls import is_read_only
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.open_calls import open_call
from graphdebug.worker.watching.wire import HttpRequest


def is_mcp_message(request: HttpRequest) -> bool:
    """Returns True for the MCP client's own requests, whose tool calls `watch_mcp` has seen."""
    if "mcp.client.session" not in sys.modules:
        return False
    has_header = not request.headers.keys().isdisjoint(("mcp-protocol-version", "mcp-session-id"))
    return has_header or b'"protocolVersion"' in (request.body or b"")


def watch_mcp(effects: Effects, library: ModuleType) -> None:
    session_class = library.ClientSession
    list_tools, call_tool = session_class.list_tools, session_class.call_tool

    @functools.wraps(list_tools)
    async def list_watched(session: Any, *arguments: Any, **options: Any) -> Any:
        listed = await list_tools(session, *arguments, **options)
        read_only = vars(session).setdefault("graphdebug_read_only", set())
        read_only.update(tool.name for tool in listed.tools if is_read_only(tool.annotations))
        return listed

    @functools.wraps(call_tool)
    async def call_watched(session: Any, name: str, *arguments: Any, **options: Any) -> Any:
        opened = open_call()
        known = getattr(session, "graphdebug_read_only", ())
        if not (name in known or (opened and opened.only_reads)):
            effects.note("request", f"MCP tool {name}")
        return await call_tool(session, name, *arguments, **options)

    session_class.list_tools, session_class.call_tool = list_watched, call_watched
