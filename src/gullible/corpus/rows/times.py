"""Dates as people write them. One order of day and month holds for a whole column."""

import re
import warnings
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from gullible.corpus.item import Reply
from gullible.errors import GullibleError

_NUMERIC = re.compile(r"\s*(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b")
_LAST = datetime.max.replace(tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def _day_first(values: Sequence[Any], order: str | None) -> bool:
    found = [
        match for value in values if isinstance(value, str) and (match := _NUMERIC.match(value))
    ]
    days, months = any(int(m[1]) > 12 for m in found), any(int(m[2]) > 12 for m in found)
    if order or days != months or all(int(m[1]) == int(m[2]) for m in found):
        return order == "day-first" if order else days
    raise GullibleError(
        f"Dates such as {found[0][0].strip()} could have the day or the month first. "
        "Give --dates day-first or --dates month-first."
    )


def _parse(value: Any, day_first: bool) -> datetime:
    text = str(value).strip()
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86400))
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}(\.0)?", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        with warnings.catch_warnings(action="error"):  # a zone such as CST names several offsets
            moment = parser.parse(
                text, dayfirst=day_first and bool(_NUMERIC.match(text)), default=datetime.min
            )
        if moment.year == datetime.min.year:
            raise
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_times(values: Sequence[Any], order: str | None) -> list[datetime | None]:
    """Each value in UTC, which is also assumed where a value names no zone."""
    day_first = _day_first(values, order)
    times: list[datetime | None] = []
    for value in values:
        try:
            blank = value is None or str(value).strip() in ("", "nan", "NaT")
            times.append(None if blank else _parse(value, day_first))
        except (ValueError, ArithmeticError, Warning) as error:
            raise GullibleError(
                f"{str(value)[:60]!r} is not a date with a clear zone. Correct it, or give --column time="
            ) from error
    return times


def oldest_first(replies: Iterable[Reply]) -> list[Reply]:
    """By time, and then those with none, in the file's order. So one more never reorders the rest."""
    return sorted(replies, key=lambda reply: reply.time or _LAST)
