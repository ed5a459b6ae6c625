"""Maps Pydantic AI's messages, in their JSON form, to shown messages."""

import json
from collections.abc import Iterator, Sequence

from pydantic_ai import ModelMessage, ModelMessagesTypeAdapter

from graphdebug.core.values import Json
from graphdebug.engines.loops.messages import Passage, message, parsed_arguments, tool_message

_SPEAKERS = {"user-prompt": "human", "system-prompt": "system", "retry-feedback": "system"}
_PROMPTS = {"human": "user-prompt", "system": "system-prompt"}


def dump(said: ModelMessage) -> Json:
    return json.loads(ModelMessagesTypeAdapter.dump_json([said], fallback=repr, warnings=False))[0]


def load(item: Json) -> ModelMessage:
    return ModelMessagesTypeAdapter.validate_json(json.dumps([item]))[0]


def passages(history: Sequence[Json]) -> Iterator[Passage]:
    """Yields one message for a response, and one for each part of a request."""
    for item in history:
        if item["kind"] == "response":
            yield Passage([item], [reply_message(item)])
            continue
        for part in item["parts"]:
            alone = [{**item, "parts": [part]}]
            if speaker := _SPEAKERS.get(part["part_kind"]):
                yield Passage(alone, [message(speaker, part["content"])])
            elif part.get("tool_name") and "content" in part:
                said = tool_message(part["tool_call_id"], part["tool_name"], part["content"])
                yield Passage(alone, [said])


def reply_message(response: Json) -> Json:
    def of_kind(kind: str) -> list[Json]:
        return [part for part in response["parts"] if part["part_kind"] == kind]

    calls = [
        {"id": p["tool_call_id"], "name": p["tool_name"], "args": parsed_arguments(p.get("args"))}
        for p in of_kind("tool-call")
    ]
    reply = message("ai", "\n\n".join(part["content"] for part in of_kind("text")), calls)
    thoughts = "\n".join(part["content"] for part in of_kind("thinking"))
    return reply | {"reasoning": thoughts} if thoughts.strip() else reply


def items_for(shown: Json) -> list[Json]:
    speaker, content = shown["type"], shown["content"]
    if speaker == "ai":
        parts = [{"part_kind": "text", "content": content}] if content else []
        parts += [
            {
                "part_kind": "tool-call",
                "tool_name": call["name"],
                "args": call.get("args"),
                "tool_call_id": call["id"],
            }
            for call in shown["tool_calls"]
        ]
        return [{"kind": "response", "parts": parts}]
    part = {"part_kind": _PROMPTS.get(speaker, "tool-return"), "content": content}
    if speaker == "tool":
        part |= {"tool_name": shown.get("name", ""), "tool_call_id": shown["tool_call_id"]}
    return [{"kind": "request", "parts": [part]}]


def split_prompt(history: list[Json]) -> tuple[list[Json], Json]:
    """Returns the earlier messages and the user's last, or None if the history ends otherwise."""
    parts = history[-1]["parts"] if history else []
    if [part["part_kind"] for part in parts] == ["user-prompt"]:
        return history[:-1], history[-1]
    return history, None
