"""Finding where an odour arrives, by the rule that the board uses (`enose.onset`).

A channel's **band** is the range of its readings over `BASELINE_S`, ending `GAP_S` ago. The onset
is `LEAD_S` before some channel first stays, for `HOLD_S`, further outside its band than the band
is wide, plus `1 / LEVEL_SHARE` of the level that it left.

Noise and steady drift widen the band, a spike does not stay, and an ADC's last bit is less than
the share. The rule only compares readings with each other, so it holds in any unit.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from enose_trainer.common.arrays import Bools, Floats

BASELINE_S = 5.0
"""Seconds of clean air that an `"auto"` baseline uses, and that make up a band."""
GAP_S = 3.0
HOLD_S = 1.0
LEAD_S = 0.5
EARLIEST_S = 2.0
LEVEL_SHARE = 33


@dataclass(frozen=True)
class OnsetSpans:
    """The rule's times in readings. The first `earliest` readings always count as band."""

    past: int
    gap: int
    hold: int
    lead: int
    earliest: int


def onset_spans(rate_hz: float) -> OnsetSpans:
    """Slow rigs get longer times, since a few readings say little about the noise."""
    return OnsetSpans(
        past=max(math.ceil(BASELINE_S * rate_hz), 10),
        gap=math.ceil(GAP_S * rate_hz),
        hold=max(math.ceil(HOLD_S * rate_hz), 2),
        lead=math.ceil(LEAD_S * rate_hz),
        earliest=max(math.ceil(EARLIEST_S * rate_hz), 3),
    )


def find_onset(readings: Floats, rate_hz: float) -> int | None:
    """The index of the onset in `readings` [time, gas channels], or None without one.

    >>> find_onset(np.array([[100.0]] * 20 + [[60.0]] * 20), rate_hz=2)
    19
    """
    spans = onset_spans(rate_hz)
    if len(readings) < spans.earliest + spans.hold:
        return None
    outside = _above(readings, spans) | _above(-readings, spans)
    return spans.earliest + int(outside.argmax()) - spans.lead if outside.any() else None


def _above(readings: Floats, spans: OnsetSpans) -> Bools:
    """Whether a channel stays far above its band, from each reading from `spans.earliest` on."""
    first = np.arange(spans.earliest, len(readings) - spans.hold + 1)
    band_end = np.maximum(first - spans.gap, spans.earliest) - 1
    high = maximum_filter1d(readings, **_trailing(spans.past))[band_end]
    low = minimum_filter1d(readings, **_trailing(spans.past))[band_end]
    least = minimum_filter1d(readings, **_trailing(spans.hold))[first + spans.hold - 1]
    result: Bools = (least - high - (high - low) > np.abs(high) / LEVEL_SHARE).any(axis=1)
    return result


def _trailing(size: int) -> dict[str, int | str]:
    """Filter options for the `size` readings that end at each reading."""
    return {"size": size, "axis": 0, "origin": (size - 1) // 2, "mode": "nearest"}
