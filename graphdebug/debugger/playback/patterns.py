"""Expected values: plain JSON, with wildcards for what differs from run to run."""

from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.chat import with_keys_of
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.debugger.queries.differences import Difference, differences
from graphdebug.store import upgrades


@dataclass(frozen=True, slots=True)
class Wildcard:
    why: str = ""

    def __repr__(self) -> str:
        return "ANY"

    def __str__(self) -> str:
        return "any value"


ANY = Wildcard()
"""Matches any value."""


def mismatches(expected: Json, actual: Json) -> Iterator[Difference]:
    """Yields the places where `actual` does not match the pattern `expected`."""
    found = differences(expected, with_keys_of(expected, actual))
    return (each for each in found if not _is_match(each.left, each.right))


def _is_match(expected: Json, actual: Json) -> bool:
    if isinstance(expected, Wildcard):
        return actual is not MISSING
    if upgrades.is_abbreviation_of(expected, actual):
        return True
    # Whoever writes `== 1` in a test means 1.0 too, but never True.
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def unexpected_writes(expected: list[Json], made: list[Json]) -> tuple[list[Json], list[Json]]:
    """Returns the expected writes that were not made, and those made that were not expected."""
    missing, left = [], list(made)
    for pattern in expected:
        index = next((i for i, write in enumerate(left) if matches(pattern, write)), None)
        if index is None:
            missing.append(pattern)
        else:
            del left[index]
    return missing, left


def matches(expected: Json, actual: Json) -> bool:
    return not any(mismatches(expected, actual))
