"""Converts a model's response to a recording, and back.

A recording is `{"content_type", "json"}`, for a stream of text `{"content_type", "before", "after",
"lines"}`, and for Amazon's event stream `{"content_type", "events"}`. Any of them may have
`headers` too. Exported tests keep these in files, so later versions must still read them.
"""

import json
import re

from graphdebug.core.completions import END_OF_BODY, BodyReader, Completion
from graphdebug.core.values import Json
from graphdebug.worker.watching import eventstream
from graphdebug.worker.watching.wire import HttpResponse, json_response, ok_response

_STREAM = "text/event-stream"
_EVENT = re.compile(r"[^\n]+\n*|\n+")
# Clients read Bedrock's token counts from these headers.
_KEPT_HEADERS = "x-amzn-bedrock-"


def documents_in(response: HttpResponse) -> list[Json]:
    """Returns a response's stream events, or its one JSON document."""
    if response.content_type.startswith(eventstream.CONTENT_TYPE):
        return [
            eventstream.as_document(event) for event in eventstream.decode_events(response.body)
        ]
    reader = BodyReader()
    objects = reader.feed(response.body) + reader.finish()
    has_ended = response.body.rstrip().endswith(b"[DONE]") or response.body.lstrip()[:1] == b"{"
    return (
        [*objects, END_OF_BODY] if has_ended and any(o.get("choices") for o in objects) else objects
    )


def to_recording(response: HttpResponse) -> Json:
    recording = {"content_type": response.content_type, **_recorded_body(response)}
    kept = {name: text for name, text in response.headers.items() if name.startswith(_KEPT_HEADERS)}
    return recording | {"headers": kept} if kept else recording


def from_recording(recording: Json) -> HttpResponse:
    if "json" in recording:
        body = json.dumps(recording["json"]).encode()
    elif "events" in recording:
        body = eventstream.encode_events(recording["events"])
    else:
        before, after = recording["before"], recording["after"]
        lines = (
            before + line + after if isinstance(line, str) else line["whole"]
            for line in recording["lines"]
        )
        body = "".join(lines).encode("utf-8", "surrogateescape")
    headers = {"content-type": recording["content_type"], **recording.get("headers", {})}
    return HttpResponse(200, headers, body)


def in_form_asked(response: HttpResponse, request: Json) -> HttpResponse:
    """Converts a chat completion to a stream or one document, whichever `request` asks for."""
    is_stream = response.content_type.startswith(_STREAM)
    if bool(request.get("stream")) == is_stream:
        return response
    chunks = documents_in(response)
    completion = Completion()
    for chunk in chunks:
        completion.add(chunk)
    envelope = {key: value for chunk in chunks for key, value in chunk.items() if value}
    envelope |= {"usage": None, "choices": []}
    message = completion.message
    choice = {"index": 0, "finish_reason": completion.finish_reason or None}
    if is_stream:
        whole = {"object": "chat.completion", "usage": completion.usage}
        whole["choices"] = [{**choice, "message": message}]
        return json_response(envelope | whole)
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    envelope["object"] = "chat.completion.chunk"
    events = [envelope | {"choices": [{**choice, "delta": message}]}]
    if (request.get("stream_options") or {}).get("include_usage"):
        events.append(envelope | {"usage": completion.usage})
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return ok_response(_STREAM, f"{text}data: [DONE]\n\n".encode())


def _recorded_body(response: HttpResponse) -> dict[str, Json]:
    if response.content_type.startswith(eventstream.CONTENT_TYPE):
        return {"events": eventstream.decode_events(response.body)}
    try:
        return {"json": json.loads(response.body)}
    except ValueError:
        lines = _EVENT.findall(response.body.decode("utf-8", "surrogateescape"))
    # A stream repeats some 200 bytes around each token. Those are kept once.
    usual = [line for line in lines[len(lines) // 4 : len(lines) * 3 // 4] if "{" in line]
    before = _common_start(usual)
    after = _common_start([line[len(before) :][::-1] for line in usual])[::-1]
    return {
        "before": before,
        "after": after,
        "lines": [_shortened(line, before, after) for line in lines],
    }


def _common_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((i for i, letter in enumerate(first) if letter != last[i]), None)]


def _shortened(line: str, before: str, after: str) -> Json:
    rest = line.removeprefix(before)
    if line.startswith(before) and rest.endswith(after):
        return rest.removesuffix(after)
    return {"whole": line}
