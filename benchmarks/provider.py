"""A chat-completions server on loopback that answers at once, with 500 characters."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        text = hashlib.shake_128(request[-200:]).hexdigest(200)
        words = " ".join(text[start : start + 4] for start in range(0, len(text), 4))
        message = {"role": "assistant", "content": words}
        is_stream = b'"stream":true' in request.replace(b": ", b":")
        choice = {"index": 0, "delta" if is_stream else "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        reply = {"id": text[:12], "created": 0, "model": "pad", "choices": [choice], "usage": usage}
        body = json.dumps(reply | {"object": f"chat.completion{'.chunk' if is_stream else ''}"})
        data = (f"data: {body}\n\ndata: [DONE]\n\n" if is_stream else body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serving() -> Iterator[dict[str, str]]:
    """Yields the variables that point a client at the server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "sk-benchmark-0123456789abcdef"}
        finally:
            server.shutdown()
