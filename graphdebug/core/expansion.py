"""Detects a small value that would be huge once written out, as it holds its parts many times."""

from collections import deque
from typing import Any

from graphdebug.core.values import ATOMS

MAX_REPEATS = 2_000_000
"""The containers that writing a value out may repeat. Eight items count as one more."""

TOO_REPETITIVE = f"repeats its own parts over {MAX_REPEATS:,} times"


def repeats_too_much(value: Any) -> bool:
    """Returns True past MAX_REPEATS. The time taken is linear in the value's size in memory."""
    if type(value) in ATOMS:
        return False
    sizes: dict[int, int] = {}
    repeats = 0

    def size_of(part: Any) -> int:
        nonlocal repeats
        if id(part) in sizes:
            repeats += sizes[id(part)]
            return sizes[id(part)]
        sizes[id(part)] = 0  # A cycle is refused elsewhere, with a message of its own.
        items = _items_of(part)
        size = 1 + len(items) // 8
        if not ATOMS.issuperset(map(type, items)):
            size += sum([size_of(item) for item in items if type(item) not in ATOMS])
        sizes[id(part)] = size
        return size

    try:
        size_of(value)
    except RecursionError:
        return False  # A value that is nested too deep is refused elsewhere too.
    return repeats > MAX_REPEATS


def _items_of(value: Any) -> Any:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | deque | set | frozenset):
        return value
    kind = type(value)
    if hasattr(kind, "__pydantic_validator__") or hasattr(kind, "__dataclass_fields__"):
        return getattr(value, "__dict__", {}).values()
    return ()
