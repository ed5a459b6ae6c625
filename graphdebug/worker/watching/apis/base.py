"""The interface for a model API, and helpers that convert its messages to a state's form."""

import contextlib
import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from graphdebug.core.chat import speaker_of
from graphdebug.core.completions import error_in, fault_of
from graphdebug.core.values import Json


class ParsedReply(NamedTuple):
    reply: Json = None
    """The model's message, as `shown_message` makes it."""
    tokens: Json = None
    """The counts, as `tokens` makes them."""
    fault: str = ""
    """Why the call failed. Then it is not recorded."""


class Api(NamedTuple):
    name: str
    """It is part of each request's fingerprint, so it must never change."""
    path: str
    """A pattern for the end of its requests' path. It may have the groups `model` and `id`."""
    accepts: Callable[[Json], bool]
    """Tells its requests, by their body, from others that are sent to such a path."""
    messages: Callable[[Json], list[Json]]
    """Converts a request's body to a list of messages."""
    read: Callable[[list[Json]], ParsedReply]
    """Parses a response's stream events, or its one JSON document."""
    method: str = "POST"
    header: str | tuple[str, ...] = ""
    """How the name of one of its headers starts, where nothing else tells its requests apart."""


def having(*keys: str) -> Callable[[Json], bool]:
    """Returns a test for a body that has all of `keys`."""
    return lambda body: all(key in body for key in keys)


def unfinished(status: str) -> ParsedReply:
    """Returns the reply to a call that runs in the background, and has no result yet."""
    return ParsedReply(shown_message("assistant", f"<in the background: {status}>"))


def shown_message(
    role: str, content: Json, calls: Iterable[Json] = (), tool_call_id: str = ""
) -> Json:
    """Returns a message as a state shows it. `tool_call_id` is the id of a tool message's call."""
    shown = {"type": speaker_of(role), "content": _text_of(content), "tool_calls": list(calls)}
    return {**shown, "tool_call_id": tool_call_id} if tool_call_id else shown


def tool_call(call_id: str | None, name: str, arguments: Json) -> Json:
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError):
            arguments = json.loads(arguments or "{}")
    return {"id": call_id or "", "name": name, "args": arguments}


def tokens(usage: Json, sent: str | tuple[str, ...], received: str | tuple[str, ...]) -> Json:
    """Returns the input and output counts in `usage`. Each is one field, or the sum of several."""

    def total(names: str | tuple[str, ...]) -> int:
        found = map((usage or {}).get, [names] if isinstance(names, str) else names)
        return sum(int(count) for count in found if isinstance(count, int | float))

    counts = [total(sent), total(received)]
    return {"input": counts[0], "output": counts[1]} if any(counts) else None


def fault(events: list[Json], *, has_ended: bool) -> str:
    """Returns why a reply is unusable: an error among its events, or a missing end. Else ""."""
    return fault_of(next(filter(None, map(error_in, events)), ""), has_ended=has_ended)


def _text_of(content: Json) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text_of, content)))
    if isinstance(content, dict):
        text = content.get("text") or content.get("refusal")
        return text if isinstance(text, str) else f"<{content.get('type', 'data')}>"
    return "" if content is None else str(content)
