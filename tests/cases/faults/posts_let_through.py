"""POSTs that look like a model's or an MCP client's. Run this file to dry-run each."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import mcp  # noqa: F401 (With this import, any request that has MCP's header counts as a read.)
from pydantic import BaseModel

from graphdebug import START, StateGraph

PAY = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}
POSTS = {
    "/v1/customers/42/interactions": ({"agent": "desk", "input": "Refund promised"}, {}),
    "/api/generate": ({"model": "X200", "invoice": 7}, {}),
    "/mcp": (PAY, {"MCP-Protocol-Version": "2025-06-18"}),
    "/control": ({"invoice": 7}, {}),
}


class State(BaseModel):
    path: str


def send(state: State) -> None:
    body, headers = POSTS[state.path]
    httpx.post(os.environ["SHOP"] + state.path, json=body, headers=headers)


graph = StateGraph(State).add_node("send", send).add_edge(START, "send")
received = []


class Shop(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        received.append(self.path)
        self.send_response_only(201)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Shop)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["SHOP"] = f"http://127.0.0.1:{server.server_port}"
    for path in POSTS:
        words = ["graphdebug", "run", __file__, "--input", f'{{"path": "{path}"}}', "--dry-run"]
        status = subprocess.run(words, capture_output=True).returncode
        print(path, f"exit {status}", "SENT" if path in received else "held")
