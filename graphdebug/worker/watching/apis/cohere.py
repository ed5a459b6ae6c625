"""Cohere's chat API, version 2."""

from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import Api, ParsedReply, fault, having, tokens
from graphdebug.worker.watching.apis.chat import chat_message, chat_messages


def _read(events: list[Json]) -> ParsedReply:
    text, usage, reason = "", None, None
    calls: list[Json] = []
    for event in events:
        change = event.get("delta", event)
        part = change.get("message") or {}
        usage, reason = change.get("usage") or usage, change.get("finish_reason") or reason
        text += "".join(block.get("text", "") for block in _as_list(part.get("content")))
        if event.get("type") == "tool-call-delta":
            calls[-1]["function"]["arguments"] += part["tool_calls"]["function"]["arguments"]
        else:
            calls += _as_list(part.get("tool_calls"))
    return ParsedReply(
        chat_message({"role": "assistant", "content": text, "tool_calls": calls}),
        tokens((usage or {}).get("tokens"), "input_tokens", "output_tokens"),
        fault(events, has_ended=reason not in (None, "ERROR", "TIMEOUT")),
    )


def _as_list(value: Json) -> list[Json]:
    """Returns a document's list as it is, and a stream's single item as a list."""
    return [value] if isinstance(value, dict) else value or []


COHERE = Api("cohere", "/v2/chat", having("model", "messages"), chat_messages, _read)
