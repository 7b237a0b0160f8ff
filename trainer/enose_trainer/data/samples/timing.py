"""Time within recordings: its direction, where a recording ends, and the rate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_MAGNITUDE, MAX_RATE_HZ, MIN_RATE_HZ
from enose_trainer.data.card import Card
from enose_trainer.data.columns.time import usual_step
from enose_trainer.data.dataset import Sample
from enose_trainer.data.notes import Notes, card_line
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.errors import EnoseError

GUESSED_RATE_HZ = 1.0
SAME_RATE_SHARE = 0.05
GAP_STEPS = 5
LONG_PAUSE_S, LONG_PAUSE_STEPS = 300.0, 100


def is_newest_first(seconds: Floats | None) -> bool:
    """Whether time falls from nearly every row to the next."""
    if seconds is None:
        return False
    steps = np.diff(seconds[np.abs(seconds) <= MAX_MAGNITUDE])
    falls = np.count_nonzero(steps < 0)
    return bool(falls > 4 * np.count_nonzero(steps > 0) and (falls > 1 or len(steps) == 1))


def breaks(table: RawTable, column: Column, seconds: Floats, notes: Notes) -> Ints:
    """The rows at which a new recording starts, because the clock restarts or has long stood."""
    steps = np.diff(seconds)
    if 4 * (steps < 0).sum() > len(steps) > 8 or 2 * (steps < 0).sum() > len(steps) > 2:
        raise EnoseError(
            f"{table.file}: time goes back and forth in column {column.name!r}. Sort the lines by "
            f"time, or add {card_line('ignore', [column.name])} to a card."
        )
    longest = max(LONG_PAUSE_S, LONG_PAUSE_STEPS * usual_step(seconds))
    found = np.flatnonzero((steps < 0) | (steps > longest)) + 1
    if len(found):
        notes.guess("A new sample starts where the time restarts, or jumps ahead by minutes.")
    return found


def elapsed(seconds: Floats) -> Floats | None:
    """Seconds from the first reading, or None if the clock stands still.

    If the clock is coarser than the rate, the readings that share a time are spread evenly.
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


def find_rate(where: str, samples: Sequence[Sample], card: Card, notes: Notes) -> float:
    """Readings per second. It comes from the card, the clock or the model, or else it is 1."""
    steps = np.concatenate([[], *(np.diff(s.time_s) for s in samples if s.time_s is not None)])
    if not len(steps):
        if card.rate_hz and not card.states("rate_hz"):
            notes.guess(f"The rate is {card.rate_hz:g} Hz, as in training (card key: rate_hz).")
        elif not card.rate_hz:
            notes.warn("With no time column, the rate is taken as 1 Hz (card key: rate_hz).")
        return card.rate_hz or GUESSED_RATE_HZ
    usual = np.partition(steps, len(steps) // 2)[len(steps) // 2]
    if gaps := int((steps > GAP_STEPS * usual).sum()):
        notes.note(f"The time has {gaps} gap(s), of up to {steps.max():.3g} s.")
    measured = float(f"{1 / steps[steps < 1.75 * usual].mean():.4g}")
    rate = card.rate_hz if card.rate_hz and card.states("rate_hz") else measured
    if not MIN_RATE_HZ <= measured <= MAX_RATE_HZ or not 0.01 < measured / rate < 100:
        raise EnoseError(
            f"{where}: the time column gives {measured:g} readings a second, which cannot be "
            "right. Check time_column, time_unit and rate_hz in a card."
        )
    if abs(measured / rate - 1) > SAME_RATE_SHARE:
        notes.warn(f"The time column gives {measured:g} Hz. It is resampled to the card's rate_hz.")
    return rate


def with_times(samples: Sequence[Sample], rate: float) -> list[Sample]:
    """Give even times to the samples that have none. They share one array, to save memory."""
    times = np.arange(max(len(sample.readings) for sample in samples)) / rate
    times.flags.writeable = False
    return [replace(s, time_s=times[: len(s.readings)]) if s.time_s is None else s for s in samples]


def refuse_guessed_resampling(where: str, rate: float, layout: Mapping[str, Any]) -> None:
    """Refuse to bring a measured `rate` to a model's rate, if that may be only a guess."""
    guessed = layout.get("rate_hz") == GUESSED_RATE_HZ and "time_column" not in layout
    if guessed and abs(rate / GUESSED_RATE_HZ - 1) > SAME_RATE_SHARE:
        raise EnoseError(
            f"{where}: the time column gives {rate:g} Hz, and the model's training files had none "
            "and were taken as 1 Hz. If that was wrong, put their rate_hz in their card and train "
            f"again. If it was right, put rate_hz = {rate:g} in a card for this data."
        )
