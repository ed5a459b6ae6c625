"""Expected values: plain JSON, with wildcards for what differs from run to run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from graphdebug.core.paths import MISSING
from graphdebug.core.text import plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.queries.differences import Difference, differences

_MAX_TEXT = 2_000
_MAX_ITEMS = 60


@dataclass(frozen=True, slots=True)
class Wildcard:
    why: str = ""

    def __repr__(self) -> str:
        return "ANY"


ANY = Wildcard()
"""Matches any value."""

VARIES = Wildcard("differs between runs")


def mismatches(expected: Json, actual: Json) -> Iterator[Difference]:
    """Yields the places where `actual` does not match the pattern `expected`."""
    return (each for each in differences(expected, actual) if not _is_match(each.left, each.right))


def _is_match(expected: Json, actual: Json) -> bool:
    if isinstance(expected, Wildcard):
        return actual is not MISSING
    # Whoever writes `== 1` in a test means 1.0 too, but never True.
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def matches(expected: Json, actual: Json) -> bool:
    return not any(mismatches(expected, actual))


def has_wildcard(pattern: Json) -> bool:
    if isinstance(pattern, dict | list):
        return any(map(has_wildcard, pattern.values() if isinstance(pattern, dict) else pattern))
    return isinstance(pattern, Wildcard)


def in_common(one: Json, other: Json, is_local: Callable[[str], bool]) -> Json:
    """Returns the pattern that two runs' values share, with a wildcard where they differ.

    `is_local` picks out text that would differ on another day or machine, which gets a wildcard
    too.
    """
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return {key: in_common(one[key], other[key], is_local) for key in one}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [in_common(a, b, is_local) for a, b in zip(one, other, strict=True)]
    if not same(one, other):
        return VARIES
    return Wildcard("holds a date or a path") if isinstance(one, str) and is_local(one) else one


def shortened(pattern: Json) -> Json:
    """Returns the pattern with a wildcard for each value that is too long to read in a test."""
    if isinstance(pattern, str) and len(pattern) > _MAX_TEXT:
        return Wildcard(f"left out: {plural(len(pattern), 'character')}")
    if isinstance(pattern, list | dict) and len(pattern) > _MAX_ITEMS:
        return Wildcard(f"left out: {plural(len(pattern), 'item')}")
    if isinstance(pattern, dict):
        return {key: shortened(value) for key, value in pattern.items()}
    return [shortened(item) for item in pattern] if isinstance(pattern, list) else pattern
