"""Parses, fingerprints and shows each message once, though every model request repeats them all."""

import copy
import hashlib
import json
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any, Self

from graphdebug.core.conversations import CONVERSATION_KEYS
from graphdebug.core.values import Json, same

_ID_KEYS = ("id", "tool_call_id", "call_id", "tool_use_id", "toolUseId")
# Where a message keeps its tool calls and results. An id inside their arguments is the user's.
_HOLDERS = (
    "tool_calls",
    "content",
    "parts",
    "functionCall",
    "functionResponse",
    "toolUse",
    "toolResult",
)

_MEMBER = re.compile(r'(?:\A\s*\{|\s*,)\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")

_recent: deque["RequestMessages"] = deque(maxlen=32)
_recent_lock = threading.Lock()
_canonical = json.JSONEncoder(sort_keys=True).encode
_decode_at = json.JSONDecoder().raw_decode


@dataclass(slots=True)
class _Message:
    normal: Json
    text: bytes
    """The normal form, as it is fingerprinted."""
    numbers: dict[str, str]
    """The number that replaces each of its generated ids in the normal form."""
    has_numbers: bool
    """True if `==` could take it for a message that has 1 in place of True or 1.0."""
    shown: dict[str, list[Json]] = field(default_factory=dict)
    """The message as a state shows it, by the API's name."""


class RequestMessages:
    """The messages of one request, with their normal form, their hash and their shown form.

    A message that a recent request had too is the same object as there, with all that was worked
    out for it. So a request that only adds messages costs only those.
    """

    def __init__(self) -> None:
        self.items: list[Json] = []
        self.normal_form: list[Json] = []
        """The messages, with their generated ids numbered in order."""
        self.text = ""
        """The list as the request spells it, up to the end of its last item."""
        self._messages: list[_Message] = []
        self._ids: dict[str, str] = {}
        self._digest: tuple[str, int, Any] = ("", 0, None)
        """The hash so far: the request's text before the messages, a count of them, and the hash.
        """
        self._shown: tuple[str, int, list[Json]] = ("", 0, [])
        """What is shown so far: the API's name, a count of messages, and their shown form."""

    def extended(self, added: list[Json]) -> Self:
        """Returns a copy with more messages at the end."""
        new = copy.copy(self)
        new._ids = dict(self._ids)
        messages = [_read(item, new._ids) for item in added]
        new.items = self.items + added
        new._messages = self._messages + messages
        new.normal_form = self.normal_form + [each.normal for each in messages]
        return new

    def changed_to(self, items: list[Json]) -> "RequestMessages":
        """Returns the messages of `items`, and reuses each of these that is the same there."""
        new = RequestMessages()
        olds = self.items
        known = self._messages
        new.items = olds[: len(items)] + items[len(olds) :]
        changed = set(compress(count(), map(ne, olds, items)))
        for index, item in enumerate(items):
            old = known[index] if index < len(known) and index not in changed else None
            if (
                old is None
                or (old.has_numbers and not same(olds[index], item))
                or (old.numbers and _numbered(old.numbers, new._ids) != old.numbers)
            ):
                old = _read(item, new._ids)
                new.items[index] = item
            new._messages.append(old)
        new.normal_form = [each.normal for each in new._messages]
        return new

    def digest_in(self, form: dict[str, Json], key: str) -> str:
        """Returns `digest_of(form)`, for a form that has this normal form under `key`."""
        before = _canonical({name: form[name] for name in form if name < key} | {key: []})
        after = _canonical({name: form[name] for name in form if name > key})
        last_before, done, so_far = self._digest
        if before != last_before:
            done, so_far = 0, hashlib.sha256(before[:-2].encode())
        so_far = so_far.copy()
        texts = [each.text for each in self._messages[done:]]
        so_far.update(b", ".join([b"", *texts] if done else texts))
        self._digest = before, len(self._messages), so_far
        digest = so_far.copy()
        digest.update(("]}" if after == "{}" else f"], {after[1:]}").encode())
        return str(digest.hexdigest()[:32])

    def shown_in(self, api: str, show: Callable[[Json], list[Json]]) -> list[Json]:
        """Returns all that `show` makes of the messages. It is called only for new ones."""
        done, shown = self._shown[1:] if self._shown[0] == api else (0, [])
        shown = list(shown)
        for item, message in zip(self.items[done:], self._messages[done:], strict=True):
            if api not in message.shown:
                message.shown[api] = show(item)
            shown += message.shown[api]
        self._shown = api, len(self.items), shown
        return shown


def read_body(data: bytes) -> tuple[dict[str, Json], dict[str, RequestMessages]]:
    """Returns a JSON object and the conversations in it, or raises ValueError."""
    text = data.decode(json.detect_encoding(data), "surrogatepass")
    body, conversations, end = {}, {}, 0
    while member := _MEMBER.match(text, end):
        key, start = json.loads(member[1]), member.end()
        if key in CONVERSATION_KEYS and _LIST_OF_OBJECTS.match(text, start):
            conversations[key], end = _read_conversation(text, start)
            body[key] = conversations[key].items
        else:
            body[key], end = _decode_at(text, start)
    if text[end:].strip() != "}":
        raise ValueError("it is no JSON object")
    return body, conversations


def _read_conversation(text: str, start: int) -> tuple[RequestMessages, int]:
    """Parses the list of messages at `start`, and returns it with the position of its end.

    If its text begins with that of a recent request's list, only the rest is parsed.
    """
    with _recent_lock:
        recent = list(_recent)
    earlier = next((e for e in recent if e.text and text.startswith(e.text, start)), None)
    if earlier:
        skipped = start + len(earlier.text)
        (_, *added), length = _decode_at("[{}" + text[skipped:])
        new, end = earlier.extended(added), skipped + length - len("[{}")
    else:
        items, end = _decode_at(text, start)
        earlier = next((each for each in recent if each.items[1:2] == items[1:2]), None)
        new = (earlier or RequestMessages()).changed_to(items)
    new.text = text[start : end - 1].rstrip() if isinstance(new.items[-1], dict) else ""
    with _recent_lock:
        if earlier and earlier in _recent:
            _recent.remove(earlier)
        if len(new.items) > 1:
            _recent.appendleft(new)
    return new, end


def renumbered(value: Json, ids: dict[str, str]) -> Json:
    """Returns messages with a number for each generated id. `ids` collects those numbers."""
    if isinstance(value, list):
        return [renumbered(item, ids) for item in value]
    # An item reference is nothing but its id, so that id must be kept.
    if not isinstance(value, dict) or value.get("type") == "item_reference":
        return value
    changed = {key: renumbered(value[key], ids) for key in _HOLDERS if key in value}
    for key in _ID_KEYS:
        if isinstance(value.get(key), str):
            changed[key] = ids.setdefault(value[key], f"id_{len(ids) + 1}")
    return value | changed


def _read(item: Json, ids: dict[str, str]) -> _Message:
    own: dict[str, str] = {}
    renumbered(item, own)
    normal = renumbered(item, ids)
    return _Message(normal, _canonical(normal).encode(), _numbered(own, ids), _has_numbers(item))


def _numbered(own: dict[str, str], ids: dict[str, str]) -> dict[str, str]:
    return {each: ids.setdefault(each, f"id_{len(ids) + 1}") for each in own}


def _has_numbers(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)
