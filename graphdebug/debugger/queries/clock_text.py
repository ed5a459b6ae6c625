"""Finds dates and times in text, and tells whether one is a reading of a run's own clock."""

import datetime
import math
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
    rf"{_MONTH}\.?,? {_YEAR}",
    rf"{_MONTH}\.?  ?{_DAY}(?!\d)(?:,? {_YEAR})?",
    rf"{_YEAR}-[01]\d",
)
_DATE = rf"(?:{_WEEKDAY},? (?:the )?)?(?:{'|'.join(_DATES)})|{_WEEKDAY}|{_MONTH}|{_YEAR}"
_ZONE = r"(?:Z| ?(?:UTC|[A-Z]{1,3}T)(?![A-Za-z]))?(?: ?[+-]\d\d(?::?\d\d)?(?![\d:]))?"
_TIME = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?{_ZONE}"
_COMPACT_TIME = r"[0-2]\d[-.]?[0-5]\d(?:[-.]?[0-5]\d)?Z?"
_EPOCH = r"[12]\d{9}(?:\.\d+|\d{3}|\d{6}|\d{9})?"

CLOCK_TEXT = rf"{_EPOCH}|{_TIME}|(?:{_DATE})(?:[T ]{_TIME}|[T_-]?{_COMPACT_TIME})?"
"""A regular expression for the usual spellings of a date, a time, or both."""

_PARTS = rf"(?P<epoch>{_EPOCH})|(?P<date>{_DATE})?(?:[T _-]?(?P<time>{_TIME}|{_COMPACT_TIME}))?"
_HOUR, _DAY_SECONDS, _QUARTER = 3_600, 86_400, 900
_WESTMOST, _EASTMOST = -12 * _HOUR, 14 * _HOUR
_SLACK = 120
"""A graph may read the clock while it is imported, before its run's first checkpoint."""
_MAX_DAYS = 5_000


class Period(NamedTuple):
    """When a run was running, in seconds since the epoch."""

    start: float
    end: float


def is_clock_reading(text: str, period: Period | None) -> bool:
    """Returns True if a clock showed `text` during `period`, in some time zone.

    Without a period, any date or time will do.
    """
    parts = re.fullmatch(_PARTS, text)
    if not (parts and text) or period is None:
        return bool(parts and text)
    start, end = period.start - _SLACK, period.end + 1
    if parts["epoch"]:
        return start <= int(text[:10]) <= end
    date, time = parts["date"], parts["time"]
    if time and not _is_time_in(time, start, end):
        return False
    first, last = (int(at // _DAY_SECONDS) for at in (start + _WESTMOST, end + _EASTMOST))
    return not date or any(
        _is_day(date, datetime.date(1970, 1, 1) + datetime.timedelta(day))
        for day in range(max(first, last - _MAX_DAYS), last + 1)
    )


def _is_time_in(text: str, start: float, end: float) -> bool:
    """Returns True if the time fits the period, modulo the 15 minutes by which zones differ."""
    found = re.match(r"\d\d?:(\d\d)|\d\d[-.]?(\d\d)", text)
    assert found, "it matched one of the two forms of a time"
    minute_start = int(found[1] or found[2]) * 60 % _QUARTER
    latest = minute_start + math.floor((end - minute_start) / _QUARTER) * _QUARTER
    return latest + 60 >= start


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
