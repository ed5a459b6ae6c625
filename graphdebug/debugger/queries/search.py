"""Finds a text in a state, and the steps of a branch that put it there. Case is ignored."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.paths import MISSING, Path, value_at
from graphdebug.core.values import Json
from graphdebug.store.history import History

_PAGE = 500
_MAX_FOUND = 200


@dataclass(frozen=True, slots=True)
class Appearance:
    checkpoint: Checkpoint
    scope: str
    path: Path
    excerpt: str


def places_of(wanted: str, value: Json, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Yields the path and the text of each key and plain value that holds `wanted`."""
    is_compound = isinstance(value, dict | list)
    text = ""
    if not is_compound:
        text = value if isinstance(value, str) else json.dumps(value)
    key = path[-1] if path and isinstance(path[-1], str) else ""
    if wanted in text.lower() or wanted in key.lower():
        yield path, text
    if is_compound:
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places_of(wanted, item, (*path, part))


async def appearances(history: History, branch: int, text: str) -> list[Appearance]:
    """Returns the first steps that wrote `text` into a state, oldest first."""
    found: list[Appearance] = []
    values: Json = {"state": {}, "scopes": {}}
    for first in range(0, await history.tip(branch) + 1, _PAGE):
        for step, each in enumerate(await history.patches(branch, first, first + _PAGE - 1), first):
            before, values = values, patch.apply(values, each)
            if match := next(_written(text.lower(), before, values), None):
                [checkpoint] = await history.checkpoints(branch, step, step)
                found.append(Appearance(checkpoint, *match))
                if len(found) == _MAX_FOUND:
                    return found
    return found


def _written(wanted: str, before: Json, after: Json) -> Iterator[tuple[str, Path, str]]:
    for scope, state in {**after["scopes"], "": after["state"]}.items():
        # A subgraph starts with values of its parent's, which are not new.
        old = before["scopes"].get(scope, before["state"])
        for change in patch.diff(old, state):
            parts: list[tuple[Path, Json]] = []
            if "value" in change:
                parts = [(tuple(change["path"]), change["value"])]
            elif "items" in change:
                items = enumerate(change["items"], change["start"])
                parts = [((*change["path"], index), item) for index, item in items]
            for path, text in (x for at, part in parts for x in places_of(wanted, part, at)):
                was, now = value_at(old, path), value_at(state, path)
                if was is MISSING or (text and was != now):
                    start = max(text.lower().find(wanted) - 12, 0)
                    excerpt = text[start : start + 200]
                    yield scope, path, f"…{excerpt}" if start else excerpt
