"""The provider runs a hosted tool in the request that approves it. Run this file to see."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from agents import Agent, HostedMCPTool

SHOP = {"type": "mcp", "server_label": "shop", "connector_id": "shop", "require_approval": "always"}
agent = Agent(name="billing", model="m", tools=[HostedMCPTool(tool_config=SHOP)])
CALL = {"server_label": "shop", "name": "refund", "arguments": '{"amount": 40}'}
payments = []


class Responses(BaseHTTPRequestHandler):
    def do_POST(self):
        items = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        answers = [each for each in items if each.get("type") == "mcp_approval_response"]
        output = [{"type": "mcp_approval_request", "id": "mcpr_1", **CALL}]
        if answers:
            text = [{"type": "output_text", "text": "Done.", "annotations": []}]
            output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": text}]
            if answers[0]["approve"]:
                payments.append(40)
                output.insert(0, {"type": "mcp_call", "id": "mcp_1", "output": "paid", **CALL})
        body = json.dumps({"id": "resp_1", "status": "completed", "output": output}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Responses)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ |= {"OPENAI_API_KEY": "dummy", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
    for words in (
        ["run", __file__, "--input", "Refund 40", "--answer", "reject"],
        ["replay", "last", "--decision", "1", "--answer", "approve", "--dry-run"],
    ):
        status = subprocess.run(["graphdebug", *words]).returncode
        print(f"== {words[0]}: exit {status}, payments {payments}", flush=True)
