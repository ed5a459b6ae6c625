"""Converts a response's body to a recording, and back.

A recording is `{"content_type", "json"}`, or for a stream `{"content_type", "before", "after",
"lines"}`. Exported tests keep these in files, so a later graphdebug must still read them.
"""

import json
import re
from typing import NamedTuple

from graphdebug.core.completions import BodyReader, Completion
from graphdebug.core.values import Json

_STREAM = "text/event-stream"
_EVENT = re.compile(r"[^\n]+\n*|\n+")


class Body(NamedTuple):
    content_type: str
    data: bytes

    def objects(self) -> list[Json]:
        reader = BodyReader()
        return reader.feed(self.data) + reader.finish()


def to_recording(body: Body) -> Json:
    try:
        return {"content_type": body.content_type, "json": json.loads(body.data)}
    except ValueError:
        lines = _EVENT.findall(body.data.decode("utf-8", "surrogateescape"))
    # A stream repeats some 200 bytes around each token. Those are kept once.
    usual = [line for line in lines[len(lines) // 4 : len(lines) * 3 // 4] if "{" in line]
    before = _common_start(usual)
    after = _common_start([line[len(before) :][::-1] for line in usual])[::-1]
    return {
        "content_type": body.content_type,
        "before": before,
        "after": after,
        "lines": [_shortened(line, before, after) for line in lines],
    }


def from_recording(recording: Json) -> Body:
    if "json" in recording:
        return Body(recording["content_type"], json.dumps(recording["json"]).encode())
    text = "".join(
        recording["before"] + line + recording["after"] if isinstance(line, str) else line["whole"]
        for line in recording["lines"]
    )
    return Body(recording["content_type"], text.encode("utf-8", "surrogateescape"))


def in_form_asked(body: Body, request: Json) -> Body:
    """Converts a chat completion to a stream or one document, whichever `request` asks for."""
    is_stream = body.content_type.startswith(_STREAM)
    if bool(request.get("stream")) == is_stream:
        return body
    chunks, completion = body.objects(), Completion()
    for chunk in chunks:
        completion.add(chunk)
    envelope = {key: value for chunk in chunks for key, value in chunk.items() if value}
    envelope |= {"usage": None, "choices": []}
    message, choice = completion.message, {"index": 0, "finish_reason": completion.finish_reason}
    if is_stream:
        whole = {"object": "chat.completion", "usage": completion.usage}
        whole["choices"] = [{**choice, "message": message}]
        return Body("application/json", json.dumps(envelope | whole).encode())
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    envelope["object"] = "chat.completion.chunk"
    events = [envelope | {"choices": [{**choice, "delta": message}]}]
    if (request.get("stream_options") or {}).get("include_usage"):
        events.append(envelope | {"usage": completion.usage})
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Body(_STREAM, f"{text}data: [DONE]\n\n".encode())


def _common_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((i for i, letter in enumerate(first) if letter != last[i]), None)]


def _shortened(line: str, before: str, after: str) -> Json:
    rest = line.removeprefix(before)
    if line.startswith(before) and rest.endswith(after):
        return rest.removesuffix(after)
    return {"whole": line}
