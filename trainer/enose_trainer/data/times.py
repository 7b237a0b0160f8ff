"""From a time column to seconds."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from dateutil.parser import parse as parse_date

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_MAGNITUDE, MAX_RATE_HZ, MIN_RATE_HZ
from enose_trainer.data.card import Card
from enose_trainer.data.dataset import Sample
from enose_trainer.data.grid import Column, Grid, Notes
from enose_trainer.data.head import probes
from enose_trainer.data.names import time_unit_of
from enose_trainer.errors import EnoseError

DAY_S = 86400.0
SECONDS_PER = {
    "s": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
    "h": 3600.0,
    "days": DAY_S,
}
GUESSED_RATE_HZ = 1.0
SAME_RATE_SHARE = 0.05
GAP_STEPS = 5
EPOCH_RANGE_S = (1e9, 4e9)
SPREADSHEET_DAYS = (36_000, 73_000)
_CLOCK = re.compile(r"\[?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)\]?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.Z+-]+")
_DATE = re.compile(
    r"\d:\d\d(?!\d)|\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2}|[A-Za-z]{3} \d\d?, \d{4}"
)


def is_clock_text(column: Column) -> bool:
    """Whether the cells are dates or times of day."""
    cells = probes(column.texts or [])
    return 2 * sum(len(cell) < 50 and bool(_DATE.search(cell)) for cell in cells) > len(cells)


def epoch_unit(values: Floats) -> str | None:
    """The unit in which `values` are Unix times of this century, if any."""
    low, high = EPOCH_RANGE_S
    units = (u for u in ("s", "ms", "us", "ns") if low < values[0] * SECONDS_PER[u] < high)
    return next(units, None)


def usual_step(times: Floats) -> float:
    """The median of the steps forward, or 0 if there is none."""
    steps = np.diff(times[np.abs(times) <= MAX_MAGNITUDE])
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def guess_unit(column: Column, card: Card) -> str:
    """The unit of a numeric time column, by its name, the expected rate, or its values."""
    if card.time_unit and card.states("time_unit"):
        return card.time_unit
    if named := time_unit_of(f"{column.name} {column.unit}"):
        return named
    values = column.numbers[np.isfinite(column.numbers)]
    if not (step := usual_step(values)):
        return "s"
    for unit in ("s", "ms", "us", card.time_unit or "ns"):
        if card.rate_hz and 0.2 < step * SECONDS_PER[unit] * card.rate_hz < 5:
            return unit
    if epoch := epoch_unit(values):
        return epoch
    if SPREADSHEET_DAYS[0] < values[0] < SPREADSHEET_DAYS[1] and step < 0.004:
        return "days"
    # Edge Impulse's CSV has milliseconds in `timestamp`. Slow loggers wait 30 s or a minute.
    is_ms = (step > 30 and step != 60) or (step >= 5 and column.name.lower() == "timestamp")
    return "us" if step >= 50_000 and step % 1000 else "ms" if is_ms else "s"


def read_seconds(column: Column, unit: str) -> Floats:
    """`column` in seconds from any origin, with NaN for a cell that is no time."""
    if not is_clock_text(column):
        return column.numbers * SECONDS_PER[unit]
    cells = column.cells()
    if _CLOCK.fullmatch(cells[0]):
        seconds = np.array([_clock_seconds(cell) for cell in cells])
        midnights = np.diff(seconds, prepend=seconds[0]) < -0.9 * DAY_S
        seconds += DAY_S * np.cumsum(midnights)
        return seconds
    # Only differences count, and the wrong order of day and month makes midnight a leap.
    month_first = _date_seconds(cells, day_first=False)
    if np.all(np.abs(np.diff(month_first)) < DAY_S):
        return month_first
    readings = month_first, _date_seconds(cells, day_first=True)
    return min(readings, key=lambda seconds: np.nansum(np.abs(np.diff(seconds))))


def _clock_seconds(cell: str) -> float:
    match = _CLOCK.fullmatch(cell)
    if not match:
        return np.nan
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _date_seconds(cells: Sequence[str], day_first: bool) -> Floats:
    def seconds(cell: str) -> float:
        if not _DATE.search(cell):
            return np.nan
        try:
            if _ISO.fullmatch(cell):  # many times quicker
                moment = datetime.fromisoformat(cell)
            else:
                dayfirst = day_first and not cell[:4].isdigit()
                moment = parse_date(cell, dayfirst=dayfirst, tzinfos=lambda _, offset: offset or 0)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, ArithmeticError):
            return np.nan

    known = {cell: seconds(cell) for cell in set(cells)}
    return np.array([known[cell] for cell in cells])


def breaks(grid: Grid, column: Column, seconds: Floats) -> Ints:
    """The rows at which a new recording starts: the clock restarts, or has stood for long."""
    steps = np.diff(seconds)
    if 2 * (steps < 0).sum() > len(steps) > 2:
        raise EnoseError(
            f"{grid.file}: time runs backwards in column {column.name!r}; sort the lines oldest "
            "first, or list the column under `ignore` in a card"
        )
    return np.flatnonzero((steps < 0) | (steps > max(300.0, 100 * usual_step(seconds)))) + 1


def elapsed(seconds: Floats) -> Floats | None:
    """Seconds from the first reading, or None if the clock stands still.

    Readings that share a time stamp, because the clock is coarser than the rate, are spread evenly.
    """
    time: Floats = np.round(seconds - seconds[0], 6)
    ticks = np.flatnonzero(np.diff(time)) + 1
    if len(ticks) == len(time) - 1:
        return time
    if len(ticks) < 2:
        return None
    step = (time[ticks[-1]] - time[ticks[0]]) / (ticks[-1] - ticks[0])
    rows = np.arange(len(time))
    beyond = rows - np.clip(rows, ticks[0], ticks[-1])
    time[:] = np.interp(rows, ticks, time[ticks]) + step * beyond
    time -= time[0]
    return time


def find_rate(where: str, samples: list[Sample], card: Card, notes: Notes) -> float:
    """Readings per second: the card's, else the clock's, else the model's, else 1."""
    steps = np.concatenate([[], *(np.diff(s.time_s) for s in samples if s.time_s is not None)])
    if not len(steps):
        if card.rate_hz and not card.states("rate_hz"):
            notes.assume(f"The rate is {card.rate_hz:g} Hz, as in training (card key: rate_hz).")
        elif not card.rate_hz:
            notes.assume("With no time column, the rate is taken as 1 Hz (card key: rate_hz).")
        return card.rate_hz or GUESSED_RATE_HZ
    usual = np.sort(steps)[len(steps) // 2]
    if gaps := int((steps > GAP_STEPS * usual).sum()):
        notes.assume(
            f"{gaps} gap(s) in time, of up to {steps.max():.3g} s, are bridged by straight lines."
        )
    measured = float(f"{1 / steps[steps < 1.75 * usual].mean():.4g}")
    rate = card.rate_hz if card.rate_hz and card.states("rate_hz") else measured
    if not MIN_RATE_HZ <= measured <= MAX_RATE_HZ or not 0.01 < measured / rate < 100:
        raise EnoseError(
            f"{where}: the time column gives {measured:g} readings a second, which cannot be "
            "right; check time_column, time_unit and rate_hz in a card"
        )
    if abs(measured / rate - 1) > SAME_RATE_SHARE:
        notes.assume(f"The time column gives {measured:g} Hz; it is resampled to rate_hz.")
    return rate


def refuse_guessed_resampling(where: str, rate: float, layout: Mapping[str, Any]) -> None:
    """Refuse to bring a measured `rate` to a model's, if the model's may only be a guess."""
    guessed = layout.get("rate_hz") == GUESSED_RATE_HZ and "time_column" not in layout
    if guessed and abs(rate / GUESSED_RATE_HZ - 1) > SAME_RATE_SHARE:
        raise EnoseError(
            f"{where}: the time column gives {rate:g} Hz, and the model's training files had none "
            "and were taken as 1 Hz. If that was wrong, put their rate_hz in their card and train "
            f"again; if it was right, put rate_hz = {rate:g} in a card for this data"
        )
