"""Readings that are missing: empty cells, and codes such as -200 that stand for them."""

from collections.abc import Sequence

import numpy as np

from enose_trainer.common.arrays import Bools, Floats
from enose_trainer.data.card import Card
from enose_trainer.data.cells.numbers import is_missing
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.columns.values import ADC_LIMITS
from enose_trainer.data.notes import Notes, card_line, question
from enose_trainer.data.raw_table import Column

SHORT_GAP = 5
SHORT_GAP_SHARE = 0.01
"""A gap is short if it has at most this many readings, or this share of its recording."""

MOST_MISSING_SHARE = 1 / 3
FAR_OFF = 3
"""A code lies this many times farther from the readings than they lie from each other."""

FEWEST_READINGS = 5
RARE_SHARE = 0.1
"""If a sensor reads 0 or 65535 more often than this, that is probably the end of its range."""


def is_absent(column: Column, card: Card) -> Bools:
    """Which cells are empty, or hold one of the card's codes for a missing value."""
    codes = card.missing or []
    absent = np.isnan(column.numbers)
    if column.texts is not None:
        absent[absent] = [is_missing(text) or text in codes for text in column.texts[absent]]
    return absent | np.isin(column.numbers, card.missing_numbers)


def ask_about_codes(roles: Roles, card: Card, where: str, notes: Notes) -> None:
    """Ask if a sensor or an amount has one value far from all its others."""
    if card.missing == [] or card.rig:
        return
    for name in roles.having("sensor", "amount_column", "environment"):
        role = roles.role[name]
        found = _far_off_code(roles.columns[name], card, only_negative=role == "amount_column")
        if found is None:
            continue
        code, may_be_real = found
        stated = [int(c) if isinstance(c, float) and c % 1 == 0 else c for c in card.missing or ()]
        line = card_line("missing", [*stated, code] if stated else code)
        doubt = f"Column {name!r} holds the value {code}, which is far from all its other values."
        if role == "environment" or stated or may_be_real:
            notes.warn(f"{doubt} If it marks a missing value, add {line} to a card.")
        else:
            real = card_line("missing", [])
            raise question(where, doubt, {"it marks a missing value": line, "it is real": real})


def _far_off_code(
    columns: Sequence[Column], card: Card, only_negative: bool
) -> tuple[int, bool] | None:
    """A whole number far from the other readings, and whether it is as likely to be real."""
    stated = card.missing_numbers
    count, lowest, highest = _extent(columns, stated)
    for code in (lowest, highest) if count else ():
        if code % 1 or code in ADC_LIMITS or (only_negative and code >= 0):
            continue
        others, low, high = _extent(columns, [*stated, code])
        if others < FEWEST_READINGS:
            continue
        distance, spread = max(low - code, code - high), high - low
        is_far, times = distance > FAR_OFF * spread > 0, count - others
        if code < 0 <= low and (code <= -99 or distance > max(1, spread / 4)):
            return int(code), False
        if is_far and (code < 0 or set(f"{code:.0f}") == {"9"}):
            return int(code), False
        if is_far and np.log2(code + 1) % 1 == 0:  # These are 0, 255, 65535 and so on.
            return int(code), times > max(2, RARE_SHARE * count)
        if is_far and times > 4:  # If it occurs less often, it is a spike.
            return int(code), True
    return None


def _extent(columns: Sequence[Column], without: Sequence[float]) -> tuple[int, float, float]:
    """How many numbers there are besides those in `without`, and the lowest and the highest."""
    count, low, high = 0, np.inf, -np.inf
    for column in columns:
        kept = np.abs(column.numbers) < 1e15
        for code in without:
            kept &= column.numbers != code
        if len(values := column.numbers[kept]):
            count, low, high = count + len(values), min(low, values.min()), max(high, values.max())
    return count, float(low), float(high)


def long_gaps(absent: Bools) -> Bools:
    """Which of one channel's missing readings cannot be bridged."""
    if absent.all() or (absent.sum() > 2 and absent.mean() > MOST_MISSING_SHARE):
        return absent
    starts, stops = np.flatnonzero(np.diff(absent, prepend=False, append=False)).reshape(-1, 2).T
    is_long = stops - starts > max(SHORT_GAP, SHORT_GAP_SHARE * len(absent))
    result = absent.copy()
    result[absent] = np.repeat(is_long, stops - starts)
    return result


def shifted_rows(readings: Floats) -> Bools:
    """The rows that lost their first cells, so that the other cells stand too far to the left.

    A serial link tears such lines, and a spreadsheet then pads them with empty cells.
    """
    counts = np.count_nonzero(~np.isnan(readings), axis=1)
    whole, shifted = np.flatnonzero(counts == readings.shape[1]), np.zeros(len(counts), dtype=bool)
    for count in np.unique(counts[np.isnan(readings[:, -1]) & (counts > 0) & (len(whole) > 2)]):
        rows = np.flatnonzero(counts == count)
        own, near = readings[rows, :count], readings[whole[np.searchsorted(whole[:-1], rows)]]
        in_place, moved = (
            np.abs(own - cells).sum(1) for cells in (near[:, :count], near[:, -count:])
        )
        usual = np.abs(np.diff(readings[whole, :count], axis=0)).sum(1).mean()
        shifted[rows] = in_place > 10 * np.maximum(moved, usual)
    return shifted


def bridge(readings: Floats, absent: Bools, time_s: Floats | None) -> None:
    """Fill the absent readings in place, on a straight line between their neighbours."""
    time = np.arange(len(readings)) if time_s is None else time_s
    for values, gap in zip(readings.T, absent.T, strict=True):
        if gap.any():
            values[gap] = np.interp(time[gap], time[~gap], values[~gap])
