"""Dates as people write them. One order of day and month holds for a whole column."""

import re
import warnings
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from dateutil import parser

from gullible.corpus.item import Reply
from gullible.corpus.notes import Notes
from gullible.errors import GullibleError

_NUMERIC = re.compile(r"\s*(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b")
_MINUTES = re.compile(r":(?<![+-]\d\d:)([0-5]\d)(?::([0-5]\d))?")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")  # dateutil would reverse the sign
_FIRST_YEAR = 1900  # earlier dates are what crawlers write for none
_LAST = datetime.max.replace(tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def day_first(values: Iterable[Any], order: str | None) -> bool:
    """Whether a column's dates such as 01/02/2024 have the day first."""
    if order:
        return order == "day-first"
    found = {
        (int(match[1]), int(match[2])): match[0].strip()
        for value in values
        if isinstance(value, str) and (match := _NUMERIC.match(value))
    }
    days, months = any(a > 12 >= b for a, b in found), any(b > 12 >= a for a, b in found)
    unclear = [text for (a, b), text in found.items() if a != b and max(a, b) <= 12]
    if days != months or not unclear:
        return days
    raise GullibleError(
        f"Dates such as {unclear[0]} could have the day or the month first. "
        "Give --dates day-first or --dates month-first."
    )


@lru_cache(maxsize=2**17)
def _hour(text: str, day_first: bool) -> datetime | None:
    """Parsing is slow, and a million comments share a few thousand hours."""
    text = _ZONE_BEFORE_OFFSET.sub("", re.sub(r" \([^)]*\)$", "", text))
    text = re.sub(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3 ", text)
    try:
        with warnings.catch_warnings(action="error"):  # a zone such as CST names several offsets
            first = day_first and bool(_NUMERIC.match(text))
            moment = parser.parse(text, dayfirst=first, default=datetime.min)
            return moment.astimezone(UTC) if moment.tzinfo else moment
    except ValueError, ArithmeticError, Warning:
        return None


def _from_number(text: str, digits: str) -> datetime | None:
    if (size := len(digits)) in (12, 14) and digits[:2] in ("19", "20"):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}")
    if size >= 9:  # seconds since 1970, or thousandths, millionths or billionths of them
        return datetime.fromtimestamp(float(text) / 1000 ** ((size - 9) // 3), UTC)
    if size == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86400))
    return _hour(digits, False) if size in (4, 8) else None


def _parse(text: str, day_first: bool) -> datetime | None:
    if text.replace(".", "", 1).isdigit():
        return _from_number(text, text.partition(".")[0])
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if not (clock := _MINUTES.search(text)):
        return _hour(text, day_first)
    hour = _hour(f"{text[: clock.start()]}:00:00{text[clock.end() :]}", day_first)
    return hour and hour + timedelta(0, 60 * int(clock[1]) + int(clock[2] or 0))


def parse_time(value: Any, day_first: bool, where: str, notes: Notes) -> datetime | None:
    """In UTC, which is also assumed where it names no zone. What is no date is counted."""
    if isinstance(value, dict):  # MongoDB's {"$date": ...}
        value = next(iter(value.values()), None)
    if value is None or (text := str(value).strip(" \t\n\xa0\ufeff")) in ("", "nan", "NaT"):
        return None
    try:
        if (moment := _parse(text, day_first)) and moment.year >= _FIRST_YEAR:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, ArithmeticError, OSError:
        pass
    notes.tally("Times that are not a date with a clear zone, left out", f"{text[:60]!r}, {where}")
    return None


def parse_times(values: Sequence[Any], order: str | None) -> list[datetime | None]:
    """For values that a user typed, where one that is no date is an error."""
    first, notes = day_first(values, order), Notes()
    times = [parse_time(value, first, "as given", notes) for value in values]
    if notes.tallies:
        raise GullibleError(notes.sentences()[0])
    return times


def oldest_first(replies: Iterable[Reply]) -> list[Reply]:
    """By time, and then those with none, in the file's order. So one more never reorders the rest."""
    return sorted(replies, key=lambda reply: reply.time or _LAST)
