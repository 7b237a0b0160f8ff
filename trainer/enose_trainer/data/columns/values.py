"""What a column's values say about it: a clock, a counter, a code or a sensor's readings."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.cells.header import sample_of
from enose_trainer.data.cells.numbers import is_missing
from enose_trainer.data.columns.time import epoch_unit, is_clock_text
from enose_trainer.data.raw_table import Column

_NEARLY_NUMBER = re.compile(r"\W?\d[\d.,]*(e[+-]?\d+)?[^\d_]{0,8}|0x[\da-fA-F]+")

FEWEST_ROWS = 8
"""With fewer rows than this, a sensor's readings can look like a clock or a code by chance."""

MOST_LEVELS = 256
LARGEST_CODE = 20
MOST_SETTINGS = 12
ADC_LIMITS = (1023, 4095)
EXPLAINED_SHARE = 0.5
CYCLE_SHARE = 0.9


def kind_by_values(
    columns: Sequence[Column], is_first: bool
) -> Literal["empty", "text", "time", "index"] | None:
    """What a column is if it is clearly not a sensor. `columns` has it once for each table."""
    numbers = sum(int(np.isfinite(column.numbers).sum()) for column in columns)
    if 2 * numbers < sum(len(column.numbers) for column in columns):
        texts = (column.texts for column in columns if column.texts is not None)
        filled = [text for cells in texts for text in cells if not is_missing(text)]
        if not numbers and not filled:
            return "empty"
        if is_clock_text(columns[0]):
            return "time"
        # Numbers that cannot be read, such as `3.2 x`, must be refused and not left out.
        words = sum(not _NEARLY_NUMBER.fullmatch(text) for text in sample_of(filled))
        is_text = words > 0.8 * len(sample_of(filled)) and len(filled) > 20 * numbers
        return "text" if is_text else None
    series = [column.numbers for column in sample_of(columns, 200) if len(column.numbers) > 1]
    if sum(map(len, series)) < FEWEST_ROWS:
        return None
    with np.errstate(all="ignore"):
        if all(np.all(np.diff(np.sort(values)) == 1) and values[0] % 1 == 0 for values in series):
            return "time" if epoch_unit(series[0]) else "index"
        steps = np.concatenate([np.diff(values) for values in series])
        if np.mean(steps <= 0) >= 0.95 and (is_first or epoch_unit(series[0])):
            steps = -steps  # The newest line may come first.
        if np.mean(steps >= 0) < 0.95 or not (steps > 0).any():
            return None
        usual = np.median(steps)
        even_share = np.mean(np.abs(steps - usual) < 0.25 * usual)
        if epoch_unit(series[0]) or even_share >= (0.7 if is_first else 0.9):
            return "time"
        is_serial = is_first and len(steps) >= 30 and np.all((steps > 0) & (steps % 1 == 0))
    return "index" if is_serial and series[0][0] < series[0][-1] else None


def has_fractions(columns: Sequence[Column]) -> bool:
    return any((column.numbers[np.isfinite(column.numbers)] % 1).any() for column in columns)


def only_rises_or_falls(columns: Sequence[Column]) -> bool:
    steps = np.concatenate([np.diff(np.nan_to_num(c.numbers)) for c in sample_of(columns, 200)])
    return len(steps) > 0 and max((steps > 0).mean(), (steps < 0).mean()) > 0.8


def level_numbers(columns: Sequence[Column], most: int = MOST_LEVELS) -> Ints | None:
    """The number of each row's value, over all tables. None if there are over `most` values."""
    has_text = any(column.texts is not None for column in columns)
    numbers: dict[object, int] = {}
    parts = []
    for column in columns:
        values = column.values()
        if has_text and column.texts is None:
            values = np.array(column.cells(), dtype=object)
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        own = [numbers.setdefault(value, len(numbers)) for value in values[starts].tolist()]
        if len(numbers) > most:
            return None
        parts.append(np.repeat(np.array(own, dtype=np.int32), np.diff([*starts, len(values)])))
    return np.concatenate(parts)


