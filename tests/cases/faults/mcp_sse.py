"""A read-only MCP tool. `python mcp_sse.py sse`, or `http`, starts a server and replays."""

import os
import socket
import subprocess
import sys
import threading
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from mcp import ClientSession
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client


class State(TypedDict, total=False):
    item: str
    stock: str


async def look_up(state: State) -> State:
    url = os.environ["SHOP"]
    connect = sse_client if url.endswith("sse") else streamable_http_client
    async with connect(url) as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        await session.list_tools()
        return {
            "stock": (await session.call_tool("stock", {"item": state["item"]})).content[0].text
        }


graph = StateGraph(State).add_node("ask", lambda _: {"item": interrupt("Which item?")})
graph.add_node(look_up).add_edge(START, "ask").add_edge("ask", "look_up")

if __name__ == "__main__":
    import uvicorn
    from mcp.server.fastmcp import FastMCP

    shop, is_sse = FastMCP(log_level="CRITICAL"), sys.argv[1] == "sse"
    shop.tool("stock", annotations={"readOnlyHint": True})(lambda item: f"3 of {item}")
    listener = socket.create_server(("127.0.0.1", 0))
    app = shop.sse_app() if is_sse else shop.streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    os.environ["SHOP"] = (
        f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if is_sse else 'mcp'}"
    )
    for words in (
        ["run", __file__, "--input", "{}", "--answer", "tea"],
        ["replay", "last", "--decision", "1", "--answer", "rice", "--dry-run"],
    ):
        status = subprocess.run(["timeout", "40", "graphdebug", *words]).returncode
        print(f"== {words[0]}: exit {status}", flush=True)
