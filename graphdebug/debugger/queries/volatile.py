"""What differs between two runs of the same code: the clock, measured times and generated ids.

A piece of text only counts as one of those if nothing supplied it. A date or an id that stands in
the source, an input or a tool's result is part of what the graph was asked, and must stay equal.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from graphdebug.core.events import (
    DecisionEvent,
    EditEvent,
    Event,
    InputEvent,
    ModelEvent,
    ToolEvent,
)
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json, same, to_bytes
from graphdebug.debugger.queries.clock_text import CLOCK_TEXT, Period, is_clock_reading
from graphdebug.debugger.queries.differences import Difference

_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_HEX = r"(?:0x)?(?:[0-9a-f]{6,64}|[0-9A-F]{6,64})"
_TOKEN = r"(?=[\w-]{0,64}[a-z][A-Z])[\w-]{21,64}(?![\w-])|[A-Za-z0-9]{16,64}"
_UNIT = r" ?(?:[mµun]s|s|secs?|(?:milli)?seconds?)\b"
# Not compiled here, as that is slow and most commands never use it.
_PIECE = (
    rf"(?a)(?<![A-Za-z0-9])((?:{_UUID}|{CLOCK_TEXT}|{_HEX}|{_TOKEN})(?![A-Za-z0-9]|\.\d)|{_NUMBER})"
)
_MEASURING = "took|elapsed|latency|(?:finished|completed|done|ran) in"
_AFTER_MEASURING = re.compile(rf"(?i)(?:{_MEASURING})[\w ]{{0,8}}\W{{0,4}}$")
_AFTER_TIMING_KEY = re.compile(r"(?i)(?:duration|time_taken|runtime|(?:\b|_)ms|seconds)\W{0,4}$")
_MAX_FILE = 8 * 2**20


class Supplied:
    """The text that a run was given: its source, settings, inputs, answers, and calls' replies."""

    def __init__(self) -> None:
        self._values: list[Json] = []
        self._unread: list[str] = []
        self._files: set[str] = set()
        self._texts: list[str] = []
        self._searched: dict[str, int] = {}
        """For each piece that is not supplied, how many texts have been searched for it."""
        self.matched_ids: set[tuple[str, str]] = set()
        """Pairs of an old id and a new one. A recorded reply may still quote the old one."""

    def add(self, value: Json) -> None:
        self._values.append(value)

    def add_event(self, event: Event) -> None:
        match event:
            case InputEvent(input=value) | DecisionEvent(answer=value) | EditEvent(value=value):
                self.add(value)
            case ToolEvent(result=value) | ModelEvent(reply=value) if value is not MISSING:
                self.add(value)

    def add_files(self, paths: Iterable[str]) -> None:
        new = set(paths) - self._files
        self._files |= new
        self._unread += new

    def __contains__(self, piece: str) -> bool:
        self._read()
        texts = self._texts[self._searched.get(piece, 0) :]
        whole = rf"(?<![A-Za-z0-9])(?<!\d\.){re.escape(piece)}(?!\d|\.\d)"
        if any(piece in text and re.search(whole, text) for text in texts):
            return True
        self._searched[piece] = len(self._texts)
        return False

    def _read(self) -> None:
        """Turns the new files and values into text. It is lazy, as most runs compare nothing."""
        for path in self._unread:
            with contextlib.suppress(OSError), Path(path).open("rb") as file:
                self._texts.append(file.read(_MAX_FILE).decode("utf-8", "replace"))
        self._texts += [_as_text(value) for value in self._values]
        self._values, self._unread = [], []