def is_constant_within(levels: Ints, parts: Ints) -> bool:
    """Whether all rows of each part have the same level."""
    level_of = np.zeros(parts.max() + 1, dtype=levels.dtype)
    level_of[parts] = levels
    return bool((level_of[parts] == levels).all())


def comes_in_cycles(levels: Ints) -> bool:
    """Whether the levels follow each other again and again in the same order."""
    changes = levels[np.r_[True, levels[1:] != levels[:-1]]]
    count = int(levels.max()) + 1
    if len(changes) < 2 * count:
        return False
    if count == 2:  # Any two levels alternate, so their runs must be equally long as well.
        period = 2 * round(len(levels) / len(changes))
        return bool((levels[period:] == levels[:-period]).mean() > CYCLE_SHARE)
    pairs = np.bincount(changes[:-1] * count + changes[1:], minlength=count * count)
    followers = pairs.reshape(count, count)
    visited = [0]
    for _ in range(count - 1):  # The most common followers must lead through every level.
        visited.append(int(followers[visited[-1]].argmax()))
    is_regular = followers.max(axis=1).sum() > CYCLE_SHARE * (len(changes) - 1)
    return bool(is_regular) and len(set(visited)) == count


def is_orderly(levels: Ints) -> bool:
    """Whether the levels come in a few blocks or in cycles. A coarse sensor jumps at random."""
    changes = np.count_nonzero(np.diff(levels))
    return changes <= levels.max() or comes_in_cycles(levels)


def explains(levels: Ints, sensors: Sequence[Sequence[Column]]) -> bool:
    """Whether the levels explain much of the variance of some sensor's ranks."""
    rows = np.unique(np.random.default_rng(0).integers(len(levels), size=20_000))
    counts = np.bincount(levels[rows])
    spare = len(rows) - np.count_nonzero(counts)
    for columns in sensors[:16]:
        values = np.concatenate([column.numbers for column in columns])[rows]
        ranks = np.searchsorted(np.sort(values), values).astype(float)
        means = np.bincount(levels[rows], ranks) / np.maximum(counts, 1)
        within = ((ranks - means[levels[rows]]) ** 2).sum() / max(1, spare)
        if spare > 1 and within < (1 - EXPLAINED_SHARE) * ranks.var():
            return True
    return False


def distinct_numbers(columns: Sequence[Column]) -> Floats:
    values = np.unique(np.concatenate([np.unique(column.numbers) for column in columns]))
    finite: Floats = values[np.isfinite(values)]
    return finite


def are_small_codes(values: Floats) -> bool:
    """Whether sorted `values` are whole numbers that count up from about 0."""
    largest = max(LARGEST_CODE, len(values) + 1)
    return bool(np.all(values % 1 == 0) and values[0] >= -1 and values[-1] <= largest)


def are_settings(values: Floats) -> bool:
    """Whether sorted `values` are a few numbers far apart, such as 0, 50, 100 or 0.5, 1, 5.

    A coarse sensor has even steps, or some values that lie close together.
    """
    if not 2 <= len(values) <= MOST_SETTINGS or np.abs(values).max() > 1e15:
        return False
    steps = np.diff(values)
    are_apart = steps.max() > 3 * steps.min() or (np.all(values % 1 == 0) and steps.min() >= 5)
    has_neighbours = (steps < 0.04 * np.abs(values[1:])).any() or values[-1] in ADC_LIMITS
    return bool(are_apart and not has_neighbours and steps.sum() >= 0.5 * np.abs(values).max())


def is_counter(columns: Sequence[Column]) -> bool:
    """Whether each table's values stay the same, rise by 1, or start again from the lowest."""
    lowest = min(column.numbers.min() for column in columns)
    rises = 0
    for values in (column.numbers for column in columns):
        steps = np.diff(values)
        if not np.all((steps == 0) | (steps == 1) | ((values[1:] == lowest) & (steps < -1))):
            return False
        rises += int((steps == 1).sum())
    return rises > 0 and lowest in (0, 1)
