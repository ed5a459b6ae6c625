"""The stored form of a value, in which `<secret NAME>` is a reference to a credential.

Text of the graph's own can't pass for a reference: wherever it has `<secret ` it is stored with a
backslash before the space, and one that has backslashes there gets one more.
"""

import re
from collections.abc import Callable

from graphdebug.core.values import Json, to_bytes

REFERENCE = re.compile(r"<secret (\w+)>")
_REFERENCE_OR_ESCAPE = re.compile(rf"{REFERENCE.pattern}|<secret\\(\\*) ")


def reference_to(name: str) -> str:
    return f"<secret {name}>"


def escape(value: Json) -> Json:
    """Returns the stored form of a value that holds no reference."""
    return _map_marked(value, lambda text: re.sub(r"(<secret\\*) ", r"\1\\ ", text))


def resolve(stored: Json, value_of: Callable[[str], str] = reference_to) -> Json:
    """Undoes `escape`, and replaces each reference by `value_of(name)`. The default keeps them."""

    def replace(match: re.Match[str]) -> str:
        return value_of(match[1]) if match[1] else f"<secret{match[2]} "

    return _map_marked(stored, lambda text: _REFERENCE_OR_ESCAPE.sub(replace, text))


def referenced_names(value: Json) -> set[str]:
    return set(REFERENCE.findall(to_bytes(value).decode("utf-8", "replace")))


def names_held_in(stored: Json, names: set[str]) -> set[str]:
    """Returns those of `names` that `stored` refers to. `NAME__url` counts as a form of NAME."""
    held = {name.partition("__")[0].lower() for name in referenced_names(stored)}
    return {name for name in names if name.partition("__")[0].lower() in held}


def map_text(value: Json, change: Callable[[str, str], str], key: str = "") -> Json:
    """Applies `change(text, key)` to each string in `value`, keys included.

    `key` is that of the object member which holds the string, or "" for a key itself.
    """
    if isinstance(value, str):
        return change(value, key)
    if isinstance(value, dict):
        return {change(name, ""): map_text(item, change, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change, key) for item in value]
    return value


def _map_marked(value: Json, change: Callable[[str], str]) -> Json:
    if b"<secret" not in to_bytes(value):
        return value
    return map_text(value, lambda text, _: change(text) if "<secret" in text else text)
