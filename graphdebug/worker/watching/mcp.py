"""Records a call of an MCP tool. It is a write, unless its server has marked it read-only."""

import functools
import sys
from types import ModuleType
from typing import Any

from graphdebug.core.boundary import TOO_LARGE, Io
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.calls import is_read_only
from graphdebug.engines.support.plain import plain
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import library_files

_EMPTY: Json = {"result": {"content": []}}


def is_mcp_client_running() -> bool:
    """Returns True inside the MCP client's transport, whose tool calls `watch_mcp` has seen."""
    if "mcp.client.session" not in sys.modules:
        return False
    return any("/mcp/client/" in file for file in library_files())


def watch_mcp(boundary: Boundary, library: ModuleType) -> None:
    session_class = library.ClientSession
    list_tools, call_tool = session_class.list_tools, session_class.call_tool

    @functools.wraps(list_tools)
    async def list_watched(session: Any, *arguments: Any, **options: Any) -> Any:
        listed = await list_tools(session, *arguments, **options)
        read_only = vars(session).setdefault("graphdebug_read_only", set())
        read_only.update(tool.name for tool in listed.tools if is_read_only(tool.annotations))
        return listed

    @functools.wraps(call_tool)
    async def call_watched(
        session: Any, name: str, arguments: Any = None, *more: Any, **options: Any
    ) -> Any:
        writes = name not in getattr(session, "graphdebug_read_only", ())
        request = {"arguments": plain(arguments)}
        call = boundary.begin(Io("mcp", f"MCP tool {name}", request, writes=writes, empty=_EMPTY))
        if call.is_served:
            return sys.modules["mcp.types"].CallToolResult.model_validate(call.response["result"])
        try:
            result = await call_tool(session, name, arguments, *more, **options)
        except BaseException:
            boundary.leave_out(call, "it failed")
            raise
        reply = {"result": result.model_dump(mode="json", by_alias=True, exclude_none=True)}
        if (size := len(to_bytes(reply))) > MAX_IO_BYTES:
            boundary.leave_out(call, TOO_LARGE, is_news=True)
        boundary.finish(call, reply, size)
        return result

    session_class.list_tools, session_class.call_tool = list_watched, call_watched
