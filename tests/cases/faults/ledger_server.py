"""A mock that prints its URL, and adds a line to requests.txt for each request.

A chat request gets its last message back. Any other gets its X-Account header back.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        with open("requests.txt", "a") as log:
            log.write(f"{self.command} {self.path} {len(body)}\n")
        reply = {"account": self.headers["x-account"]}
        if self.path.endswith("/completions"):
            message = {"role": "assistant", "content": json.loads(body)["messages"][-1]["content"]}
            choice = {"index": 0, "finish_reason": "stop", "message": message}
            reply = {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice]}
        text = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
