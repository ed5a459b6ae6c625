"""Converts between tRPC-Agent's messages, which are lists of parts, and their displayed form."""

import dataclasses
import json
from typing import Any

from graphdebug.core.chat import content_text, message_type, speaker_of
from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.core.values import Json

_KEY = "messages"
_ROLES = {"ai": "model", "system": "system"}


def with_shown_messages(values: dict[str, Json]) -> dict[str, Json]:
    """Returns a state or an update, given as plain JSON, with its messages in displayed form."""
    messages = values.get(_KEY)
    if not isinstance(messages, list):
        return values
    return {**values, _KEY: [_shown(message) for message in messages]}


def split_input(given: Json) -> tuple[str, dict[str, Json]]:
    """Returns the text of the user's message in a turn's input, and what it sets in the session."""
    given = {"user_input": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise UsageError(f"the input must be text or an object, not {brief(given, 40)}")
    messages = given.get(_KEY, [{"role": "user", "content": given.get("user_input", "")}])
    if not isinstance(messages, list) or list(map(message_type, messages)) != ["human"]:
        raise UsageError(
            f"a tRPC-Agent turn starts with one user message, not {brief(messages, 60)}."
            " Give its text with --input"
        )
    state = {key: given[key] for key in given if key not in (_KEY, "user_input")}
    return content_text(messages[0]["content"]), state


def as_change_of_parts(change: Change, messages: list[Any]) -> Change:
    """Translates an edit of the displayed messages into an edit of the real ones."""
    match change.path:
        case _ if change.removes:
            pass
        case ("messages",) if isinstance(change.value, list):
            known = [(_shown(each.model_dump()), each) for each in messages if _is_content(each)]
            # What is shown is not all that a message holds, so one that was kept stays as it is.
            value = [
                next((real for shown, real in known if shown == item), None) or _real(item)
                for item in change.value
            ]
            return dataclasses.replace(change, value=value)
        case ("messages", int()):
            return dataclasses.replace(change, value=_real(change.value))
        case ("messages", int(index), "content") if -len(messages) <= index < len(messages):
            parts = getattr(messages[index], "parts", None) or ()
            others = [part for part in parts if part.text is None or part.thought]
            results = [number for number, part in enumerate(parts) if part.function_response]
            if len(results) == 1:
                path = (_KEY, index, "parts", results[0], "function_response", "response")
                return dataclasses.replace(change, path=path, value=_response_of(change.value))
            if not results:
                value = [{"text": change.value}, *others]
                return dataclasses.replace(change, path=(_KEY, index, "parts"), value=value)
    return change


def _response_of(content: Json) -> Json:
    """Returns a tool's result, which is shown as the text of a JSON object."""
    try:
        return json.loads(content) if isinstance(content, str) else content
    except ValueError:
        raise UsageError(
            f"a tool's result is a JSON object in tRPC-Agent, not {brief(content, 60)}."
            ' Give one, as in {"result": "text"}'
        ) from None


def _is_content(value: Any) -> bool:
    return hasattr(value, "parts")


def _shown(message: Json) -> Json:
    if not (isinstance(message, dict) and "parts" in message):
        return message
    parts = message["parts"] or ()
    results = [part["function_response"] for part in parts if part.get("function_response")]
    calls = [part["function_call"] for part in parts if part.get("function_call")]
    texts = [part["text"] for part in parts if part.get("text") and not part.get("thought")]
    texts += [json.dumps(each["response"], ensure_ascii=False, default=str) for each in results]
    only = results[0] if len(results) == 1 else {}
    optional = {
        "tool_call_id": only.get("id"),
        "name": only.get("name"),
        "reasoning": "".join(part.get("text") or "" for part in parts if part.get("thought")),
    }
    return {
        "type": "tool" if results else speaker_of(message.get("role")),
        "content": "".join(texts),
        "tool_calls": [{key: call[key] for key in ("id", "name", "args")} for call in calls],
    } | {key: value for key, value in optional.items() if value}


def _real(message: Json) -> Json:
    speaker = message_type(message)
    if speaker is None:
        return message
    if speaker == "tool":
        raise UsageError(
            "a tool's result can't be written as text."
            " Set its part, as in messages[2].parts[0].function_response.response"
        )
    calls = [{"function_call": call} for call in message.get("tool_calls") or ()]
    text = [{"text": message["content"]}] if message["content"] or not calls else []
    return {"role": _ROLES.get(speaker, "user"), "parts": [*text, *calls]}
