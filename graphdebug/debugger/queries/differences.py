"""How two values differ: by key, and within text by word."""

import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import is_not
from typing import Literal

from graphdebug.core.engine_specs import ENGINE_SPECS, SCRIPT, SCRIPT_SHOWN_KEYS
from graphdebug.core.paths import MISSING, Path, format_path
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json, same

WordSide = Literal["both", "left", "right"]
WORD_MARKS: dict[WordSide, str] = {"both": "{}", "left": "[-{}-]", "right": "{{+{}+}}"}

# Matching words is quadratic at worst, so a longer middle is shown as replaced.
_MAX_WORDS = 4_000
_CONTEXT = 60
_BOOKKEEPING = {s.name: re.compile(s.bookkeeping_keys) for s in ENGINE_SPECS if s.bookkeeping_keys}


@dataclass(frozen=True, slots=True)
class Difference:
    path: Path
    left: Json
    """MISSING where only the right side has the value."""
    right: Json


Parts = Iterable[tuple[str | int, Json, Json]]
"""The parts of two values to compare: each a key, and the part that either side has there."""


def parts_by_key(left: Json, right: Json) -> Parts | None:
    """Pairs the members of two objects by key, or the items of two lists by index."""
    if isinstance(left, dict) and isinstance(right, dict):
        return ((key, left.get(key, MISSING), right.get(key, MISSING)) for key in left | right)
    if isinstance(left, list) and isinstance(right, list):
        pairs = itertools.zip_longest(left, right, fillvalue=MISSING)
        return ((index, one, other) for index, (one, other) in enumerate(pairs))
    return None


def differences(
    left: Json,
    right: Json,
    pair_up: Callable[[Json, Json], Parts | None] = parts_by_key,
    path: Path = (),
) -> Iterator[Difference]:
    """Yields the innermost values that differ. `pair_up` returns None for those to take whole."""
    parts = pair_up(left, right)
    if parts is None and not same(left, right):
        yield Difference(path, left, right)
    for key, one, other in parts or ():
        if one is not other:
            yield from differences(one, other, pair_up, (*path, key))


def is_bookkeeping(path: Path, engine: str) -> bool:
    """Returns True for a key of the framework's own, or the id of a tool call in a message."""
    pattern = _BOOKKEEPING.get(engine)
    keys = (str(path[0]), ".".join(map(str, path[:2])))
    return is_call_id(path) or bool(pattern and any(map(pattern.fullmatch, keys)))


def is_result(path: Path, engine: str) -> bool:
    """Returns True for a value of the state that counts when two runs are compared."""
    return not (is_bookkeeping(path, engine) or is_only_shown(path, engine))


def is_only_shown(path: Path, engine: str) -> bool:
    """Returns True for a value that is no part of a run's result, as a script's variables are."""
    return engine == SCRIPT and path[0] in SCRIPT_SHOWN_KEYS


def is_call_id(path: Path) -> bool:
    return path[-3::2] == ("tool_calls", "id") or (len(path) > 2 and path[-1] == "tool_call_id")


def describe_difference(difference: Difference) -> str:
    """Describes a difference between an expected value, on the left, and the actual one."""
    old, new = difference.left, difference.right
    place = one_line(format_path(difference.path)) or "value"
    if not (isinstance(old, str) and isinstance(new, str)) or len(old + new) < _CONTEXT:
        return f"{place}: expected {describe_value(old)}, got {describe_value(new)}"
    pieces = (
        _elided(text) if side == "both" else WORD_MARKS[side].format(text)
        for side, text in word_differences(old, new)
    )
    return f"{place}: {one_line(''.join(pieces), 1_000)}"


def are_prose(left: Json, right: Json) -> bool:
    """Returns True if both are sentences, which are best compared word by word."""
    return all(isinstance(value, str) and " " in value for value in (left, right))


def word_differences(left: str, right: str) -> list[tuple[WordSide, str]]:
    """Splits two texts into pieces, each labelled with the side or sides that have it."""
    ones, others = (re.findall(r"\s+|\d+(?:[.,]\d+)+|\w+|[^\w\s]", text) for text in (left, right))
    start = shared_length(ones, others)
    end = shared_length(ones[start:][::-1], others[start:][::-1])
    before, after = ones[:start], ones[len(ones) - end :]
    ones, others = ones[start : len(ones) - end], others[start : len(others) - end]
    spans = [("replace", 0, len(ones), 0, len(others))]
    if len(ones) + len(others) <= _MAX_WORDS:
        matcher = difflib.SequenceMatcher(str.isspace, ones, others, autojunk=False)
        spans = list(matcher.get_opcodes())
    pieces: list[tuple[WordSide, list[str]]] = [("both", before)]
    for change, one, one_end, other, other_end in spans:
        if change == "equal":
            pieces.append(("both", ones[one:one_end]))
        else:
            pieces += [("left", ones[one:one_end]), ("right", others[other:other_end])]
    return [(side, "".join(words)) for side, words in [*pieces, ("both", after)] if words]


def shared_length(ones: Sequence[Json], others: Sequence[Json]) -> int:
    """Returns how many items, or characters, the two begin with alike."""
    # Two steps' messages are mostly the same objects, which need no comparing.
    suspects = () if ones is others else compress(count(), map(is_not, ones, others))
    unequal = (index for index in suspects if not same(ones[index], others[index]))
    return next(unequal, min(len(ones), len(others)))


def _elided(text: str) -> str:
    return text if len(text) <= 2 * _CONTEXT else f"{text[:_CONTEXT]}…{text[-_CONTEXT:]}"


def describe_value(value: Json) -> str:
    if value is MISSING:
        return "nothing"
    # Anything but JSON is one of a test's wildcards, which words itself.
    is_json = isinstance(value, dict | list | tuple | str | int | float | None)
    return brief(value) if is_json else one_line(str(value))
