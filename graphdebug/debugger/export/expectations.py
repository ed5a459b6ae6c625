"""Turns the values of two runs into the pattern that a test can expect of every run."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.text import plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.playback.patterns import ANY, Like, Wildcard
from graphdebug.debugger.playback.recordings import split_at_folder
from graphdebug.debugger.queries.clock_text import Period, zones_showing
from graphdebug.debugger.queries.differences import shared_length
from graphdebug.debugger.queries.volatile import Texts, is_measured, is_number, split_pieces

_MAX_TEXT = 2_000
_KEPT_TEXT = 200
_MAX_ITEMS = 60
_VARIES = Wildcard("differs between runs")
_IS_LOCAL = Wildcard("a date, a time or a path")

_Part = str | Wildcard


@dataclass(frozen=True, slots=True)
class PatternMaker:
    """Makes patterns. It masks the date and the folder too, which two fresh runs agree on."""

    periods: tuple[Period, ...]
    steady: Texts
    """What each run of the test is given: the source, the inputs and the recorded replies."""
    has_fresh_clock: bool
    seconds_read: set[str]
    """The seconds that `time.time` returned. An edit may change their order in a replay."""
    folder: str

    def in_common(self, one: Json, other: Json) -> Json:
        """Returns the pattern that both values match, with a wildcard for what may vary."""
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            if any(ANY in self._parts(key) for key in one):
                return _IS_LOCAL
            return {key: self.in_common(one[key], other[key]) for key in one}
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            return [self.in_common(a, b) for a, b in zip(one, other, strict=True)]
        if isinstance(one, str) and isinstance(other, str):
            return self._text_in_common(one, other)
        if not same(one, other):
            return _VARIES
        return _IS_LOCAL if ANY in self._parts(str(one)) else one

    def _text_in_common(self, one: str, other: str) -> Json:
        if one == other and len(one) > _MAX_TEXT:
            ends = self._parts(one[: 2 * _KEPT_TEXT])[:-8], self._parts(one[-2 * _KEPT_TEXT :])[8:]
            return _joined([*ends[0], ANY, *ends[1]], _left_out(one))
        ones = self._parts(one)
        if one == other:
            return _joined(ones, _IS_LOCAL)
        others = self._parts(other)
        pairs = list(zip(ones, others, strict=False))
        if len(ones) == len(others) and sum(a != b for a, b in pairs) * 4 <= len(pairs) + 1:
            parts = [a if a == b else ANY for a, b in pairs]
        else:
            start = shared_length(ones, others)
            end = shared_length(ones[start:][::-1], others[start:][::-1])
            parts = [*ones[:start], ANY, *ones[len(ones) - end :]]
        return _joined(parts, _VARIES) if len(one) <= _MAX_TEXT else _left_out(one)

    def _parts(self, text: str) -> list[_Part]:
        """Splits text into words and pieces, with ANY for the folder and the clock."""
        parts: list[_Part] = []
        for between_folders in split_at_folder(text, self.folder):
            pieces = split_pieces(between_folders)
            for index, piece in enumerate(pieces):
                if index % 2 == 0:
                    parts += re.findall(r"\w+|\W", piece)
                elif self._is_clock(piece, text):
                    parts.append(ANY)
                else:
                    parts.append(piece)
            parts.append(ANY)
        return parts[:-1]

    def _is_clock(self, piece: str, text: str) -> bool:
        """Returns True if a piece of `text` is a date or a time that may differ when a test runs.

        A test replays the clock readings of its steps. That leaves readings at import, which were
        seen, and those of a library, which are in this machine's zone or in UTC.
        """
        if is_measured(piece):
            return text not in self.steady
        zones = {zone for period in self.periods for zone in zones_showing(piece, period)}
        if zones and (self.has_fresh_clock or piece[:10] in self.seconds_read):
            return (piece if is_number(piece) else text) not in self.steady
        is_local = not zones.isdisjoint((0, time.localtime().tm_gmtoff))
        return is_local and not is_number(piece) and piece not in self.steady


def shortened(pattern: Json) -> Json:
    """Returns the pattern with a wildcard for each collection that is too long for a test."""
    if isinstance(pattern, list | dict) and len(pattern) > _MAX_ITEMS:
        return Wildcard(f"left out: {plural(len(pattern), 'item')}")
    if isinstance(pattern, dict):
        return {key: shortened(value) for key, value in pattern.items()}
    return [shortened(item) for item in pattern] if isinstance(pattern, list) else pattern


def wildcards_in(pattern: Json) -> Iterator[Wildcard | Like]:
    if isinstance(pattern, dict | list):
        for item in pattern.values() if isinstance(pattern, dict) else pattern:
            yield from wildcards_in(item)
    elif isinstance(pattern, Wildcard | Like):
        yield pattern


def _left_out(text: str) -> Wildcard:
    return Wildcard(f"left out: {plural(len(text), 'character')}")


def _joined(parts: list[_Part], otherwise: Wildcard) -> Json:
    """Returns the parts as text or as a Like, or `otherwise` if no word is left to pin."""
    joined: list[_Part] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif isinstance(part, str) or not joined:
            joined.append(part)
        elif joined[-2:-1] == [ANY] and not re.search(r"\w", str(joined[-1])):
            joined.pop()
        elif joined[-1] != ANY:
            joined.append(part)
    texts = [part for part in joined if isinstance(part, str)]
    if len(texts) == len(joined):
        return "".join(texts)
    return Like(*joined) if re.search(r"\w", "".join(texts)) else otherwise
