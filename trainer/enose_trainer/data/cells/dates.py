"""Dates and times of day, as loggers and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import nan

import numpy as np
from dateutil.parser import parse

from enose_trainer.common.arrays import Floats

DAY_S = 86400.0
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.Z+-]+")
_DATE = re.compile(
    r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,2}|[A-Za-z]{3} +\d\d?,? .*\d{4}|\d{4}年"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([-/._])(\d\d?)\2(?:\d\d){1,2}(?![\d:])")
_TIME = re.compile(r"(\d+):(\d\d?)(?::(\d\d?))?([.,:]\d+)?(?: ?([AP])\.?M\.?)?", re.IGNORECASE)
_TIME_WITHOUT_COLONS = re.compile(r"(?<=\d{4}-\d\d-\d\d)[ _T](\d\d)[-_.](\d\d)[-_.](\d\d)")
_ZONE = re.compile(r"([+-])(\d\d):?(\d\d)\b")


def is_date_or_time(cell: str) -> bool:
    return len(cell) < 80 and bool(_DATE.search(cell) or re.search(r"\d:\d\d?(?!\d)", cell))


def has_date(cell: str) -> bool:
    return _seconds(cell, day_first=True, hours_first=True)[0] > 1000 * DAY_S


def proved_day_first(cells: Iterable[str]) -> bool | None:
    """Whether dates such as 05/03/2024 start with the day, or None if the cells do not prove it.

    A number above 12 proves it. Dates with points, and dates that start with the year, are
    written in only one order.
    """
    is_open = False
    for match in filter(None, map(_DAY_AND_MONTH.search, cells)):
        if int(match[3]) > 12:
            return False
        if int(match[1]) > 12 or match[2] == ".":
            return True
        is_open = True
    return None if is_open else False


def to_seconds(cells: Sequence[str], day_first: bool, hours_first: bool = True) -> Floats:
    """Unix times, or seconds since midnight for cells without a date. Other cells give NaN.

    All times are given in the time zone of the first cell, so that a day starts at its midnight.
    `12:30` is half past twelve, or twelve and a half minutes if `hours_first` is false.
    """
    known = {cell: _seconds(cell, day_first, hours_first) for cell in set(cells)}
    local, zone = np.array([known[cell] for cell in cells]).T
    seconds: Floats = local - zone + zone[0]
    return seconds


def _seconds(cell: str, day_first: bool, hours_first: bool) -> tuple[float, float]:
    """The local time of one cell, and its zone's distance from UTC."""
    if _ISO.fullmatch(cell):  # This is the most common form, and Python reads it quickly.
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            from_utc = moment.utcoffset() or timedelta()
            return moment.replace(tzinfo=UTC).timestamp(), from_utc.total_seconds()
    cell = _TIME_WITHOUT_COLONS.sub(r" \1:\2:\3", cell)
    time = _TIME.search(cell)
    if not time:
        return _midnight(cell, day_first), 0
    first, second, third, fraction, half = time.groups("")
    fields = [first, second, third or "0"] if third or half or hours_first else ["0", first, second]
    hours, minutes, seconds = map(float, fields)
    if half:
        hours = hours % 12 + 12 * (half.upper() == "P")
    since_midnight = 3600 * hours + 60 * minutes + seconds + float(f"0.{fraction[1:]}")
    rest = cell[time.end() :]
    zone = _ZONE.search(rest)
    offset = int(f"{zone[1]}60") * (60 * int(zone[2]) + int(zone[3])) if zone else 0
    after = re.sub(r"\(.*\)|\b[A-Z]{1,4}\b(?![ -]\d)|\]", "", _ZONE.sub("", rest))  # names of zones
    date = f"{cell[: time.start()].lstrip('[').rstrip('T_-, ')} {after}".strip()
    return since_midnight + (_midnight(date, day_first) if date else 0), offset


@lru_cache(maxsize=4096)
def _midnight(date: str, day_first: bool) -> float:
    if not _DATE.search(date):
        return nan
    try:
        text = re.sub("[年月]", "-", date).replace("日", "")
        day = parse(text, dayfirst=day_first and not date[:4].isdigit(), tzinfos=lambda *_: 0)
        return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
    except (ValueError, ArithmeticError):
        return nan
