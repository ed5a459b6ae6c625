"""Writes values as Python literals, laid out as a formatter would. Their text is escaped."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from graphdebug.core.values import Json
from graphdebug.debugger.playback.patterns import Like, Wildcard

WIDTH = 88
INDENT = "    "

Item = tuple[str, Json]
"""A prefix and a value. The prefix is `"key": `, `name=` or nothing."""


class Code(str):
    """A Python expression, which is written without quotes."""


def call_lines(depth: int, opening: str, items: Sequence[Item], closing: str = ")") -> list[str]:
    """Lays out a call: on one line if it fits and has no comment, or else an item to a line."""
    margin = INDENT * depth
    if not any(_has_comment(value) for _, value in items):
        line = f"{margin}{opening}{', '.join(lead + _flat(v) for lead, v in items)}{closing}"
        if cell_len(line) <= WIDTH or not items:
            return [line]
    inner = (line for lead, value in items for line in _item(depth + 1, lead, value))
    return [margin + opening, *inner, margin + closing]


def collection_lines(
    depth: int, lead: str, value: dict[str, Json] | list[Json], end: str
) -> list[str]:
    if isinstance(value, list):
        return call_lines(depth, f"{lead}[", [("", item) for item in value], f"]{end}")
    return call_lines(
        depth, f"{lead}{{", [(f"{quoted(k)}: ", v) for k, v in value.items()], f"}}{end}"
    )


def _item(depth: int, lead: str, value: Json) -> list[str]:
    if isinstance(value, dict | list):
        return collection_lines(depth, lead, value, ",")
    if isinstance(value, Like):
        return call_lines(depth, f"{lead}Like(", [("", part) for part in value.parts], "),")
    margin = INDENT * depth
    line = f"{margin}{lead}{_flat(value)},"
    if _has_comment(value):
        return [f"{line}  # {value.why}"]
    if cell_len(line) <= WIDTH or type(value) is not str:
        return [line]
    pieces = _pieces(value, max(WIDTH - len(margin + INDENT), 20))
    return [f"{margin}{lead}(", *(margin + INDENT + quoted(p) for p in pieces), f"{margin}),"]


def _has_comment(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_comment, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Wildcard) and bool(value.why)


def _flat(value: Json) -> str:
    if isinstance(value, Like):
        return f"Like({', '.join(map(_flat, value.parts))})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{quoted(key)}: {_flat(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flat, value))}]"
    if isinstance(value, str):
        return value if isinstance(value, Code) else quoted(value)
    return repr(value).replace("e+", "e")


def quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    if text.isprintable():
        return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote
    return quote + "".join(_escaped(character, quote) for character in text) + quote


def _escaped(character: str, quote: str) -> str:
    return f"\\{quote}" if character == quote else repr(character)[1:-1]


def _pieces(text: str, width: int) -> Iterator[str]:
    """Splits `text` after each newline, and between words where a line is full."""
    piece = ""
    for word in re.findall(rf"\S{{1,{width // 4}}} ?\n*|\s", text):
        if piece and (piece.endswith("\n") or cell_len(quoted(piece + word)) > width):
            yield piece
            piece = ""
        piece += word
    yield piece
