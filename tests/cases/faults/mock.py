"""A scripted model and a small web service on loopback.

The model follows the plan after "do:" in the system prompt, or else in the last user message that
has one. A plan is Python: each statement is one reply, a tuple is parallel calls, and a string is
text. After the plan it says "done: " and the tools' results.
"""

# ruff: noqa: RET503 (A handler returns early by sending its reply.)
import ast
import collections
import gzip
import itertools
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

IDS = itertools.count(1)


def text_of(content):
    if isinstance(content, list):
        return "".join(p.get("text") or f"<{p.get('type')}>" for p in content)
    return content or ""


def decide(turns):
    """`turns` are (role, text) pairs. Returns text, or a list of (id, name, arguments)."""
    planned = [
        n
        for n, (role, text) in enumerate(turns)
        if role in ("system", "developer", "user") and "do:" in text
    ]
    if not planned:
        return "noted: " + turns[-1][1][:60]
    at = planned[0] if turns[planned[0]][0] != "user" else planned[-1]
    plan = ast.parse(turns[at][1].rsplit("do:", 1)[1].split("\n")[0].strip()).body
    rounds = sum(role == "assistant" for role, _ in turns[at:])
    if rounds >= len(plan):
        return "done: " + " | ".join(text for role, text in turns[at:] if role == "tool")
    step = plan[rounds].value
    if isinstance(step, ast.Constant):
        return step.value
    calls = step.elts if isinstance(step, ast.Tuple) else [step]
    return [
        (
            f"call_{next(IDS)}",
            c.func.id,
            json.dumps({k.arg: ast.literal_eval(k.value) for k in c.keywords}),
        )
        for c in calls
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def send(self, status, body, *headers, kind="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (("Content-Type", kind), ("Content-Length", len(data)), *headers):
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def chunks(self, parts, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind), self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for part in (*parts, b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        is_model = path.endswith(("/chat/completions", "/responses"))
        body = json.loads(raw) if is_model else raw.decode("latin-1")
        with open(self.server.log, "a") as log:
            log.write(json.dumps({"method": self.command, "path": self.path, "body": body}) + "\n")
        self.server.seen[path] += 1
        n = self.server.seen[path]
        if is_model and body["model"] == "down":
            return self.send(503, {"error": {"message": "overloaded"}})
        if (
            is_model
            and body["model"] == "busy"
            and self.headers.get("x-stainless-retry-count") == "0"
        ):
            return self.send(429, {"error": {"message": "slow down"}}, ("retry-after-ms", 10))
        if is_model:
            return self.chat(body) if "messages" in body else self.items(body)
        match path.split("/")[1]:
            case "count":
                self.send(200, {"n": n})
            case "upload":
                self.send(200, {"stored": raw.count(b"filename=")})
            case "zipped":
                self.send(200, gzip.compress(b'{"rate": 7}'), ("Content-Encoding", "gzip"))
            case "lines":
                self.chunks([b'{"n": %d}\n' % i for i in range(3)], "application/x-ndjson")
            case "moved":
                self.send(303, {}, ("Location", "/zipped"))
            case "flaky":
                self.send(503 if n % 2 else 200, {"ok": not n % 2})
            case "login":
                self.send(
                    200,
                    {},
                    ("Set-Cookie", "visit=blue; Path=/"),
                    ("Set-Cookie", "region=north; Path=/"),
                )
            case "me":
                self.send(
                    200 if "visit=blue" in self.headers.get("Cookie", "") else 401, {"plan": "gold"}
                )
            case "links":
                self.send(
                    200, {}, ("Link", '</count>; rel="next"'), ("Link", '</lines>; rel="last"')
                )
            case "pages":
                self.send(
                    200,
                    {"items": [3]}
                    if query
                    else {"items": [1, 2], "next_page_token": "Cg9wYWdlLTIvb2Zmc2V0LTQy"},
                )
            case _:
                self.send(404, {})

    do_GET = do_HEAD = do_PUT = do_POST

    def chat(self, body):
        said = decide([(m["role"], text_of(m.get("content"))) for m in body["messages"]])
        message = {"role": "assistant", "content": said}
        if isinstance(said, list):
            calls = [
                {"index": n, "id": i, "type": "function", "function": {"name": f, "arguments": a}}
                for n, (i, f, a) in enumerate(said)
            ]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        end = {"index": 0, "finish_reason": "tool_calls" if isinstance(said, list) else "stop"}
        head = {
            "id": f"chatcmpl-{next(IDS)}",
            "created": 1,
            "model": body["model"],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
        if not body.get("stream"):
            return self.send(
                200, {**head, "object": "chat.completion", "choices": [{**end, "message": message}]}
            )
        parts = [
            {**head, "object": "chat.completion.chunk", "choices": [c]}
            for c in ({"index": 0, "delta": message}, {**end, "delta": {}})
        ]
        self.chunks(
            [*(f"data: {json.dumps(p)}\n\n".encode() for p in parts), b"data: [DONE]\n\n"],
            "text/event-stream",
        )

    def items(self, body):
        given = (
            body["input"]
            if isinstance(body["input"], list)
            else [{"role": "user", "content": body["input"]}]
        )
        items, turns = (
            [*self.server.stored.get(body.get("previous_response_id"), []), *given],
            [("system", body.get("instructions") or "")],
        )
        for before, item in zip([{}, *items], items, strict=False):
            if item.get("type") == "function_call_output":
                turns.append(("tool", text_of(item["output"])))
            elif item.get("type") != "function_call" or before.get("type") != "function_call":
                turns.append((item.get("role", "assistant"), text_of(item.get("content"))))
        said, n = decide(turns), next(IDS)
        if isinstance(said, list):
            output = [
                {
                    "type": "function_call",
                    "id": "fc_" + i,
                    "call_id": i,
                    "name": f,
                    "arguments": a,
                    "status": "completed",
                }
                for i, f, a in said
            ]
        else:
            output = [
                {
                    "type": "message",
                    "id": f"msg_{n}",
                    "role": "assistant",
                    "status": "completed",
                    "content": [{"type": "output_text", "text": said, "annotations": []}],
                }
            ]
        self.server.stored[f"resp_{n}"] = items + output
        usage = {
            "input_tokens": 10,
            "output_tokens": 5,
            "total_tokens": 15,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        whole = {
            "id": f"resp_{n}",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "status": "completed",
            "output": output,
            "usage": usage,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
        if not body.get("stream"):
            return self.send(200, whole)
        event = {"type": "response.completed", "sequence_number": 0, "response": whole}
        self.chunks(
            [f"event: response.completed\ndata: {json.dumps(event)}\n\n".encode()],
            "text/event-stream",
        )

    def log_message(self, *args):
        pass


def start(log="requests.jsonl"):
    """Returns the server, and the variables that point a program at it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.log, server.seen, server.stored = os.path.abspath(log), collections.Counter(), {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    quiet = {
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_AI_NO_BANNER": "1",
    }
    return server, {
        "OPENAI_BASE_URL": url + "/v1",
        "OPENAI_API_KEY": "dummy",
        "SERVICE_URL": url,
        **quiet,
    }
