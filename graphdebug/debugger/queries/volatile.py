"""What differs between two runs of the same code, where chance is not replayed: ids and the clock.

An id counts only if it is known to be generated, and a date or a time only if the run's clock
showed it. One that stands in the source, an input or a reply is data, and must stay equal.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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
from graphdebug.debugger.queries.clock_text import CLOCK_TEXT, Period, zones_showing
from graphdebug.debugger.queries.differences import Difference, Parts, differences, parts_by_key
from graphdebug.store.model import StoredCall

_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_HEX = r"(?:0x)?(?:[0-9a-f]{6,64}|[0-9A-F]{6,64})"
_TOKEN = r"(?=[\w-]{0,64}[a-z][A-Z])[\w-]{21,64}(?![\w-])|[A-Za-z0-9]{16,64}"
_MEASURED = r"\d+\.\d+ms"  # As a framework may write into its prompts.
_TEMPORARY = r"tmp[a-z0-9_]{8}"  # As `tempfile` names a file.
_LONG_ID = rf"{_UUID}|[0-9a-f]{{24,64}}"
_ADDRESS = r"0x[0-9a-f]{8,16}"  # As in an object's default repr.
# Not compiled here, as that is slow and most commands never use it.
_PIECE = (
    rf"(?a)(?<![A-Za-z0-9])((?:{_MEASURED}|{_TEMPORARY}|{_UUID}|{CLOCK_TEXT}|{_HEX}|{_TOKEN})"
    rf"(?![A-Za-z0-9]|\.\d)|{_NUMBER})"
)
_MAX_FILE = 8 * 2**20
_ID_START = 6
_MIN_DIGITS = 4
"""A shorter number is too likely to equal a random one by chance."""


class Texts:
    """Values and files, in which to look for a whole date, time, id or number."""

    def __init__(self) -> None:
        self._values: list[Json] = []
        self._unread: list[str] = []
        self._files: set[str] = set()
        self._texts: list[str] = []
        self._searched: dict[str, int] = {}
        """For each piece that is not there, how many texts have been searched for it."""

    def add(self, value: Json) -> None:
        self._values.append(value)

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
        """Turns the new files and values into text. That waits, as most runs compare nothing."""
        for path in self._unread:
            with contextlib.suppress(OSError), Path(path).open("rb") as file:
                self._texts.append(file.read(_MAX_FILE).decode("utf-8", "replace"))
        self._texts += [_as_text(value) for value in self._values]
        self._values, self._unread = [], []


class Supplied:
    """The text that a run was given: its source, settings, inputs, answers, and calls' replies."""

    def __init__(self) -> None:
        self.mask: Callable[[Json], Json] = lambda value: value
        """Masks the credentials that are known now, which an older value may still spell out."""
        self.given, self._results = Texts(), Texts()
        self.matched_ids: set[tuple[str, str]] = set()
        """Pairs of an old id and a new one. A recorded reply may still quote the old one."""
        self._generated: dict[str, set[str]] = defaultdict(set)
        """The ids and random numbers that were generated, by their first characters."""

    def add_generated(self, text: str) -> None:
        for form in (text.lower(), text.lower().replace("-", "")):
            self._generated[form[:_ID_START]].add(form)

    def add_draw(self, call: StoredCall) -> None:
        if call.response and call.name.startswith(("uuid.", "random.", "secrets.")):
            self.add_generated(str(call.response["value"]))

    def is_generated(self, piece: str) -> bool:
        """Returns True for a generated value, or the start of one, as in `uuid4().hex[:8]`."""
        known = self._generated.get(piece[:_ID_START].lower(), ())
        return len(piece) >= _MIN_DIGITS and any(each.startswith(piece.lower()) for each in known)

    def add(self, value: Json) -> None:
        self.given.add(value)

    def add_event(self, event: Event) -> None:
        match event:
            case InputEvent(input=value) | DecisionEvent(answer=value) | EditEvent(value=value):
                self.given.add(value)
            case ToolEvent(result=value) | ModelEvent(reply=value) if value is not MISSING:
                self._results.add(value)

    def add_files(self, paths: Iterable[str]) -> None:
        self.given.add_files(paths)

    def __contains__(self, piece: str) -> bool:
        return piece in self.given or piece in self._results


