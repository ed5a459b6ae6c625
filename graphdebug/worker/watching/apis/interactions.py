"""Gemini's Interactions API."""

import json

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

_ROLES = {"user_input": "user", "model_output": "model"}
_INPUT_TOKENS = ("total_input_tokens", "total_tool_use_tokens")
_OUTPUT_TOKENS = ("total_output_tokens", "total_thought_tokens")


def _messages(body: Json) -> list[Json]:
    system = body.get("system_instruction")
    given = body["input"]
    messages = [shown_message("system", system)] if system else []
    for item in given if isinstance(given, list) else [given]:
        kind = item.get("type") if isinstance(item, dict) else "text"
        if kind == "function_call":
            messages.append(shown_message("model", "", [_call(item)]))
        elif kind == "function_result":
            result = item["result"]
            shown = json.dumps(result, ensure_ascii=False) if isinstance(result, dict) else result
            messages.append(shown_message("tool", shown, tool_call_id=item["call_id"]))
        elif kind in _ROLES or kind is None:
            messages.append(
                shown_message(_ROLES.get(kind or "") or item["role"], item.get("content"))
            )
        elif kind != "thought":
            messages.append(shown_message("user", item))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    whole: dict[str, Json] = {}
    streamed: dict[int, Json] = {}
    for event in events:
        whole |= event.get("interaction", {}) if "event_type" in event else event
        if "step" in event:
            streamed[event["index"]] = event["step"]
        if delta := event.get("delta"):
            step = streamed.setdefault(event["index"], {"type": "model_output"})
            name = {"text": "text", "arguments_delta": "arguments"}.get(delta.get("type"))
            if name:
                step[f"streamed_{name}"] = step.get(f"streamed_{name}", "") + delta.get(name, "")
    status = whole.get("status")
    if status in ("queued", "in_progress") and "event_type" not in events[0]:
        return unfinished(status)
    steps = list(streamed.values()) or whole.get("steps") or whole.get("outputs") or ()
    texts = [
        step.get("streamed_text") or step.get("content") or step.get("text")
        for step in steps
        if step["type"] in ("model_output", "text")
    ]
    calls = (_call(step) for step in steps if step["type"] == "function_call")
    return ParsedReply(
        shown_message("model", texts, calls),
        tokens(whole.get("usage"), _INPUT_TOKENS, _OUTPUT_TOKENS),
        fault(events, has_ended=status not in (None, "queued", "in_progress", "failed")),
    )


def _call(step: Json) -> Json:
    arguments = step.get("streamed_arguments") or step.get("arguments")
    return tool_call(step.get("id"), step["name"], arguments)


def _accepts(body: Json) -> bool:
    return "input" in body and ("model" in body or "agent" in body)


_PATH = r"/v1\w*/(projects/[^/]+/locations/[^/]+/)?interactions"

INTERACTIONS = Api("interactions", _PATH, _accepts, _messages, _read)
INTERACTION_POLL = Api(
    "interactions",
    rf"{_PATH}/(?P<id>[^/]+)",
    having(),
    lambda _: [],
    _read,
    method="GET",
    header="x-goog-",
)
