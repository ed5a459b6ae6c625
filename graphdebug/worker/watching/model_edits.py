"""Writes an edited reply, or a changed request, in the form of each API in `CHAT_APIS`.

A reply is a message as a state shows it, whose tool calls all have an id.
"""

import json
import re
from collections.abc import Callable
from urllib.parse import quote

from graphdebug.core.values import Json
from graphdebug.worker.watching import eventstream
from graphdebug.worker.watching.model_requests import MODEL_IN_PATH, ModelRequest
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse, json_response, ok_response

_Forms = tuple[Json, list[Json]]
"""A reply as one document, and as the events of a stream."""


def response_with(reply: Json, request: ModelRequest) -> HttpResponse:
    """Returns the response in which the request's server would have given `reply`."""
    api = request.api.name
    document, events = _WRITERS[api](reply["content"], reply["tool_calls"], request.model)
    # A chat completion is converted to a stream as any recording is. Ollama streams by default.
    if api == "chat" or not request.normal_form().get("stream", api == "ollama"):
        return json_response(document)
    if api == "ollama":
        return ok_response("application/x-ndjson", f"{json.dumps(document)}\n".encode())
    if request.url.endswith(("/converse-stream", "/invoke-with-response-stream")):
        body = eventstream.encode_events([eventstream.from_document(each) for each in events])
        return ok_response(eventstream.CONTENT_TYPE, body)
    return ok_response("text/event-stream", "".join(map(_server_sent, events)).encode())


def _server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def changed_request(
    request: HttpRequest, asked: ModelRequest, changes: dict[str, str]
) -> HttpRequest:
    """Returns a model call's request with another `model` or `system`."""
    url, body = request.url, asked.body
    if "system" in changes:
        body = _with_system(asked.api.name, body, changes["system"])
    if model := changes.get("model"):
        name = quote(model.removeprefix("models/"), safe="@")
        if named := MODEL_IN_PATH.search(url.partition("?")[0]):
            url = url[: named.start(1)] + name + url[named.end(1) :]
        elif asked.api.name == "bedrock" or "anthropic_version" in body:
            url = re.sub(r"(?<=/model/).+(?=/(converse|invoke))", name, url)
        if "model" in body or url == request.url:
            body = body | {"model": model}
    data = json.dumps(body).encode()
    headers = {**request.headers, "content-length": str(len(data))}
    return HttpRequest(request.method, url, headers, data)


def _with_system(api: str, body: dict[str, Json], system: str) -> dict[str, Json]:
    """Returns a request's body with `system` as its only system prompt."""

    def others(key: str) -> Json:
        if not isinstance(items := body.get(key), list):
            return items
        return [each for each in items if each.get("role") not in ("system", "developer")]

    match api:
        case "responses":
            return body | {"instructions": system, "input": others("input") or []}
        case "gemini":
            return body | {"systemInstruction": {"parts": [{"text": system}]}}
        case "bedrock":
            return body | {"system": [{"text": system}]}
        case "chat" | "ollama" if "messages" in body:
            return body | {"messages": [{"role": "system", "content": system}, *others("messages")]}
    return body | {"system": system}


def _chat(text: str, calls: list[Json], model: str) -> _Forms:
    message: Json = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": _function(call)} for call in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    envelope = {"id": "chatcmpl-edited", "object": "chat.completion", "created": 0, "model": model}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return envelope | {"choices": [choice], "usage": usage}, []


def _responses(text: str, calls: list[Json], model: str) -> _Forms:
    part = {"type": "output_text", "text": text, "annotations": []}
    # The server would look an item's id up in a later request, and these were never its own.
    items: list[Json] = (
        [{"type": "message", "role": "assistant", "content": [part]}] if text else []
    )
    items += [{"type": "function_call", "call_id": call["id"], **_function(call)} for call in calls]
    usage = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0) | {
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole: Json = {"id": "resp_edited", "object": "response", "created_at": 0, "model": model}
    whole |= {"status": "completed", "output": items, "usage": usage, "tools": []}
    begun = whole | {"status": "in_progress", "output": []}
    events: list[Json] = [{"type": "response.created", "response": begun}]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": ""}
        is_text = item["type"] == "message"
        empty = (item | {"content": []}) if is_text else (item | {"arguments": ""})
        events.append({"type": "response.output_item.added", **at, "item": empty})
        if is_text:
            at["content_index"] = 0
            events += [
                {"type": "response.content_part.added", **at, "part": part | {"text": ""}},
                {"type": "response.output_text.delta", **at, "delta": text},
                {"type": "response.output_text.done", **at, "text": text},
            ]
        else:
            delta = item["arguments"]
            events.append({"type": "response.function_call_arguments.delta", **at, "delta": delta})
        events.append({"type": "response.output_item.done", **at, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


def _anthropic(text: str, calls: list[Json], model: str) -> _Forms:
    blocks: list[Json] = [{"type": "text", "text": text}] if text else []
    blocks += [
        {"type": "tool_use", "id": c["id"], "name": c["name"], "input": c["args"]} for c in calls
    ]
    ending = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 0, "output_tokens": 0}
    whole: Json = {"id": "msg_edited", "type": "message", "role": "assistant", "model": model}
    whole |= {"usage": usage}
    events: list[Json] = [{"type": "message_start", "message": whole | {"content": []}}]
    for index, block in enumerate(blocks):
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": text}
        if "input" in block:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return whole | ending | {"content": blocks}, events


def _gemini(text: str, calls: list[Json], model: str) -> _Forms:
    parts: list[Json] = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": call["name"], "args": call["args"]}} for call in calls]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    whole: Json = {"candidates": [candidate], "modelVersion": model}
    return whole, [whole]


def _ollama(text: str, calls: list[Json], model: str) -> _Forms:
    functions = [{"function": {"name": call["name"], "arguments": call["args"]}} for call in calls]
    message = {"role": "assistant", "content": text, "tool_calls": functions}
    ending = {"done": True, "done_reason": "stop"}
    return {"model": model, "message": message, "response": text, **ending}, []


def _converse(text: str, calls: list[Json], model: str) -> _Forms:
    blocks: list[Json] = [{"text": text}] if text else []
    blocks += [
        {"toolUse": {"toolUseId": c["id"], "name": c["name"], "input": c["args"]}} for c in calls
    ]
    ending = {"stopReason": "tool_use" if calls else "end_turn"}
    usage = dict.fromkeys(("inputTokens", "outputTokens", "totalTokens"), 0)
    metadata = {"usage": usage, "metrics": {"latencyMs": 0}}
    events: list[Json] = [{"messageStart": {"role": "assistant"}}]
    for index, block in enumerate(blocks):
        at = {"contentBlockIndex": index}
        delta = block
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            events.append({"contentBlockStart": {**at, "start": start}})
            delta = {"toolUse": {"input": json.dumps(use["input"])}}
        events += [{"contentBlockDelta": {**at, "delta": delta}}, {"contentBlockStop": at}]
    events += [{"messageStop": ending}, {"metadata": metadata}]
    output = {"message": {"role": "assistant", "content": blocks}}
    return {"output": output, **ending, **metadata}, events


def _function(call: Json) -> Json:
    return {"name": call["name"], "arguments": json.dumps(call["args"])}


_WRITERS: dict[str, Callable[[str, list[Json], str], _Forms]] = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _converse,
}
