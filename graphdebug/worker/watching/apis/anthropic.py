"""Anthropic's Messages API, also as Vertex AI and Bedrock serve it."""

from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import (
    Api,
    ParsedReply,
    fault,
    having,
    shown_message,
    tokens,
    tool_call,
)
from graphdebug.worker.watching.apis.bedrock import INVOKE_PATH

_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_NOT_TEXT = ("tool_use", "tool_result", "thinking", "redacted_thinking")


def _messages(body: Json) -> list[Json]:
    messages = [shown_message("system", body["system"])] if body.get("system") else []
    for each in body["messages"]:
        content = each["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        results = [block for block in blocks if block["type"] == "tool_result"]
        messages += [
            shown_message("tool", r.get("content"), tool_call_id=r["tool_use_id"]) for r in results
        ]
        if len(results) < len(blocks):
            messages.append(_message(each["role"], blocks))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    blocks: list[Json] = []
    usage: dict[str, Json] = {}
    has_ended = False
    for event in events:
        whole = event["message"] if event.get("type") == "message_start" else event
        delta = event.get("delta") or {}
        blocks += whole.get("content") or ()
        usage |= {name: count for name, count in (whole.get("usage") or {}).items() if count}
        has_ended = has_ended or bool(whole.get("stop_reason") or delta.get("stop_reason"))
        if "content_block" in event:
            blocks.append(event["content_block"])
        for name in ("text", "partial_json"):
            if name in delta:
                block = blocks[event["index"]]
                block[name] = block.get(name, "") + delta[name]
    used = tokens(_total(usage), _INPUT_TOKENS, "output_tokens")
    return ParsedReply(_message("assistant", blocks), used, fault(events, has_ended=has_ended))


def _total(usage: Json) -> Json:
    """Adds up a call's iterations. Its own counts leave out some, such as a compaction."""
    parts = usage.get("iterations") or []
    if not any(part["type"] in ("message", "fallback_message") for part in parts):
        parts = [*parts, usage]
    names = (*_INPUT_TOKENS, "output_tokens")
    return {name: sum(part.get(name) or 0 for part in parts) for name in names}


def _message(role: str, blocks: list[Json]) -> Json:
    calls = (
        tool_call(block["id"], block["name"], block.get("partial_json") or block["input"])
        for block in blocks
        if block["type"] == "tool_use"
    )
    return shown_message(role, [block for block in blocks if block["type"] not in _NOT_TEXT], calls)


def _read_count(documents: list[Json]) -> ParsedReply:
    return ParsedReply(
        shown_message("assistant", f"<counted {documents[0]['input_tokens']} tokens>")
    )


ANTHROPIC = Api("anthropic", "/messages", having("model", "messages"), _messages, _read)
HOSTED_ANTHROPIC = Api(
    "anthropic",
    f":rawPredict|:streamRawPredict|{INVOKE_PATH}",
    having("anthropic_version", "messages"),
    _messages,
    _read,
)
TOKEN_COUNT = Api(
    "anthropic-count",
    "/messages/count_tokens|/count-tokens:rawPredict",
    having("model", "messages"),
    _messages,
    _read_count,
)
