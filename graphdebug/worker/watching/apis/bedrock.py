"""Amazon Bedrock's Converse API, and InvokeModel for models that have no API file of their own."""

import json
from collections.abc import Mapping

from graphdebug.core.text import one_line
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

INVOKE_PATH = r"/model/(?P<model>.+)/invoke(-with-response-stream)?"

_METRICS = "amazon-bedrock-invocationMetrics"
_INPUT_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_MAX_SHOWN = 2_000


def tokens_in_headers(headers: Mapping[str, str]) -> Json:
    """Returns the counts of an InvokeModel response, whose body need not have any."""
    counts = {name: int(value) for name, value in headers.items() if value.isdecimal()}
    return tokens(counts, "x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count")


def _messages(body: Json) -> list[Json]:
    messages = [_message("system", body["system"])] if body.get("system") else []
    for each in body.get("messages", ()):
        results = [block["toolResult"] for block in each["content"] if "toolResult" in block]
        for result in results:
            texts = [part.get("text") or json.dumps(part.get("json")) for part in result["content"]]
            messages.append(shown_message("tool", texts, tool_call_id=result["toolUseId"]))
        if len(results) < len(each["content"]):
            messages.append(_message(each["role"], each["content"]))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    blocks: dict[int, Json] = {}
    usage, has_ended = None, False
    for event in events:
        blocks |= dict(enumerate(event.get("output", {}).get("message", {}).get("content", ())))
        usage = event.get("metadata", event).get("usage") or usage
        has_ended = has_ended or "stopReason" in event.get("messageStop", event)
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = start["start"]
        if change := event.get("contentBlockDelta"):
            block, delta = blocks.setdefault(change["contentBlockIndex"], {}), change["delta"]
            if "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            if "toolUse" in delta:
                use = block["toolUse"]
                use["input"] = use.get("input", "") + delta["toolUse"]["input"]
    return ParsedReply(
        _message("assistant", list(blocks.values())),
        tokens(usage, _INPUT_TOKENS, "outputTokens"),
        fault(events, has_ended=has_ended),
    )


def _message(role: str, blocks: list[Json]) -> Json:
    uses = (block["toolUse"] for block in blocks if "toolUse" in block)
    calls = (tool_call(use["toolUseId"], use["name"], use.get("input", "")) for use in uses)
    return shown_message(role, [block["text"] for block in blocks if "text" in block], calls)


def _invoke_messages(body: Json) -> list[Json]:
    return [shown_message("user", body.get("prompt") or body.get("inputText") or _as_text(body))]


def _read_invoke(events: list[Json]) -> ParsedReply:
    """Shows the reply as JSON, since each family of models has a form of its own."""
    metrics = events[-1].get(_METRICS) if events else None
    return ParsedReply(
        shown_message("assistant", _as_text(events[0] if len(events) == 1 else events)),
        tokens(metrics, "inputTokenCount", "outputTokenCount"),
        fault(events, has_ended=len(events) == 1 or bool(metrics)),
    )


def _as_text(value: Json) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), _MAX_SHOWN)


def _is_conversation(body: Json) -> bool:
    return "messages" in body or "promptVariables" in body


CONVERSE = Api(
    "bedrock", r"/model/(?P<model>.+)/converse(-stream)?", _is_conversation, _messages, _read
)
INVOKE = Api(
    "bedrock-invoke",
    INVOKE_PATH,
    having(),
    _invoke_messages,
    _read_invoke,
    header=("amz-", "x-amz"),
)
