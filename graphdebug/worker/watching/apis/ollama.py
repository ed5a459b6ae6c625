"""Ollama's own API, which streams one object a line."""

from graphdebug.core.values import Json
from graphdebug.worker.watching.apis.base import Api, ParsedReply, fault, shown_message, tokens
from graphdebug.worker.watching.apis.chat import chat_message, chat_messages


def _messages(body: Json) -> list[Json]:
    if "messages" in body:
        return chat_messages(body)
    return [shown_message("user", body.get("prompt"))]


def _read(events: list[Json]) -> ParsedReply:
    parts = [event.get("message") or {"content": event.get("response")} for event in events]
    reply = {
        "role": "assistant",
        "content": "".join(part.get("content") or "" for part in parts),
        "tool_calls": [call for part in parts for call in part.get("tool_calls") or ()],
    }
    last = events[-1] if events else {}
    used = tokens(last, "prompt_eval_count", "eval_count")
    return ParsedReply(chat_message(reply), used, fault(events, has_ended=bool(last.get("done"))))


def _accepts(body: Json) -> bool:
    return "model" in body and ("messages" in body or "prompt" in body)


OLLAMA = Api("ollama", "/api/chat|/api/generate", _accepts, _messages, _read)
