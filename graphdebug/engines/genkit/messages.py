"""Maps Genkit's messages, in their wire form, to shown messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from graphdebug.core.chat import content_text
from graphdebug.core.values import Json, digest_of
from graphdebug.engines.loops.messages import Passage, message, parsed_arguments, tool_message
from graphdebug.engines.support.plain import plain

_SPEAKERS = {"user": "human", "model": "ai", "system": "system", "tool": "tool"}
_ROLES = {speaker: role for role, speaker in _SPEAKERS.items()}


def wire_form(record: Any, exclude: set[str] | None = None) -> Json:
    return record.model_dump(
        mode="json", by_alias=True, exclude_none=True, exclude=exclude, fallback=plain
    )


def short_name(name: str) -> str:
    """Drops a plugin's namespace, as a slash in a node's name would mean a subgraph."""
    return name.rpartition("/")[2]


def call_in(part: Json) -> Json:
    """Returns a tool request as it is shown. Some models give it no id, or only its tool's name."""
    request = part["toolRequest"]
    name, args, ref = short_name(request["name"]), request.get("input", {}), request.get("ref")
    first_args = part.get("metadata", {}).get("replacedInput", args)
    has_id = ref and ref != request["name"]
    call_id = ref if has_id else f"{name}-{digest_of(first_args)[:8]}"
    return {"id": call_id, "name": name, "args": args}


def passages(history: Sequence[Json]) -> Iterator[Passage]:
    calls: list[Json] = []
    for item in history:
        parts = item["content"]
        if item["role"] == "tool":
            results = [part["toolResponse"] for part in parts if "toolResponse" in part]
            yield Passage([item], [_result_message(each, calls) for each in results])
            continue
        calls = [call_in(part) for part in parts if "toolRequest" in part]
        said = [part for part in parts if not part.keys() & {"toolRequest", "reasoning"}]
        is_text = all("text" in part for part in said)
        content = "".join(part["text"] for part in said) if is_text else list(map(_block, said))
        shown = message(_SPEAKERS.get(item["role"], "human"), content, calls)
        if reasoning := "".join(part.get("reasoning", "") for part in parts):
            shown["reasoning"] = reasoning
        yield Passage([item], [shown])


def items_for(shown: Json) -> list[Json]:
    content = shown["content"]
    if shown["type"] == "tool":
        result = {"ref": shown["tool_call_id"], "name": shown.get("name", ""), "output": content}
        return [{"role": "tool", "content": [{"toolResponse": result}]}]
    calls = [
        {"ref": call["id"], "name": call["name"], "input": parsed_arguments(call.get("args"))}
        for call in shown["tool_calls"]
    ]
    blocks = content if isinstance(content, list) else [content]
    if calls and not content:
        blocks = []
    parts = [*map(_part, blocks), *({"toolRequest": call} for call in calls)]
    return [{"role": _ROLES[shown["type"]], "content": parts}]


def _result_message(result: Json, calls: list[Json]) -> Json:
    """Returns a tool's result as a message, and removes the call that it answers from `calls`."""
    name, ref = short_name(result["name"]), result.get("ref", "")
    fitting = [call for call in calls if call["id"] == ref]
    fitting = fitting or [call for call in calls if call["name"] == name]
    call_id = calls.pop(calls.index(fitting[0]))["id"] if fitting else ref
    return tool_message(call_id, name, result.get("output"))


def _block(part: Json) -> Json:
    return {"type": next(iter(part), "data"), **part}


def _part(block: Json) -> Json:
    if isinstance(block, dict):
        return {key: value for key, value in block.items() if key != "type"}
    return {"text": content_text(block)}
