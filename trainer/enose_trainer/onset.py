"""Finding where an odour arrives, by the rule that the board uses (`enose.onset`).

The onset is the first reading at which some channel

- leaves the range of the readings before it, and stays out, on one side, for `HOLD_S`; and
- ends that time, for two readings, further out than that range is wide, plus `1 / LEVEL_SHARE`
  of the level that it left.

Noise and steady drift widen the range, a spike does not stay out, and an ADC's last bit is less
than the share. The rule only compares readings with each other, so it holds in any unit.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from enose_trainer.arrays import Bools, Floats

BASELINE_S = 5.0
"""Seconds of clean air that an `"auto"` baseline uses, and that an onset is compared with."""
HOLD_S = 3.0
EARLIEST_S = 2.0
LEVEL_SHARE = 33


@dataclass(frozen=True)
class OnsetSpans:
    """The rule's times in readings.

    An onset is compared with the `past` readings before it, or with as many as there are, but at
    least `earliest`. It is confirmed by `hold` readings, its own included.
    """

    past: int
    hold: int
    earliest: int


def onset_spans(rate_hz: float) -> OnsetSpans:
    """Slow rigs get longer times, since a few readings say little about the noise."""
    return OnsetSpans(
        past=max(math.ceil(BASELINE_S * rate_hz), 10),
        hold=max(math.ceil(HOLD_S * rate_hz), 2),
        earliest=max(math.ceil(EARLIEST_S * rate_hz), 3),
    )


def find_onset(readings: Floats, rate_hz: float) -> int | None:
    """The index of the onset in `readings` [time, gas channels], or None without one.

    >>> find_onset(np.array([[100.0]] * 20 + [[60.0]] * 20), rate_hz=2)
    20
    """
    spans = onset_spans(rate_hz)
    if len(readings) < spans.earliest + spans.hold:
        return None
    onsets = _rises(readings, spans) | _rises(-readings, spans)
    return spans.earliest + int(onsets.argmax()) if onsets.any() else None


def _rises(readings: Floats, spans: OnsetSpans) -> Bools:
    """Whether a channel sets off upwards, for each reading from `spans.earliest` on."""
    onset = np.arange(spans.earliest, len(readings) - spans.hold + 1)
    last = onset + spans.hold - 1
    high = maximum_filter1d(readings, **_trailing(spans.past))[onset - 1]
    low = minimum_filter1d(readings, **_trailing(spans.past))[onset - 1]
    stays_out = minimum_filter1d(readings, **_trailing(spans.hold))[last] > high
    reach = np.minimum(readings[last], readings[last - 1]) - high
    result: Bools = (stays_out & (reach - (high - low) > np.abs(high) / LEVEL_SHARE)).any(axis=1)
    return result


def _trailing(size: int) -> dict[str, int | str]:
    """Filter options for the `size` readings that end at each reading."""
    return {"size": size, "axis": 0, "origin": (size - 1) // 2, "mode": "nearest"}
