"""From the time column and the date column to seconds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.common.limits import MAX_MAGNITUDE
from enose_trainer.data.card import Card
from enose_trainer.data.cells.dates import (
    DAY_S,
    has_date,
    is_date_or_time,
    proved_day_first,
    to_seconds,
)
from enose_trainer.data.cells.header import sample_of
from enose_trainer.data.names import time_unit_of
from enose_trainer.data.notes import Notes, card_line, question
from enose_trainer.data.raw_table import Column, RawTable

SECONDS_PER = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600, "days": DAY_S}
_WORDS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds"}
UNIX_TIMES_S = (1e9, 4e9)
SPREADSHEET_DAYS = (36_000, 73_000)
SPREADSHEET_DAY_OF_1970 = 25_569


@dataclass(frozen=True, eq=False)
class Times:
    """The times of one table's rows. An entry is NaN where a cell is not a time.

    Attributes:
        seconds: Seconds from any origin, or None if the table has no time column.
        dates: Unix times, or None if the table does not say on which day it was recorded.
        unit: The unit in which the time column counts.
    """

    seconds: Floats | None = None
    dates: Floats | None = None
    unit: str = "s"

    def reversed(self) -> "Times":
        seconds, dates = (None if t is None else t[::-1] for t in (self.seconds, self.dates))
        return Times(seconds, dates, self.unit)


def is_clock_text(column: Column) -> bool:
    """Whether the cells are dates or times of day."""
    return _most_cells(column, is_date_or_time)


def holds_dates(column: Column) -> bool:
    """Whether the cells say on which day a row was recorded."""
    is_text = is_clock_text(column)
    return _most_cells(column, has_date) if is_text else epoch_unit(column.numbers) is not None


def _most_cells(column: Column, fits: Callable[[str], bool]) -> bool:
    rows = () if column.texts is None else sample_of(range(len(column.texts)))
    return 2 * sum(fits(column.cell(row)) for row in rows) > len(rows)


def epoch_unit(values: Floats) -> str | None:
    """The unit in which `values` are Unix times of this century, if there is one."""
    low, high = UNIX_TIMES_S
    units = (u for u in ("s", "ms", "us", "ns") if low < float(values[0]) * SECONDS_PER[u] < high)
    return next(units, None)


def usual_step(times: Floats) -> float:
    """The median size of the steps in the usual direction, or 0 if time stands still."""
    steps = np.diff(times[np.abs(times) <= MAX_MAGNITUDE])
    moves = max(steps[steps > 0], -steps[steps < 0], key=len)
    return float(np.median(moves)) if len(moves) else 0.0


def read_times(
    tables: Sequence[RawTable], time: str | None, date: str | None, card: Card, notes: Notes
) -> list[Times]:
    """The times of each table. `time` and `date` name the columns with those roles."""
    pairs = [(table.column(time), table.column(date)) for table in tables]
    dated = [c for pair in pairs for c in pair if c and c.texts is not None and holds_dates(c)]
    day_first = _is_day_first(tables[0].file, dated, card, notes)
    return [_times(time, date, day_first, card, notes) for time, date in pairs]


def _is_day_first(place: str, columns: list[Column], card: Card, notes: Notes) -> bool:
    if card.day_first is not None:
        return card.day_first
    cells = list(dict.fromkeys(cell for column in columns for cell in column.cells()))
    proved = proved_day_first(cells)
    if proved is not None:
        return proved
    # In the wrong order, the step from one day to the next is a month long.
    travel = [np.nansum(np.abs(np.diff(to_seconds(cells, order)))) for order in (False, True)]
    if travel[0] == travel[1]:
        return False
    if card.group_by == "month":
        raise question(
            place,
            f"The date {cells[0]!r} may start with the day or with the month.",
            {
                "it starts with the day": card_line("day_first", True),
                "it starts with the month": card_line("day_first", False),
            },
        )
    day_first = bool(travel[1] < travel[0])
    first = "day" if day_first else "month"
    notes.guess(f"Dates such as {cells[0]!r} start with the {first} (card key: day_first).")
    return day_first


def _times(
    time: Column | None, date: Column | None, day_first: bool, card: Card, notes: Notes
) -> Times:
    dates = None if date is None else _unix_times(date, day_first)
    if time is None:
        return Times(None, dates)
    if not is_clock_text(time):
        unit = _unit(time, card, notes)
        seconds = (
            np.clip(time.numbers, -MAX_MAGNITUDE * 1e10, MAX_MAGNITUDE * 10) * SECONDS_PER[unit]
        )
        if unit == epoch_unit(time.numbers) or unit == "days":
            dates = _unix_times(time, day_first) if dates is None else dates
        elif dates is not None and (dates == dates[0]).all() and np.isfinite(seconds[0]):
            dates = dates + seconds - seconds[0]
        return Times(seconds, dates, unit)
    cells = time.cells()
    if dates is not None and not (dates % DAY_S > 0).any():
        # Beside a date, `18.00.00` is a time of day.
        seconds = to_seconds([c if ":" in c else c.replace(".", ":") for c in cells], day_first)
        if (seconds < DAY_S).any():
            seconds = _past_midnight(dates + seconds)
            return Times(seconds, seconds)
    if holds_dates(time):
        seconds = to_seconds(cells, day_first)
        return Times(seconds, seconds)
    seconds = to_seconds(cells, day_first, hours_first=card.time_unit == "min")
    if cells[0].count(":") == 1 and not card.time_unit and "." not in cells[0]:
        notes.warn(
            f"Times such as {cells[0]!r} are minutes and seconds. If they are hours and minutes, "
            f"add {card_line('time_unit', 'min')} to a card."
        )
    return Times(_past_midnight(seconds), dates, card.time_unit or "s")


def _past_midnight(seconds: Floats) -> Floats:
    """Add a day each time that the clock jumps from late evening to early morning."""
    steps = np.diff(seconds, prepend=seconds[0]) / DAY_S
    forward = np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0)
    backwards = -steps if forward else steps
    midnights = np.cumsum((backwards > 0.9) & (backwards < 1), dtype=float)
    result: Floats = seconds + (DAY_S if forward else -DAY_S) * midnights
    return result


def _unix_times(column: Column, day_first: bool) -> Floats | None:
    if is_clock_text(column):
        return to_seconds(column.cells(), day_first) if holds_dates(column) else None
    if unit := epoch_unit(column.numbers):
        return column.numbers * SECONDS_PER[unit]
    if SPREADSHEET_DAYS[0] < column.numbers[0] < SPREADSHEET_DAYS[1]:
        return (np.clip(column.numbers, 0, 1e6) - SPREADSHEET_DAY_OF_1970) * DAY_S
    return None


def _unit(column: Column, card: Card, notes: Notes) -> str:
    """The unit of a column of numbers. The file's own unit comes before the card's."""
    stated = card.time_unit if card.states("time_unit") else None
    if known := time_unit_of(column.unit) or stated or time_unit_of(column.name):
        return known
    values = column.numbers[np.isfinite(column.numbers)]
    if not (step := usual_step(values)):
        return "s"
    units = ("s", "ms", "us", card.time_unit or "ns")
    at_rate = (u for u in units if 0.2 < step * SECONDS_PER[u] * (card.rate_hz or 0) < 5)
    is_days = SPREADSHEET_DAYS[0] < values[0] < SPREADSHEET_DAYS[1]
    if is_days and (step < 0.004 or (step <= 1 and "date" in column.name.lower())):
        return next(at_rate, "days")
    if unit := next(at_rate, epoch_unit(values)):
        notes.note(f"Column {column.name!r} counts in {unit} (card key: time_unit).")
        return unit
    # Edge Impulse's CSV has milliseconds in `timestamp`. Slow loggers wait 30 s or a minute.
    is_ms = (step > 30 and step != 60) or (step >= 5 and column.name.lower() == "timestamp")
    unit = "us" if step >= 50_000 and step % 1000 else "ms" if is_ms else "s"
    if step < 5:
        notes.guess(f"Column {column.name!r} counts in seconds (card key: time_unit).")
    else:
        taken, other = ("seconds", "ms") if unit == "s" else (_WORDS[unit], "s")
        notes.warn(
            f"Column {column.name!r} is taken to count in {taken} ({unit}). If it counts in "
            f"{_WORDS[other]}, add {card_line('time_unit', other)} to a card."
        )
    return unit
