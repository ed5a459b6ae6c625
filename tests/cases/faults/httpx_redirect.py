"""httpx follows a 307 with a second POST. Run this file to count the payments."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
from pydantic import BaseModel

from graphdebug import START, StateGraph


class State(BaseModel):
    said: str = ""


def pay(state: State) -> dict:
    reply = httpx.post(os.environ["BANK"] + "/pay", json={"amount": 40}, follow_redirects=True)
    return {"said": reply.text}


graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
payments = []


class Bank(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/pay/":
            payments.append(body)
        self.send_response_only(200 if self.path == "/pay/" else 307)
        self.send_header("Location", "/pay/")
        self.end_headers()
        self.wfile.write(b"paid")


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Bank)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["BANK"] = f"http://127.0.0.1:{server.server_port}"
    for words in (
        ["graphdebug", "run", __file__, "--input", "{}"],
        ["graphdebug", "export", "last", "--yes", "--output", "test_pay.py"],
        ["pytest", "-q", "test_pay.py"],
    ):
        status = subprocess.run(words).returncode
        print(f"== {' '.join(words[:2])}: exit {status}, {len(payments)} payments", flush=True)
