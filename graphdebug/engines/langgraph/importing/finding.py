"""What a list of threads is filtered by and shows, for a database and for a server alike."""

import itertools
import json
from collections.abc import Iterable, Mapping
from typing import TypeVar

from graphdebug.core.chat import content_text, conversation_key, message_type
from graphdebug.core.saved_threads import ThreadFilter
from graphdebug.core.values import Json

Item = TypeVar("Item")

_MAX_THREADS = 2**60
_SAID = ("content", "tool_calls", "artifact")


def window(items: Iterable[Item], skip: int, size: int) -> list[Item]:
    return list(itertools.islice(items, min(skip, _MAX_THREADS), min(skip + size, _MAX_THREADS)))


def has_text(value: Json, wanted: ThreadFilter) -> bool:
    """Searches texts and numbers, in any case. Keys and a message's bookkeeping don't count."""
    if isinstance(value, dict):
        value = [value.get(key) for key in _SAID] if message_type(value) else list(value.values())
    if isinstance(value, list):
        return any(has_text(item, wanted) for item in value)
    return value is not None and wanted.text.casefold() in str(value).casefold()


def has_metadata(metadata: Mapping[str, Json], wanted: ThreadFilter) -> bool:
    """A value that is no text is compared as JSON, so that `7` finds both 7 and "7"."""
    return all(
        key in metadata and text in (metadata[key], json.dumps(metadata[key]))
        for key, text in wanted.metadata
    )


def first_message(state: Json) -> str | None:
    """Returns the first thing that the human said, if the state has a conversation."""
    if not (isinstance(state, dict) and (key := conversation_key(state))):
        return None
    said = (content_text(each["content"]) for each in state[key] if message_type(each) == "human")
    return next(said, None)
