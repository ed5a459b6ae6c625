"""Compares two values with their lists aligned, so that one missing item is one difference."""

import difflib
import itertools
import json
from collections.abc import Iterator

from graphdebug.core.paths import MISSING, Path, format_path
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.debugger.queries.differences import (
    Difference,
    Parts,
    differences,
    parts_by_key,
    shared_length,
)

_Pair = tuple[int | None, int | None]
"""An index into each list, or None for the list that lacks the item."""

# Both ways of matching are quadratic at worst, so larger stretches are compared by position.
_MAX_MATCHED = 2_000
_MAX_SCORED = 2_500
_MAX_LEAVES = 50
_MAX_DESCRIBED = 3
_LEAD = 10
_SHORT = 16


def aligned_differences(left: Json, right: Json) -> Iterator[Difference]:
    """Yields the innermost values that differ. An index is the left's, if it has the item."""
    return differences(left, right, _aligned_parts)


def _aligned_parts(left: Json, right: Json) -> Parts | None:
    if not (isinstance(left, list) and isinstance(right, list)):
        return parts_by_key(left, right)
    parts: list[tuple[int, Json, Json]] = []
    for index, other_index in _differing_pairs(left, right):
        other = MISSING if other_index is None else right[other_index]
        if index is None:
            parts.append((other_index or 0, MISSING, other))
        else:
            parts.append((index, left[index], other))
    return parts


def describe_change(before: Json, after: Json, width: int = 200) -> str:
    """Returns how a value changed, as one line that starts where the two differ."""
    found = list(itertools.islice(aligned_differences(before, after), _MAX_DESCRIBED + 1))
    parts = [_describe(each, width) for each in found[:_MAX_DESCRIBED]]
    if len(found) > _MAX_DESCRIBED:
        parts.append("…")
    return "; ".join(parts)


def _describe(difference: Difference, width: int) -> str:
    old, new, path = difference.left, difference.right, format_path(difference.path)
    if new is MISSING:
        return f"lacks {path or 'it'}: {brief(old, width)}"
    if old is MISSING:
        return f"adds {path}: {brief(new, width)}" if path else brief(new, width)
    if isinstance(old, str) and isinstance(new, str):
        start = new.rfind(" ", 0, max(shared_length(old, new) - _LEAD, 0)) + 1
        if start:
            old, new = f"…{old[start:]}", f"…{new[start:]}"
    if len(brief(old)) <= _SHORT:
        return f"{path} {brief(old)} → {brief(new, width)}".lstrip()
    change = f"{brief(new, width)}, was {brief(old, 40)}"
    return f"{path} = {change}" if path else change


def content_key(value: Json) -> str:
    """Returns a text that is equal for equal values, whatever the order of their keys."""
    return json.dumps(value, sort_keys=True)


def _differing_pairs(left: list[Json], right: list[Json]) -> list[_Pair]:
    ones, others = list(map(content_key, left)), list(map(content_key, right))
    start = shared_length(ones, others)
    end = shared_length(ones[start:][::-1], others[start:][::-1])
    rows, columns = range(start, len(ones) - end), range(start, len(others) - end)
    by_position: list[_Pair] = [
        (row, column)
        for row, column in itertools.zip_longest(rows, columns)
        if row is None or column is None or ones[row] != others[column]
    ]
    if max(len(rows), len(columns)) > _MAX_MATCHED:
        return by_position
    matcher = difflib.SequenceMatcher(None, ones[start : rows.stop], others[start : columns.stop])
    aligned = [
        pair
        for change, a, a_end, b, b_end in matcher.get_opcodes()
        if change != "equal"
        for pair in _by_likeness(left, right, rows[a:a_end], columns[b:b_end])
    ]
    is_simpler = len(rows) == len(columns) and len(by_position) < len(aligned)
    return by_position if is_simpler else aligned


def _by_likeness(left: list[Json], right: list[Json], rows: range, columns: range) -> list[_Pair]:
    """Pairs items that all differ, in order, so that the pairs share the most values."""
    if not 1 < len(rows) * len(columns) <= _MAX_SCORED:
        return list(itertools.zip_longest(rows, columns))
    ones = {row: set(itertools.islice(_leaves(left[row]), _MAX_LEAVES)) for row in rows}
    others = {at: set(itertools.islice(_leaves(right[at]), _MAX_LEAVES)) for at in columns}
    best: dict[tuple[int, int], float] = {}

    def paired(row: int, column: int) -> float:
        return best.get((row + 1, column + 1), 0) + len(ones[row] & others[column]) + 0.25

    for row, column in itertools.product(reversed(rows), reversed(columns)):
        skipped = best.get((row + 1, column), 0), best.get((row, column + 1), 0)
        best[row, column] = max(paired(row, column), *skipped)
    pairs: list[_Pair] = []
    row, column = rows.start, columns.start
    while row in rows and column in columns:
        if best[row, column] == paired(row, column):
            pairs.append((row, column))
            row, column = row + 1, column + 1
        elif best[row, column] == best.get((row + 1, column)):
            pairs.append((row, None))
            row += 1
        else:
            pairs.append((None, column))
            column += 1
    return [*pairs, *itertools.zip_longest(range(row, rows.stop), range(column, columns.stop))]


def _leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    elif isinstance(value, str) and not path:
        yield from ((path, word) for word in value.split())
    else:
        yield path, value
