"""Works on each message of a conversation once, though every request repeats them all."""

import hashlib
import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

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

_recent: deque["Conversation"] = deque(maxlen=32)
_recent_lock = threading.Lock()
_canonical = json.JSONEncoder(sort_keys=True).encode


@dataclass(slots=True)
class _Message:
    normal: Json
    text: bytes
    """The normal form, as it is fingerprinted."""
    numbers: dict[str, str]
    """What stands for each of its ids in the normal form."""
    has_numbers: bool
    """True if `==` could take it for a message that has 1 in place of True or 1.0."""
    shown: Json = None


class Conversation:
    """A request's messages. Those that a recent request had too are the same objects as there."""

    def __init__(self, items: list[Json]) -> None:
        with _recent_lock:
            earlier = next((each for each in _recent if each.items[1:2] == items[1:2]), None)
        olds, known = (earlier.items, earlier._messages) if earlier else ([], [])
        self.items: list[Json] = olds[: len(items)] + items[len(olds) :]
        self._messages: list[_Message] = []
        self._shown: list[Json] = earlier._shown if earlier else []
        changed = set(compress(count(), map(ne, olds, items)))
        ids: dict[str, str] = {}
        for index, item in enumerate(items):
            old = known[index] if index < len(known) and index not in changed else None
            if (
                old is None
                or (old.has_numbers and not same(olds[index], item))
                or (old.numbers and _numbered(old.numbers, ids) != old.numbers)
            ):
                old, self.items[index] = _read(item, ids), item
            self._messages.append(old)
        with _recent_lock:
            if earlier and earlier in _recent:
                _recent.remove(earlier)
            if len(items) > 1:
                _recent.appendleft(self)

    def normal_form(self) -> list[Json]:
        """Returns the messages with their generated ids numbered in order."""
        return [each.normal for each in self._messages]

    def digest_in(self, form: dict[str, Json], key: str) -> str:
        """Returns `digest_of(form)`, for a form that has this normal form under `key`."""
        before = _canonical({name: form[name] for name in form if name < key} | {key: []})
        after = _canonical({name: form[name] for name in form if name > key})
        digest = hashlib.sha256(before[:-2].encode())
        digest.update(b", ".join([each.text for each in self._messages]))
        digest.update(("]}" if after == "{}" else f"], {after[1:]}").encode())
        return digest.hexdigest()[:32]

    def each_shown(self, show: Callable[[Json], Json]) -> list[Json]:
        """Returns `show` of each message, which it calls only for new ones."""
        for item, message in zip(self.items, self._messages, strict=True):
            if message.shown is None:
                message.shown = show(item)
        return [each.shown for each in self._messages]

    def share_shown(self, shown: list[Json]) -> list[Json]:
        """Returns `shown`, with the objects of the last request wherever those are equal."""
        pairs = zip(self._shown, shown, strict=False)
        kept = [old if _is_same_shown(old, new) else new for old, new in pairs]
        self._shown = kept + shown[len(kept) :]
        return self._shown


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


def _is_same_shown(old: Json, new: Json) -> bool:
    is_text = type(old.get("content")) is str and not old.get("tool_calls")
    return bool(old == new) if is_text else same(old, new)


def _has_numbers(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)
