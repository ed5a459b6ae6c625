"""Maps a conversation between a framework's own form and the form that a state shows."""

import contextlib
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from graphdebug.core.chat import calls_in, message_type
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.core.values import Json, to_bytes


class Passage(NamedTuple):
    """Items in a framework's form, and the messages that show them."""

    items: list[Json]
    messages: list[Json]


def message(speaker: str, content: Json, calls: Iterable[Json] = ()) -> dict[str, Json]:
    return {"type": speaker, "content": content, "tool_calls": list(calls)}


def tool_message(call_id: str, name: str, content: Json) -> Json:
    return {**message("tool", content), "tool_call_id": call_id, "name": name}


def parsed_arguments(arguments: Json) -> Json:
    """Returns a call's arguments as an object, or as they are if they are not valid JSON."""
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(arguments or "{}")
    return {} if arguments is None else arguments


def shown_messages(passages: Iterable[Passage]) -> list[Json]:
    return [each for passage in passages for each in passage.messages]


def checked_messages(given: Json) -> list[Json]:
    """Returns the user's messages as a state shows them. Raises UsageError if one is invalid."""
    is_list = isinstance(given, list)
    for each in given if is_list else [given]:
        speaker = is_list and message_type(each)
        has_ids = all(call.get("id") and call.get("name") for call in calls_in(each))
        if not (speaker and has_ids and (speaker != "tool" or each.get("tool_call_id"))):
            raise UsageError(
                f"messages can't hold {brief(each, 60)}. Give a list"
                ' of {"role": "user", "content": …}, with an id for each tool call and result'
            )
    return [
        {key: value for key, value in each.items() if key != "role"}
        | message(str(message_type(each)), each["content"], calls_in(each))
        for each in given
    ]


def edited_history(
    passages: Iterable[Passage], wanted: list[Json], items_for: Callable[[Json], list[Json]]
) -> list[Json]:
    """Returns the history that shows as `wanted`. Unchanged messages keep their hidden fields."""
    known: dict[bytes, deque[Passage]] = defaultdict(deque)
    for passage in passages:
        if passage.messages:
            known[to_bytes(passage.messages[0])].append(passage)
    history: list[Json] = []
    index = 0
    while index < len(wanted):
        equal = known[to_bytes(wanted[index])]
        if equal and equal[0].messages == wanted[index : index + len(equal[0].messages)]:
            passage = equal.popleft()
        else:
            passage = Passage(items_for(wanted[index]), [wanted[index]])
        history += passage.items
        index += len(passage.messages)
    return history
