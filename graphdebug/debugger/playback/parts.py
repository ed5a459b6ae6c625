"""Expectations about a part of a value: some of a text, or what a turn added."""

from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief
from graphdebug.core.values import Json, same
from graphdebug.debugger.playback.patterns import Wildcard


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
