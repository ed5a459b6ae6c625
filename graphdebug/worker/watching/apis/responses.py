"""OpenAI's Responses API."""

from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import Api, ParsedReply, fault, message, tokens, tool_call


def _messages(body: Json) -> list[Json]:
    items = body["input"]
    messages = [message("system", body["instructions"])] if body.get("instructions") else []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            messages.append(message("assistant", "", [_call(item)]))
        elif item.get("type") == "function_call_output":
            messages.append(message("tool", item["output"], tool_call_id=item["call_id"]))
        elif "role" in item:
            messages.append(message(item["role"], item.get("content")))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    # The last event of a stream holds the whole response.
    whole = [each.get("response", each) for each in events]
    response: Json = next((each for each in reversed(whole) if "output" in each), {})
    items = response.get("output") or ()
    reply = message(
        "assistant",
        [item["content"] for item in items if item["type"] == "message"],
        [_call(item) for item in items if item["type"] == "function_call"],
    )
    has_ended = bool(response) and response.get("status") in (None, "completed", "incomplete")
    used = tokens(response.get("usage"), "input_tokens", "output_tokens")
    return ParsedReply(reply, used, fault(whole, has_ended=has_ended))


def _call(item: Json) -> Json:
    return tool_call(item.get("call_id"), item["name"], item["arguments"])


RESPONSES = Api("responses", ("/responses",), {"model", "input"}, _messages, _read)
