"""Gemini's own API, also as Vertex AI serves it."""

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
)

_INPUT_TOKENS = ("promptTokenCount", "toolUsePromptTokenCount")
_OUTPUT_TOKENS = ("candidatesTokenCount", "thoughtsTokenCount")


def _messages(body: Json) -> list[Json]:
    system = body.get("systemInstruction")
    messages = [_message("system", system["parts"])] if system else []
    for each in body["contents"]:
        results = [part["functionResponse"] for part in each["parts"] if "functionResponse" in part]
        for result in results:
            text = json.dumps(result.get("response"), ensure_ascii=False)
            messages.append(shown_message("tool", text, tool_call_id=result.get("id", "")))
        if len(results) < len(each["parts"]):
            messages.append(_message(each.get("role", "user"), each["parts"]))
    return messages


def _read(events: list[Json]) -> ParsedReply:
    firsts = [event["candidates"][0] for event in events if event.get("candidates")]
    parts = [part for first in firsts for part in first.get("content", {}).get("parts", ())]
    usage = next((e["usageMetadata"] for e in reversed(events) if "usageMetadata" in e), None)
    used = tokens(usage, _INPUT_TOKENS, _OUTPUT_TOKENS)
    for event in events:
        if reason := event.get("promptFeedback", {}).get("blockReason"):
            return ParsedReply(shown_message("model", f"<the prompt was blocked: {reason}>"), used)
    has_ended = any(first.get("finishReason") for first in firsts)
    return ParsedReply(_message("model", parts), used, fault(events, has_ended=has_ended))


def _message(role: str, parts: list[Json]) -> Json:
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = (part["functionCall"] for part in parts if "functionCall" in part)
    return shown_message(
        role, text, (tool_call(c.get("id"), c["name"], c.get("args")) for c in calls)
    )


GEMINI = Api(
    "gemini", ":generateContent|:streamGenerateContent", having("contents"), _messages, _read
)
