"""Words one difference between an expected value and the actual one."""

from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.playback.parts import Like
from graphdebug.debugger.playback.patterns import Wildcard
from graphdebug.debugger.queries.differences import WORD_MARKS, Difference, word_differences

_CONTEXT = 60


def describe_difference(difference: Difference) -> str:
    return f"{one_line(format_path(difference.path)) or 'value'}: {_change(difference)}"


def _change(difference: Difference) -> str:
    old, new = difference.left, difference.right
    if not (isinstance(old, str) and isinstance(new, str)) or len(old + new) < _CONTEXT:
        return f"expected {_shown(old)}, got {_shown(new)}"
    pieces = (
        _elided(text) if side == "both" else WORD_MARKS[side].format(text)
        for side, text in word_differences(old, new)
    )
    return one_line("".join(pieces), 1_000)


def _elided(text: str) -> str:
    return text if len(text) <= 2 * _CONTEXT else f"{text[:_CONTEXT]}…{text[-_CONTEXT:]}"


def _shown(value: Json) -> str:
    if value is MISSING:
        return "nothing"
    if isinstance(value, Like):
        return brief("".join(part if isinstance(part, str) else "…" for part in value.parts))
    return "any value" if isinstance(value, Wildcard) else brief(value)
