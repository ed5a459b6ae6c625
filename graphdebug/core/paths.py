"""Paths into a state, as people write them: `order.items[0].price`, or `pricing/discount`."""

import json
import re
from collections.abc import Sequence

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json

Path = tuple[str | int, ...]

MISSING: Json = type("Missing", (), {"__repr__": lambda self: "(not set)"})()
"""Stands for a value that a state does not have."""

STORE = "#store"
"""The scope that stands for the long-term store. No subgraph has this name."""
GLOBALS = "#globals"
"""The scope that stands for the globals that steps have changed."""
BESIDE_STATE = {STORE: "store", GLOBALS: "globals"}
"""The key under which a checkpoint's values hold each of those two scopes."""

_NAME = r"""[^.\[\]"/=]+"""
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_PART = re.compile(rf"""(?:^|\.)({_NAME})|\[(-?\d+)\]|\[({_QUOTED})\]""")


def parse_path(text: str) -> tuple[str | None, Path]:
    """Returns the scope, if `text` names one, and the path in its state. `/key` names the root."""
    slash = text.split("[", 1)[0].rfind("/")
    scope, rest = (text[:slash], text[slash + 1 :]) if slash >= 0 else (None, text)
    parts: list[str | int] = []
    position = 0
    while match := _PART.match(rest, position):
        name, index, quoted = match.groups()
        parts.append(name or (int(index) if index else json.loads(quoted)))
        position = match.end()
    if not parts or position < len(rest):
        raise UsageError(f"{text!r} is not a path. Write one as in order.items[0].price")
    return scope, tuple(parts)


def format_path(path: Sequence[str | int], scope: str | None = None) -> str:
    text = ""
    for part in path:
        if isinstance(part, str) and re.fullmatch(_NAME, part):
            text += f".{part}" if text else part
        else:
            text += f"[{json.dumps(part, ensure_ascii=False)}]"
    return f"{scope}/{text}" if scope else text


def value_at(value: Json, path: Sequence[str | int]) -> Json:
    """Returns the value at `path`, or MISSING."""
    for part in path:
        if isinstance(value, dict) and str(part) in value:
            value = value[str(part)]
        elif isinstance(value, list) and isinstance(part, int) and -len(value) <= part < len(value):
            value = value[part]
        else:
            return MISSING
    return value


def with_default(values: dict[str, Json], path: Sequence[str], default: Json) -> dict[str, Json]:
    """Returns a copy that has `default` at `path`, unless something is in its way."""
    key, *rest = path
    if not rest:
        return {**values, key: values.get(key, default)}
    inner = values.get(key, {})
    return {**values, key: with_default(inner, rest, default) if type(inner) is dict else inner}
