"""Names the long values that tests share, so that a file states each of them once."""

from collections import Counter
from collections.abc import Iterable

from graphdebug.core.values import Json
from graphdebug.debugger.export.literals import Code, collection

_MAX_REPEATED = 50


class Constants:
    def __init__(self, uses: Iterable[tuple[str, Json]]) -> None:
        """Each use of a value comes with the name to give it. Later values get a number too."""
        self.lines: list[str] = []
        self._names: dict[str, Code] = {}
        long = [
            (name, text, value)
            for name, value in uses
            if isinstance(value, dict | list) and len(text := repr(value)) > _MAX_REPEATED
        ]
        counts, numbers = Counter(text for _, text, _ in long), Counter[str]()
        for name, text, value in long:
            if counts[text] > 1 and text not in self._names:
                numbers[name] += 1
                self._names[text] = Code(f"{name}_{numbers[name]}" if numbers[name] > 1 else name)
                self.lines += ["", *collection(0, f"{self._names[text]} = ", value, "")]

    def stating(self, value: Json) -> Json:
        """The value's name if it has one, else the value."""
        return self._names.get(repr(value), value)
