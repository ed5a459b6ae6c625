"""Finds dates and times in text, and tells whether one is a reading of a run's own clock."""

import datetime
import re
from collections import Counter
from typing import NamedTuple

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTH = (
    "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    "|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = "(?:(?:Mon|Fri|Sun)(?:day)?|Tue(?:sday)?|Wed(?:nesday)?|Thu(?:rsday)?|Sat(?:urday)?)"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"20\d\d"
_DATES = (
    rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?",
    rf"\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)",
    rf"{_YEAR} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]",
    rf"{_YEAR}[01]\d[0-3]\d",
    rf"{_DAY}(?: of |\.? |-){_MONTH}(?:(?:\.?,? |-){_YEAR})?",
    rf"{_MONTH}\.?  ?{_DAY}(?!\d)(?:,? {_YEAR})?",
)
_DATE = rf"(?:{_WEEKDAY},? (?:the )?)?(?:{'|'.join(_DATES)})"
_ZONE = r"(?:Z| ?(?:UTC|[A-Z]{1,3}T)(?![A-Za-z]))?(?: ?[+-]\d\d(?::?\d\d)?(?![\d:]))?"
_TIME = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?{_ZONE}"
_COMPACT_TIME = r"[0-2]\d[-.]?[0-5]\d(?:[-.]?[0-5]\d)?Z?"
_EPOCH = r"[12]\d{9}(?:\.\d+|\d{3}|\d{6}|\d{9})?"

CLOCK_TEXT = rf"{_EPOCH}|{_TIME}|(?:{_DATE})(?:[T ]{_TIME}(?: {_YEAR})?|[T_-]?{_COMPACT_TIME})?"
"""A regular expression for the usual spellings of a whole date, a time, or both."""

_PARTS = (
    rf"(?P<epoch>{_EPOCH})"
    rf"|(?P<date>{_DATE})?(?:[T _-]?(?P<time>{_TIME}|{_COMPACT_TIME})(?: {_YEAR})?)?"
)
_HOUR, _DAY_SECONDS = 3_600, 86_400
_ZONES = range(-12 * _HOUR, 14 * _HOUR + 1, _HOUR // 4)
_SLACK = 120
"""A graph may read the clock while it is imported, before its run's first checkpoint."""
_MAX_DAYS = 5_000


class Period(NamedTuple):
    """When a run was running, in seconds since the epoch."""

    start: float
    end: float


def zones_showing(text: str, period: Period | None) -> set[int]:
    """Returns the time zones, as offsets in seconds, whose clock showed `text` during `period`.

    Without a period, any date or time will do.
    """
    parts = re.fullmatch(CLOCK_TEXT, text) and re.fullmatch(_PARTS, text)
    if not parts or period is None:
        return set(_ZONES if parts else ())
    start, end = period.start - _SLACK, period.end + 1
    if parts["epoch"]:
        return set(_ZONES if start <= int(text[:10]) <= end else ())
    first, last = (int(at // _DAY_SECONDS) for at in (start + _ZONES[0], end + _ZONES[-1]))
    date = parts["date"]
    minute = _minute_in(parts["time"]) if parts["time"] else None
    begins, lasts = (0, _DAY_SECONDS) if minute is None else (minute * 60, 60)
    shown_from = [
        day * _DAY_SECONDS + begins
        for day in range(max(first, last - _MAX_DAYS), last + 1)
        if not date or _is_day(date, datetime.date(1970, 1, 1) + datetime.timedelta(day))
    ]
    return {zone for zone in _ZONES if any(start - lasts <= at - zone <= end for at in shown_from)}


def _minute_in(time: str) -> int:
    """Returns the minute of the day."""
    found = re.match(r"(\d\d?):(\d\d)|(\d\d)[-.]?(\d\d)", time)
    assert found, "it matched one of the two forms of a time"
    hour, minute = (int(each) for each in found.groups() if each)
    if half := re.search(r"([AaPp])[Mm]", time):
        hour = hour % 12 + (12 if half[1] in "Pp" else 0)
    return hour * 60 + minute


def _is_day(text: str, day: datetime.date) -> bool:
    names = set(re.findall("[A-Z][a-z][a-z]", text))
    if not names <= {_MONTHS[day.month - 1], _WEEKDAYS[day.weekday()]}:
        return False
    if compact := re.search(r"\d{8}", text):
        return compact[0] == f"{day:%Y%m%d}"
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    fields = [day.day] if names.intersection(_MONTHS) else [day.month, day.day]
    fields.append(day.year if day.year in numbers else day.year % 100)
    return not Counter(numbers) - Counter(fields)
