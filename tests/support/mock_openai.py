"""A strict mock of the chat-completions API, on loopback.

    def test_it(mock_model):  # the fixture starts one, and sets OPENAI_* for the test
        mock_model.script(call("pay", amount=5), "Paid.", Refusal(429, "Slow down"))
        mock_model.respond = lambda request: request["messages"][-1]["content"].upper()
        ...
        assert len(mock_model.requests) == 3

Scripted replies go first, in order. After them `respond(request)` replies, by default with text
that it never gives twice. A reply is text, a `Reply`, a `Refusal` or `Raw`. It is streamed if the
request asks for that. A request that OpenAI would refuse is refused, and is kept in `refused`.
Any path outside /v1 answers "ok" and is kept in `visits`, for tests of effects.
"""

import gzip
import itertools
import json
import re
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-mock-4f9c2e7a1b8d4c6e9a0f3b5d"
MODEL = "mock-model"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Reply:
    text: str = ""
    calls: list[tuple[str, dict | str]] = field(default_factory=list)
    """Each tool's name and arguments. Arguments given as text are sent as they are."""


@dataclass
class Refusal:
    status: int
    message: str
    code: str | None = None
    metadata: dict | None = None


@dataclass
class Raw:
    """An exact body. A dict in `parts` is sent as a server-sent event, and bytes as they are."""

    parts: Iterable[dict | bytes]
    content_type: str = "text/event-stream"
    drop: bool = False
    """Close the connection before the body has ended."""


DONE = b"data: [DONE]\n\n"


def call(name: str, /, **arguments) -> Reply:
    return Reply(calls=[(name, arguments)])


def chunk(finish_reason: str | None = None, **delta) -> dict:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {**_envelope("chat.completion.chunk"), "choices": [choice]}


class MockOpenAI(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.key: str | None = KEY
        """None takes any key, as a local server does."""
        self.models = {MODEL}
        self.compress = False
        self.requests: list[dict] = []
        self.bodies: list[bytes] = []
        """The requests as they came, byte for byte."""
        self.refused: list[str] = []
        self.visits: list[str] = []
        self.numbers = itertools.count(1)
        self.respond = lambda request: f"Reply number {next(self.numbers)}."
        self._scripted: deque = deque()

    @property
    def environment(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": MODEL}

    def script(self, *replies) -> None:
        self._scripted.extend(replies)

    def reply_to(self, request: dict, key: str):
        self.requests.append(request)
        if refusal := self._refusal_of(request, key):
            self.refused.append(refusal.message)
            return refusal
        reply = self._scripted.popleft() if self._scripted else self.respond(request)
        return Reply(reply) if isinstance(reply, str) else reply

    def reply_in_other_api(self, request: dict):
        """Unchecked, and only as scripted."""
        self.requests.append(request)
        return self._scripted.popleft() if self._scripted else Refusal(404, "Not Found")

    def _refusal_of(self, request: dict, key: str) -> Refusal | None:
        if self.key and key != self.key:
            return Refusal(401, f"Incorrect API key provided: {key}", "invalid_api_key")
        if (model := request.get("model")) not in self.models:
            return Refusal(404, f"The model `{model}` does not exist", "model_not_found")
        fault = _fault_in(request)
        return Refusal(400, fault) if fault else None

    def handle_error(self, request, client_address) -> None:
        """Clients hang up when they time out or are killed."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MockOpenAI

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        if not self.path.startswith("/v1/"):
            self.server.visits.append(f"{self.command} {self.path}")
            return self._send(200, b"ok", "text/plain")
        self.server.bodies.append(body)
        request = json.loads(body)
        if self.path.partition("?")[0] == "/v1/chat/completions":
            key = self.headers.get("authorization", "").removeprefix("Bearer ")
            reply = self.server.reply_to(request, key)
        else:
            reply = self.server.reply_in_other_api(request)
        if isinstance(reply, Refusal):
            error = {"message": reply.message, "type": "invalid_request_error", "code": reply.code}
            error |= {"metadata": reply.metadata} if reply.metadata else {}
            return self._send(reply.status, json.dumps({"error": error}).encode())
        if isinstance(reply, Raw):
            return self._stream(reply)
        calls = [_tool_call(f"call_mock{next(self.server.numbers)}", *each) for each in reply.calls]
        if request.get("stream"):
            return self._stream(Raw(_chunks(reply.text, calls, request)))
        return self._send(200, json.dumps(_completion(reply.text, calls)).encode())

    do_GET = do_PUT = do_DELETE = do_POST

    def _send(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        if self.server.compress:
            body = gzip.compress(body)
            self.send_header("content-encoding", "gzip")
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, raw: Raw) -> None:
        self.send_response(200)
        self.send_header("content-type", raw.content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for part in raw.parts:
            data = part if isinstance(part, bytes) else f"data: {json.dumps(part)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.close_connection = raw.drop
        if not raw.drop:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_) -> None:
        pass


def _fault_in(request: dict) -> str:
    if not request.get("messages"):
        return "'messages' must not be empty"
    if request.get("tools") == []:
        return "'tools' must not be empty"
    if "stream_options" in request and not request.get("stream"):
        return "'stream_options' is only allowed when 'stream' is true"
    waiting: list[str] = []
    for message in request["messages"]:
        role, calls = message.get("role"), message.get("tool_calls")
        if role not in ("system", "developer", "user", "assistant", "tool"):
            return f"invalid role {role!r}"
        if calls == [] or (message.get("content") is None and not calls):
            return "a message needs content or tool calls"
        if role == "tool":
            if message.get("tool_call_id") not in waiting:
                return "a tool message must answer a preceding tool call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        for each in calls or ():
            if not each.get("id") or each["id"] in waiting:
                return "each tool call needs an id of its own"
            if not isinstance(each.get("function", {}).get("arguments"), str):
                return "a tool call's arguments must be a string"
            waiting.append(each["id"])
    return f"these tool calls have no tool message: {waiting}" if waiting else ""


def _envelope(kind: str) -> dict:
    return {"id": "chatcmpl-mock", "object": kind, "created": 1_700_000_000, "model": MODEL}


def _tool_call(call_id: str, name: str, arguments: dict | str) -> dict:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}


def _completion(text: str, calls: list[dict]) -> dict:
    message = {"role": "assistant", "content": text}
    if calls:
        message |= {"content": text or None, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {**_envelope("chat.completion"), "choices": [choice], "usage": USAGE}


def _chunks(text: str, calls: list[dict], request: dict):
    yield chunk(role="assistant", content="")
    for word in re.findall(r"\s*\S+|\s+", text):
        yield chunk(content=word)
    for index, each in enumerate(calls):
        name, arguments = each["function"].values()
        start = {**each, "index": index, "function": {"name": name, "arguments": ""}}
        yield chunk(tool_calls=[start])
        for part in (arguments[:5], arguments[5:]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": part}}])
    yield chunk("tool_calls" if calls else "stop")
    if (request.get("stream_options") or {}).get("include_usage"):
        yield {**_envelope("chat.completion.chunk"), "choices": [], "usage": USAGE}
    yield DONE
