"""Expected values: plain JSON, with wildcards for values and text that vary between runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.chat import with_keys_of
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief
from graphdebug.core.values import Json, same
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


class Like:
    """Equals any text that is made of these parts in order, where ANY stands for any text."""

    def __init__(self, *parts: str | Wildcard) -> None:
        if not all(isinstance(part, str | Wildcard) for part in parts):
            raise TypeError('Like takes texts and ANY, as in Like("paid at ", ANY)')
        self.parts = parts
        self._fixed = [""]
        """The texts between the wildcards."""
        for part in parts:
            if isinstance(part, str):
                self._fixed[-1] += part
            else:
                self._fixed.append("")

    def __eq__(self, text: object) -> bool:
        if isinstance(text, Like):
            return self._fixed == text._fixed
        if not isinstance(text, str) or len(self._fixed) == 1:
            return text == self._fixed[0]
        first, *middle, last = self._fixed
        position = len(first)
        for part in middle:
            if (found := text.find(part, position)) < 0:
                return False
            position = found + len(part)
        return text.startswith(first) and text.endswith(last, position)

    def __repr__(self) -> str:
        return f"Like({', '.join(map(repr, self.parts))})"

    def __str__(self) -> str:
        return brief("".join(part if isinstance(part, str) else "…" for part in self.parts))


def addition(old: Json, new: Json) -> Json:
    """Returns what was put at the end of a list, a dict or a text, or MISSING if more changed."""
    if type(old) is not type(new):
        return MISSING
    if isinstance(old, list | str) and same(old, new[: len(old)]):
        return new[len(old) :]
    if isinstance(old, dict) and all(same(old[key], new.get(key, MISSING)) for key in old):
        return {key: value for key, value in new.items() if key not in old}
    return MISSING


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
