"""Readings that are missing: empty cells, and codes such as -200 that stand for them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from enose_trainer.common.arrays import Bools, Floats
from enose_trainer.data.card import Card
from enose_trainer.data.cells.numbers import is_missing
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.notes import Notes, card_line, listed, question
from enose_trainer.data.raw_table import Column

SHORT_GAP = 5
SHORT_GAP_SHARE = 0.01
"""A gap is short if it has at most this many readings, or this share of its recording."""

MOST_MISSING_SHARE = 1 / 3
FAR_OFF = 3
"""A code lies this many times farther from the readings than they lie from each other."""

FEWEST_READINGS = 5
ADC_LIMITS = (1023, 4095)


def is_absent(column: Column, card: Card) -> Bools:
    """Which cells are empty, or hold one of the card's codes for a missing value."""
    codes = card.missing or []
    absent = np.isnan(column.numbers)
    if column.texts is not None:
        absent[absent] = [is_missing(text) or text in codes for text in column.texts[absent]]
    for code in (code for code in codes if not isinstance(code, str)):
        absent |= column.numbers == code
    return absent


def ask_about_codes(roles: Roles, card: Card, where: str, notes: Notes) -> None:
    """Ask if a sensor or an amount has one value far from all its others."""
    if card.missing == [] or card.rig:
        return
    for name in roles.having("sensor", "amount_column", "environment"):
        role = roles.role[name]
        code = _far_off_code(roles.columns[name], card, only_negative=role == "amount_column")
        if code is None:
            continue
        stated = [int(c) if isinstance(c, float) and c % 1 == 0 else c for c in card.missing or ()]
        line = card_line("missing", [*stated, code] if stated else code)
        doubt = f"Column {name!r} holds the value {code}, which is far from all its other values."
        if role == "environment" or stated:
            notes.warn(f"{doubt} If it marks a missing value, add {line} to a card.")
        else:
            real = card_line("missing", [])
            raise question(where, doubt, {"it marks a missing value": line, "it is real": real})


def _far_off_code(columns: Sequence[Column], card: Card, only_negative: bool) -> int | None:
    stated = [code for code in card.missing or () if not isinstance(code, str)]
    count, lowest, highest = _extent(columns, stated)
    for code in (lowest, highest) if count else ():
        if code % 1 or code in ADC_LIMITS or (only_negative and code >= 0):
            continue
        others, low, high = _extent(columns, [*stated, code])
        if others < FEWEST_READINGS:
            continue
        distance, spread = max(low - code, code - high), high - low
        # A far value that occurs only a few times and does not look like a code may be a spike.
        looks_like_code = code <= 0 or set(f"{code:.0f}") == {"9"} or np.log2(code + 1) % 1 == 0
        is_far = distance > FAR_OFF * spread > 0 and (looks_like_code or count - others > 4)
        if is_far or (code < 0 <= low and (code <= -99 or distance > spread / 4)):
            return int(code)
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


@dataclass
class Gaps:
    """For each channel, the readings that were bridged and the table rows that were lost."""

    bridged: Counter[str] = field(default_factory=Counter)
    lost_rows: Counter[str] = field(default_factory=Counter)

    def tell(self, notes: Notes) -> None:
        def by_channel(counts: Counter[str]) -> str:
            return listed(f"{count:,} in {name!r}" for name, count in counts.items())

        if self.bridged:
            notes.warn(
                f"Missing readings are bridged from their neighbours: {by_channel(self.bridged)}."
            )
        if self.lost_rows:
            notes.warn(f"Rows with a missing reading are left out: {by_channel(self.lost_rows)}.")


def long_gaps(absent: Bools) -> Bools:
    """Which of one channel's missing readings cannot be bridged."""
    if absent.all() or (absent.sum() > 2 and absent.mean() > MOST_MISSING_SHARE):
        return absent
    starts, stops = np.flatnonzero(np.diff(absent, prepend=False, append=False)).reshape(-1, 2).T
    is_long = stops - starts > max(SHORT_GAP, SHORT_GAP_SHARE * len(absent))
    result = absent.copy()
    result[absent] = np.repeat(is_long, stops - starts)
    return result


def bridge(readings: Floats, absent: Bools, time_s: Floats | None) -> None:
    """Fill the absent readings in place, on a straight line between their neighbours."""
    time = np.arange(len(readings)) if time_s is None else time_s
    for values, gap in zip(readings.T, absent.T, strict=True):
        if gap.any():
            values[gap] = np.interp(time[gap], time[~gap], values[~gap])