@dataclass(frozen=True, slots=True)
class Tolerance:
    """Compares a value of an earlier run with one of the present run."""

    then: Period | None
    """None for a recording that does not say when it was made."""
    now: Period
    supplied: Supplied

    def matches(self, old: Json, new: Json) -> bool:
        return next(self.differences(old, new), None) is None

    def differences(self, old: Json, new: Json) -> Iterator[Difference]:
        """Yields the innermost values that differ by more than what is volatile."""
        return self._differences(old, new, (), old)

    def _differences(
        self, old: Json, new: Json, path: tuple[str | int, ...], whole: Json
    ) -> Iterator[Difference]:
        if isinstance(old, dict) and isinstance(new, dict):
            pairs = [(key, old.get(key, MISSING), new.get(key, MISSING)) for key in old | new]
            if old.keys() != new.keys() and self._texts_match(_as_text([*old]), _as_text([*new])):
                pairs = list(zip(new, old.values(), new.values(), strict=True))
            for key, one, other in pairs:
                yield from self._differences(one, other, (*path, key), whole)
        elif isinstance(old, list) and isinstance(new, list):
            for index in range(max(len(old), len(new))):
                one, other = (side[index] if index < len(side) else MISSING for side in (old, new))
                if not same(one, other):
                    yield from self._differences(one, other, (*path, index), whole)
        elif not same(old, new):
            texts = [scalar_text(value, path) for value in (old, new)]
            if type(old) is not type(new) or not self._texts_match(texts[0], texts[1], whole):
                are_texts = type(old) is type(new) is str
                yield Difference(path, self._updated(old, new, whole) if are_texts else old, new)

    def _updated(self, old: str, new: str, whole: Json) -> str:
        """Returns `old` with the times and ids of `new`, so that a diff shows only what counts."""
        olds, news = split_pieces(old), split_pieces(new)
        shared = min(len(olds), len(news))
        # Pieces are paired from the start and from the end, as the change may add or drop some.
        for start, others in ((0, news[:shared]), (len(olds) - shared, news[-shared:])):
            ones = olds[start : start + shared]
            for index in range(1, shared, 2):
                if ones[index] != others[index] and self._pieces_match(ones, others, index, whole):
                    olds[start + index] = others[index]
        return "".join(olds)

    def _texts_match(self, old: str, new: str, whole: Json = None) -> bool:
        olds, news = split_pieces(old), split_pieces(new)
        return olds[::2] == news[::2] and all(
            self._pieces_match(olds, news, index, whole)
            for index in range(1, len(olds), 2)
            if olds[index] != news[index]
        )

    def _pieces_match(self, olds: list[str], news: list[str], index: int, whole: Json) -> bool:
        old, new = olds[index], news[index]
        if is_clock_reading(old, self.then) and is_clock_reading(new, self.now):
            # An input that named tomorrow must not keep tomorrow's own date from matching.
            return new not in self.supplied or (old not in self.supplied and new in _as_text(whole))
        if len(old) == len(new) and (_is_id(old) or _is_id(new)):
            if old not in self.supplied and new not in self.supplied:
                self.supplied.matched_ids.add((old, new))
            return (old, new) in self.supplied.matched_ids
        return is_measured(olds, index, self.supplied) and is_measured(news, index, self.supplied)


def split_pieces(text: str) -> list[str]:
    """Splits text so that each date, time, id or number is at an odd index."""
    return re.split(_PIECE, text)


def scalar_text(value: Json, path: tuple[str | int, ...]) -> str:
    """Returns a value as text. Only its key can tell that a number is a measured time."""
    if isinstance(value, str):
        return value
    return f"{next((key for key in reversed(path) if isinstance(key, str)), '')}: {value!r}"


def is_measured(pieces: list[str], index: int, supplied: Supplied) -> bool:
    """Returns True if the words around a number say that it is a time which the run measured."""
    before, number, after = pieces[index - 1][-40:], pieces[index], pieces[index + 1]
    if not re.fullmatch(_NUMBER, number):
        return False
    unit = re.match(_UNIT, after)
    is_whole = number.isdecimal()
    if _AFTER_MEASURING.search(before) and (unit or not re.match(r" ?[^\W\d]", after)):
        # Nearly every source file has small whole numbers, so one alone proves nothing.
        return (number + (unit[0] if unit and is_whole else "")) not in supplied
    looks_measured = (unit or _AFTER_TIMING_KEY.search(before)) and not is_whole
    return bool(looks_measured or (unit and unit[0].strip() == "ms")) and number not in supplied


def _is_id(piece: str) -> bool:
    if re.fullmatch(_UUID, piece):
        return True
    if re.fullmatch(_HEX, piece):
        return not (piece.isdecimal() or piece.isalpha())
    switches = len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]", piece))
    return bool(re.fullmatch(_TOKEN, piece)) and switches * 8 >= len(piece)


def _as_text(value: Json) -> str:
    return to_bytes(value).decode("utf-8", "replace").replace("\\n", "\n").replace("\\t", "\t")