@dataclass(frozen=True, slots=True)
class Tolerance:
    """Compares an earlier run's value with the present run's, allowing for ids and the clock."""

    then: Period | None
    """None for a recording that does not say when it was made."""
    now: Period
    supplied: Supplied
    is_for_io: bool = False
    """True for I/O, where two times must be in one zone, so that `now + 1 hour` is not `now`."""
    knows_all_inputs: bool = False
    """True for a whole script whose reads are replayed. An id that no input has is then made up."""

    def matches(self, old: Json, new: Json) -> bool:
        return next(self.differences(old, new), None) is None

    def differences(self, old: Json, new: Json) -> Iterator[Difference]:
        """Yields the innermost values that differ by more than what is volatile."""
        for found in differences(old, new, self._pair_up):
            one, other = found.left, found.right
            if type(one) is not type(other):
                yield found
                continue
            if "<secret " in str(other):
                one = self.supplied.mask(one)
            if not self._texts_match(str(one), str(other), old):
                shown = self._updated(one, other, old) if type(one) is str else one
                yield Difference(found.path, shown, other)

    def _pair_up(self, old: Json, new: Json) -> Parts | None:
        """Pairs members by their order where the keys themselves are ids or times."""
        parts = parts_by_key(old, new)
        if parts is None:
            return None
        if isinstance(old, list):
            return (part for part in parts if not same(part[1], part[2]))
        if old.keys() != new.keys() and self._texts_match(_as_text([*old]), _as_text([*new])):
            return zip(new, old.values(), new.values(), strict=True)
        return parts

    def _updated(self, old: str, new: str, whole: Json) -> str:
        """Returns `old` with the times and ids of `new`, so that a diff shows only what counts."""
        olds, news = split_pieces(old), split_pieces(new)
        shared = min(len(olds), len(news))
        # Pieces are paired from the start and from the end, as the change may add or drop some.
        for start, others in ((0, news[:shared]), (len(olds) - shared, news[-shared:])):
            ones = olds[start : start + shared]
            for index in range(1, shared, 2):
                if ones[index] != others[index] and self._pieces_match(
                    ones[index], others[index], whole
                ):
                    olds[start + index] = others[index]
        return "".join(olds)

    def _texts_match(self, old: str, new: str, whole: Json = None) -> bool:
        olds, news = split_pieces(old), split_pieces(new)
        return olds[::2] == news[::2] and all(
            self._pieces_match(olds[index], news[index], whole)
            for index in range(1, len(olds), 2)
            if olds[index] != news[index]
        )

    def _pieces_match(self, old: str, new: str, whole: Json) -> bool:
        """Returns True if two dates, ids or numbers differ only by chance. `whole` holds `old`."""
        supplied = self.supplied
        then = zones_showing(old, self.then)
        needs_one_zone = self.is_for_io or is_number(old)
        if then and (now := zones_showing(new, self.now)) and (then & now or not needs_one_zone):
            # An input that named tomorrow must not keep tomorrow's own date from matching.
            return new not in supplied or (old not in supplied and new in _as_text(whole))
        if is_measured(old) and is_measured(new):
            return not (self.is_for_io or old in supplied or new in supplied)
        if re.fullmatch(_ADDRESS, old) and re.fullmatch(_ADDRESS, new):
            return f" at {old}>" in _as_text(whole)
        is_opaque = all(re.fullmatch(f"{_TEMPORARY}|{_LONG_ID}", each) for each in (old, new))
        if is_opaque and self.knows_all_inputs and not self.is_for_io:
            return not (old in supplied or new in supplied)
        generated = [each for each in (old, new) if supplied.is_generated(each)]
        are_alike = len(old) == len(new) or (is_number(old) and is_number(new))
        is_data = any(each not in generated and each in supplied for each in (old, new))
        if generated and are_alike and not is_data:
            supplied.matched_ids.add((old, new))
        return (old, new) in supplied.matched_ids


def split_pieces(text: str) -> list[str]:
    """Splits text so that each date, time, id or number is at an odd index."""
    return re.split(_PIECE, text)


def is_number(piece: str) -> bool:
    return bool(re.fullmatch(_NUMBER, piece))


def is_measured(piece: str) -> bool:
    return bool(re.fullmatch(_MEASURED, piece))


def _as_text(value: Json) -> str:
    return to_bytes(value).decode("utf-8", "replace").replace("\\n", "\n").replace("\\t", "\t")
