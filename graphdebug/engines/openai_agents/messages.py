"""Maps the Responses API's items, in which the SDK keeps a conversation, to shown messages."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from graphdebug.core.chat import content_text, speaker_of
from graphdebug.core.values import Json
from graphdebug.engines.loops.messages import Passage, message, parsed_arguments, tool_message
from graphdebug.engines.support.plain import plain

_ROLES = {"human": "user", "ai": "assistant", "system": "system"}
_BOOKKEEPING = ("type", "id", "call_id", "status", "provider_data")


def as_item(item: Any) -> Json:
    if isinstance(item, BaseModel):
        return item.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    return item


def passages(items: Sequence[Json]) -> Iterator[Passage]:
    """Yields one message for each item, but one for all the items of a reply."""
    reply: list[Json] = []
    names: dict[str, str] = {}
    for item in items:
        kind = item.get("type", "message")
        is_result = kind.endswith(("_output", "_response"))
        if not is_result and item.get("role", "assistant") == "assistant":
            reply.append(item)
            names[call_id_of(item)] = tool_name_of(item)
            continue
        if reply:
            yield Passage(reply, [reply_message(reply)])
            reply = []
        if is_result:
            call_id = item.get("call_id") or item.get("approval_request_id", "")
            content = item.get("output", _details(item))
            yield Passage([item], [tool_message(call_id, names.get(call_id, kind), content)])
        else:
            yield Passage([item], [message(speaker_of(item["role"]), item.get("content", ""))])
    if reply:
        yield Passage(reply, [reply_message(reply)])


def reply_message(items: Sequence[Json]) -> Json:
    texts, thoughts, calls = [], [], []
    for item in items:
        kind = item.get("type", "message")
        if kind == "message":
            parts = item.get("content")
            refusals = (p.get("refusal", "") for p in parts) if isinstance(parts, list) else ()
            texts.append(content_text(parts) + "".join(refusals))
        elif kind == "reasoning":
            thoughts.append(content_text(item.get("summary")) or content_text(item.get("content")))
        elif kind.endswith(("_call", "_request")):
            call = {"id": call_id_of(item), "name": tool_name_of(item), "args": arguments_of(item)}
            calls.append(call)
    reply = message("ai", "".join(texts), calls)
    return reply | {"reasoning": "\n".join(thoughts)} if any(thoughts) else reply


def call_id_of(item: Json) -> str:
    return str(item.get("call_id") or item.get("id") or "")


def tool_name_of(item: Json) -> str:
    return str(item.get("name") or item.get("type", "").removesuffix("_call"))


def arguments_of(item: Json) -> Json:
    return plain(parsed_arguments(item["arguments"])) if "arguments" in item else _details(item)


def items_for(shown: Json) -> list[Json]:
    content = shown["content"]
    if shown["type"] == "tool":
        output = content if isinstance(content, str | list) else json.dumps(content)
        return [
            {"type": "function_call_output", "call_id": shown["tool_call_id"], "output": output}
        ]
    calls = [
        {
            "type": "function_call",
            "call_id": call["id"],
            "name": call["name"],
            "arguments": json.dumps(parsed_arguments(call.get("args"))),
        }
        for call in shown["tool_calls"]
    ]
    said = [{"content": content, "role": _ROLES[shown["type"]]}]
    return calls if calls and not content else said + calls


def _details(item: Json) -> Json:
    return {k: v for k, v in item.items() if k not in (*_BOOKKEEPING, "name") and v is not None}
