"""Finds known credentials in text: as they are, URL-encoded, quoted, in base64, or cut."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from graphdebug.core.secrets import is_distinctive

_MAX_SEARCHES = 400
_HEAD = 8


class Found(NamedTuple):
    start: int
    end: int
    value: str
    """The credential, which the text may spell in another way."""
    is_certain: bool = False
    """True if the text around it shows it to be one."""


class _Search:
    """Looks for some text, however its punctuation is escaped."""

    def __init__(self, value: str, text: str, before: str = "", after: str = "") -> None:
        self._value, self._text, self._before, self._after = value, text, before, after
        self.hint = max(re.findall("[A-Za-z0-9]+", text), key=len, default="")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        spelled = "".join(map(_spellings, self._text))
        return re.compile(f"{self._before}(?:{re.escape(self._text)}|{spelled}){self._after}")

    def find(self, text: str) -> Iterator[Found]:
        for found in self.pattern.finditer(text) if self.hint in text else ():
            yield Found(*found.span(), self._value)


class _Cuts:
    """Looks for the start of a value before an ellipsis, as the worker cuts what is long."""

    def __init__(self) -> None:
        self.values: list[str] = []

    def find(self, text: str) -> Iterator[Found]:
        for value in (each for each in self.values if each[:_HEAD] in text) if "…" in text else ():
            for found in re.finditer(f"{re.escape(value[:_HEAD])}[^…]{{,{len(value)}}}(?=…)", text):
                start = found.start() + found[0].rindex(value[:_HEAD])
                if value.startswith(rest := text[start : found.end()]) and is_distinctive(rest):
                    yield Found(start, found.end(), value)


class _Index:
    """Looks for any number of values in one pass, but only as they are."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)
        """The lengths of the values that start with the same characters."""

    def add(self, value: str) -> None:
        self._values.add(value)
        self._lengths[value[:_HEAD]].add(len(value))
        self._lengths[json.dumps(value, ensure_ascii=False)[1:][:_HEAD]].add(len(value))

    def may_be_in(self, line: str) -> bool:
        return bool(self._values) and any(True for _ in self._starts(line))

    def find(self, text: str) -> Iterator[Found]:
        for start in self._starts(text):
            for length in self._lengths[text[start : start + _HEAD]]:
                if (value := text[start : start + length]) in self._values:
                    yield Found(start, start + len(value), value)

    def _starts(self, text: str) -> Iterator[int]:
        heads = self._lengths
        return (at for at in range(len(text) - _HEAD + 1) if text[at : at + _HEAD] in heads)


class KnownValues:
    """The known credentials. The first few hundred get a search each, and the rest an index."""

    def __init__(self) -> None:
        self._searches: list[_Search] = []
        self._cuts, self._index = _Cuts(), _Index()

    def add(self, value: str, *, is_variable: bool) -> None:
        if len(self._searches) >= _MAX_SEARCHES and not is_variable:
            self._index.add(value)
        elif is_distinctive(value):
            self._searches += [_Search(value, value), *_in_base64(value)]
            self._cuts.values.append(value)
        else:
            self._searches.append(_Search(value, value, after=r"(?!\w)"))

    def finders_for(self, line: str) -> list[_Search | _Cuts | _Index]:
        """Returns the searches that may find something in the strings of this JSON."""
        hinted = [each for each in self._searches if each.hint in line]
        found: list[_Search | _Cuts | _Index] = [
            each for each in hinted if each.pattern.search(line)
        ]
        if any(self._cuts.find(line)):
            found.append(self._cuts)
        return [*found, self._index] if self._index.may_be_in(line) else found


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    data = character.encode("utf-8", "surrogatepass")
    forms = {character, quote(data, safe=""), quote_plus(data), quote(quote(data, safe=""))}
    forms |= {each.lower() for each in forms if each.startswith("%")}
    for _ in range(2):  # The text may hold JSON, and is itself searched as JSON.
        forms |= {
            json.dumps(each, ensure_ascii=flag)[1:-1] for each in forms for flag in (False, True)
        }
    return f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def _in_base64(value: str) -> Iterator[_Search]:
    """Yields the three base64 spellings of a value, which depend on its offset in the data."""
    data, shared = value.encode("utf-8", "surrogatepass"), "[A-Za-z0-9+/]?"
    for offset in range(3):
        size = offset + len(data)
        own = base64.b64encode(bytes(offset) + data).decode()[(0, 2, 3)[offset] : size * 4 // 3]
        # The character at each end may be part of a neighbour too.
        yield _Search(value, own, shared if offset else "", f"{shared}=*" if size % 3 else "")
