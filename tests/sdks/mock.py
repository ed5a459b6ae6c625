"""A loopback mock of several model APIs. The first part of a path names the client's case."""

import base64
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockProviders(ThreadingHTTPServer):
    """Never gives the same text twice. `requests` holds each request's case and body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    # Connections stay open, so that a client's second call opens none.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length") or 0))
        path = self.path.partition("?")[0]
        case = path.split("/")[1]
        self.server.requests.append((case, data))
        reply = next(reply for part, reply in _ROUTES if part in path)
        text = f"reply {len(self.server.requests)}"
        content_type, body = reply(case, path, json.loads(data or "{}"), text)
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        if path.endswith("/invoke"):
            self.send_header("x-amzn-bedrock-input-token-count", "100")
            self.send_header("x-amzn-bedrock-output-token-count", "20")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def _document(value):
    return "application/json", json.dumps(value).encode()


def _events(events, name="", end=""):
    """Returns server-sent events. `name` is the key that holds each one's name."""
    parts = [
        (f"event: {event[name]}\n" if name else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return "text/event-stream", ("".join(parts) + end).encode()


def amazon_events(events):
    body = b""
    for kind, payload in events:
        pairs = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
        headers = b"".join(
            bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for key, value in pairs.items()
        )
        content = headers + json.dumps(payload).encode()
        lengths = struct.pack(">II", 16 + len(content), len(headers))
        frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + content
        body += frame + struct.pack(">I", zlib.crc32(frame))
    return "application/vnd.amazon.eventstream", body


def _chat(case, path, request, text):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    envelope = {"id": "c1", "created": 1, "model": "m", "object": "chat.completion"}
    message, reason = {"role": "assistant", "content": text}, "stop"
    if "extras" in case:
        message["audio"] = {"id": "a1", "data": "AAAA", "expires_at": 1, "transcript": text}
    if "custom" in case:
        call = {"index": 0, "id": "c", "type": "custom", "custom": {"name": "sql", "input": text}}
        message, reason = {**message, "content": None, "tool_calls": [call]}, "tool_calls"
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return _document({**envelope, "choices": [choice], "usage": usage})
    envelope["object"] = "chat.completion.chunk"
    chunks = [
        {**envelope, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**envelope, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]
    if "groq" in case:
        chunks[-1]["x_groq"] = {"id": "r", "usage": usage}
    elif (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({**envelope, "choices": [], "usage": usage})
    return _events(chunks, end="data: [DONE]\n\n")


def _responses(case, path, request, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    response = {
        "id": f"resp_{text.split()[-1]}",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "completed",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": text},
            {"type": "message", "id": "msg_1", "role": "assistant", "content": content},
        ],
        "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
    }
    started = {**response, "status": "queued", "output": [], "usage": None}
    if not request.get("stream"):
        return _document(started if request.get("background") else response)
    delta = {"item_id": "msg_1", "output_index": 1, "content_index": 0, "delta": text}
    events = [
        {"type": "response.created", "response": started},
        {"type": "response.output_text.delta", **delta},
        {"type": "response.completed", "response": response},
    ]
    return _events(events, "type")


def _anthropic(case, path, request, text):
    usage = {"input_tokens": 100, "output_tokens": 20}
    if "cache" in case:
        usage |= {"input_tokens": 4, "cache_creation_input_tokens": 1000}
        usage |= {"cache_read_input_tokens": 9000}
    thinking = {"type": "thinking", "thinking": "hm", "signature": "sig"}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not (request.get("stream") or path.endswith("stream")):
        content = [thinking, {"type": "text", "text": text}]
        return _document({**message, "content": content, "stop_reason": "end_turn"})
    events = [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": thinking},
        {"type": "content_block_stop", "index": 0},
        {"type": "ping"},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    if "overload" in case:
        error = {"type": "overloaded_error", "message": "Overloaded"}
        events[-2:] = [{"type": "error", "error": error}]
    if not path.endswith("stream"):
        return _events(events, "type")
    metrics = {"inputTokenCount": 100, "outputTokenCount": 20}
    events[-1]["amazon-bedrock-invocationMetrics"] = metrics
    chunks = (base64.b64encode(json.dumps(event).encode()).decode() for event in events)
    return amazon_events(("chunk", {"bytes": chunk}) for chunk in chunks)


def _gemini(case, path, request, text):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    if "think" in case:
        usage |= {"thoughtsTokenCount": 900, "totalTokenCount": 1020}
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m"}
    if "blocked" in case:
        usage = {"promptTokenCount": 100, "totalTokenCount": 100}
        reply = {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
    return _events([reply]) if ":stream" in path else _document(reply)


def _interactions(case, path, request, text):
    usage = {"total_input_tokens": 100, "total_output_tokens": 20}
    whole = {"id": "i1", "status": "completed", "model": "m", "usage": usage}
    content = {"type": "text", "text": text}
    if request.get("background"):
        return _document({"id": "i1", "status": "in_progress"})
    if not request.get("stream"):
        return _document({**whole, "steps": [{"type": "model_output", "content": [content]}]})
    events = [
        {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
        {"event_type": "step.delta", "index": 0, "delta": content},
        {"event_type": "interaction.completed", "interaction": whole},
    ]
    return _events(events, "event_type")


def _converse(case, path, request, text):
    usage = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    if path.endswith("/converse"):
        message = {"role": "assistant", "content": [{"text": text}]}
        return _document({"output": {"message": message}, "stopReason": "end_turn", **metadata})
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}},
        "contentBlockStop": {"contentBlockIndex": 0},
        "messageStop": {"stopReason": "end_turn"},
        "metadata": metadata,
    }
    return amazon_events(events.items())


def _ollama(case, path, request, text):
    reply = {"model": "m", "message": {"role": "assistant", "content": text}, "done": True}
    reply |= {"done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20}
    return "application/x-ndjson", json.dumps(reply).encode() + b"\n"


def _cohere(case, path, request, text):
    end = {"finish_reason": "COMPLETE"}
    end["usage"] = {"tokens": {"input_tokens": 100, "output_tokens": 20}}
    if not request.get("stream"):
        message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        return _document({"id": "1", "message": message, **end})
    events = [
        {"type": "content-delta", "index": 0, "delta": {"message": {"content": {"text": text}}}},
        {"type": "message-end", "delta": end},
    ]
    return _events(events, "type")


_ROUTES = (
    ("/chat/completions", _chat),
    ("/v1/responses", _responses),
    ("/count_tokens", lambda *_: _document({"input_tokens": 100})),
    ("/model/meta.", lambda case, path, request, text: _document({"generation": text})),
    *((part, _anthropic) for part in ("/messages", "awPredict", "/invoke")),
    ("enerateContent", _gemini),
    ("/interactions", _interactions),
    ("/converse", _converse),
    ("/api/chat", _ollama),
    ("/v2/chat", _cohere),
)
