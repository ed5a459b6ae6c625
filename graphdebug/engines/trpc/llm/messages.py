"""Maps a session's events, in their JSON form, to shown messages and back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from graphdebug.core.chat import content_text, speaker_of
from graphdebug.core.values import Json
from graphdebug.engines.loops.messages import Passage, message, tool_message


def dump(record: Any) -> Json:
    return record.model_dump(mode="json", exclude_defaults=True, fallback=repr)


def load(kind: Any, stored: Json) -> Any:
    # Only JSON text gives bytes back, such as a thought's signature.
    return kind.model_validate_json(json.dumps(stored))


def as_response(result: Any) -> Any:
    """Returns a tool's result as the model is given it, which is always an object."""
    return result if isinstance(result, dict) else {"result": result}


def content_messages(content: Json, speaker: str = "") -> list[Json]:
    """Returns a message for each tool's result, and one for all else that the content has."""
    parts = content.get("parts", ())

    def each(kind: str, *, is_thought: bool = False) -> list[Json]:
        return [p[kind] for p in parts if kind in p and bool(p.get("thought")) == is_thought]

    results = [
        tool_message(result.get("id", ""), result["name"], result.get("response", {}))
        for result in each("function_response")
    ]
    calls = [
        {"id": call.get("id", ""), "name": call["name"], "args": call.get("args", {})}
        for call in each("function_call")
    ]
    said = message(speaker or speaker_of(content.get("role")), "".join(each("text")), calls)
    if thoughts := "".join(each("text", is_thought=True)):
        said["reasoning"] = thoughts
    return [*results, said] if said["content"] or calls or thoughts else results


def passages(history: Sequence[Json], root: str) -> Iterator[Passage]:
    for event in history:
        speaker = "human" if event["author"] == "user" else "ai"
        messages = content_messages(event.get("content", {}), speaker)
        # An agent reads another's events as quotations, so an edit must keep whose they are.
        origin = {key: event[key] for key in ("author", "branch") if event.get(key, root) != root}
        yield Passage([event], [m if m["type"] == "human" else m | origin for m in messages])


def event_for(shown: Json, root: str) -> Json:
    speaker, content = shown["type"], shown["content"]
    parts: list[Json]
    if speaker == "tool":
        result = {"id": shown["tool_call_id"], "name": shown.get("name", "")}
        parts = [{"function_response": result | {"response": as_response(content)}}]
    else:
        parts = [{"text": content_text(content)}] if content or not shown["tool_calls"] else []
        for call in shown["tool_calls"]:
            parts.append({"function_call": {key: call.get(key) for key in ("id", "name", "args")}})
    role = {"ai": "model", "system": "system"}.get(speaker, "user")
    origin = {key: shown.get(key, root) for key in ("author", "branch")}
    if speaker in ("human", "system"):
        origin = {"author": "user"}
    return origin | {"content": {"role": role, "parts": parts}}
