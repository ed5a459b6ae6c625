"""Names parallel tasks after what tells their inputs apart."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from graphdebug.core.paths import Path, value_at
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.engines.support.plain import plain

_NAMING_KEYS = ("title", "name", "label", "topic", "subject")
_MAX_VALUES_TRIED = 100
_MAX_LABEL = 32
_GENERATED_ID_LENGTH = 16


def own_inputs(inputs: Sequence[Any]) -> list[Json]:
    """Returns each input as JSON, without the keys that have the same value in all."""
    if len(inputs) > 1 and all(type(each) is dict for each in inputs):
        # A shared value may be the whole state, so it is dropped before it is converted.
        first = inputs[0]
        shared = {k for k in first if all(k in each and each[k] is first[k] for each in inputs)}
        inputs = [{k: v for k, v in each.items() if k not in shared} for each in inputs]
    shown = [plain(each) for each in inputs]
    if len(shown) > 1 and all(type(each) is dict for each in shown):
        first = shown[0]
        shared = {k for k in first if all(k in each and same(each[k], first[k]) for each in shown)}
        shown = [{k: v for k, v in each.items() if k not in shared} for each in shown]
    return shown


def labels_for(inputs: Sequence[Json]) -> list[str]:
    """Returns a label for each input. It is "" where no value in the inputs can serve."""
    paths = itertools.islice(_scalar_paths(inputs[0]), _MAX_VALUES_TRIED)
    columns = {path: [value_at(each, path) for each in inputs] for path in paths}
    usable = [path for path, values in columns.items() if _can_label(path, values)]
    if not usable:
        return [""] * len(inputs)
    best = max(usable, key=lambda path: _merit(path, columns[path]))
    return [_label(best, value) for value in columns[best]]


def _scalar_paths(value: Json) -> Iterator[Path]:
    """Yields the paths of the texts and numbers in a value, outermost first."""
    todo: deque[tuple[Path, Json]] = deque([((), value)])
    while todo:
        path, value = todo.popleft()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            todo += (((*path, k), v) for k, v in itertools.islice(items, _MAX_VALUES_TRIED))
        else:
            yield path


def _can_label(path: Path, values: list[Json]) -> bool:
    if not all(type(value) in (str, int, float) for value in values):
        return False
    # A generated id would give the task another label in each run.
    is_id = str(path[-1] if path else "").lower().endswith("id")
    return not (is_id and len(str(values[0])) >= _GENERATED_ID_LENGTH)


def _merit(path: Path, values: list[Json]) -> tuple[int, bool, bool]:
    is_short_text = all(isinstance(each, str) and len(each) <= _MAX_LABEL for each in values)
    distinct = len({_label(path, value) for value in values})
    return distinct, bool(path) and path[-1] in _NAMING_KEYS, is_short_text


def _label(path: Path, value: Json) -> str:
    key = path[-1] if path else None
    is_bare = isinstance(value, str) or not isinstance(key, str)
    return one_line(str(value) if is_bare else f"{key}={value}", _MAX_LABEL)
