"""OpenAI's Responses API."""

from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import (
    Api,
    ParsedReply,
    fault,
    having,
    shown_message,
    tokens,
    tool_call,
    unfinished,
)

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")


def _messages(body: Json) -> list[Json]:
    items = body.get("input") or []
    messages = [shown_message("system", body["instructions"])] if body.get("instructions") else []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") in _CALLS:
            messages.append(shown_message("assistant", "", [_call(item)]))
        elif item.get("type") in _RESULTS:
            messages.append(shown_message("tool", item["output"], tool_call_id=item["call_id"]))
        elif "role" in item:
            messages.append(shown_message(item["role"], item.get("content")))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    # The last event of a stream holds the whole response.
    whole = [each.get("response", each) for each in events]
    response: Json = next((each for each in reversed(whole) if "output" in each), {})
    if response.get("status") in ("queued", "in_progress", "cancelled") and events == [response]:
        return unfinished(response["status"])
    items = response.get("output") or ()
    reply = shown_message(
        "assistant",
        [item["content"] for item in items if item["type"] == "message"],
        [_call(item) for item in items if item["type"] in _CALLS],
    )
    has_ended = bool(response) and response.get("status") in (None, "completed", "incomplete")
    used = tokens(response.get("usage"), "input_tokens", "output_tokens")
    return ParsedReply(reply, used, fault(whole, has_ended=has_ended))


def _call(item: Json) -> Json:
    return tool_call(item.get("call_id"), item["name"], item.get("arguments", item.get("input")))


def _read_poll(events: list[Json]) -> ParsedReply:
    parsed = _read(events)
    # The call that made a foreground response has counted its tokens already.
    is_counted = any(each.get("background") is False for each in events)
    return parsed._replace(tokens=None) if is_counted else parsed


def names_agent(body: Json) -> bool:
    """Returns True if an agent that is stored on Azure answers, with its own model."""
    agent = body.get("agent_reference") or body.get("agent")
    return isinstance(agent, dict) and agent.get("type") == "agent_reference"


def _accepts(body: Json) -> bool:
    has_stored_prompt = isinstance(body.get("prompt"), dict) and "id" in body["prompt"]
    has_input = not body.keys().isdisjoint(("input", "previous_response_id", "conversation"))
    return has_stored_prompt or names_agent(body) or ("model" in body and has_input)


RESPONSES = Api("responses", "/responses", _accepts, _messages, _read)
RESPONSE_POLL = Api(
    "responses", r"/responses/(?P<id>resp_[^/]+)", having(), lambda _: [], _read_poll, method="GET"
)
