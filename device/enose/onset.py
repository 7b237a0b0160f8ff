"""Noticing that an odour has arrived. `enose_trainer.features.onset` states the rule."""

from array import array
from math import ceil

BASELINE_S = 5
GAP_S = 3
HOLD_S = 1
LEAD_S = 0.5
EARLIEST_S = 2


def count_readings(seconds: float, rate_hz: float) -> int:
    """The readings that cover `seconds`. The factor keeps a float's rounding from adding one."""
    return ceil(seconds * rate_hz * 0.999999)


class Onset:
    """Watches one channel for a change of more than `1 / level_share` of its level.

    An onset is confirmed when `late` readings have come, counting from the onset itself. The
    rule looks at the latest `span` readings, and needs `least_baseline` readings of clean air.
    """

    def __init__(self, rate_hz: float, level_share: int) -> None:
        past = max(count_readings(BASELINE_S, rate_hz), 10)
        gap = count_readings(GAP_S, rate_hz)
        hold = max(count_readings(HOLD_S, rate_hz), 2)
        self.late = count_readings(LEAD_S, rate_hz) + hold
        self.span = past + gap + hold
        self._earliest = max(count_readings(EARLIEST_S, rate_hz), 3)
        self.least_baseline = self._earliest + self.late - hold
        self._level_share = level_share
        self._band = _Latest(past)
        self._delay = _Latest(gap + hold)
        self._held = _Latest(hold)
        self._seen = 0

    def reset(self) -> None:
        """Forget every reading."""
        self._seen = 0

    def feed(self, value: int) -> bool:
        """Take a reading, and tell whether it confirms an onset."""
        band, held = self._band.values, self._held.values
        if not self._seen:
            for i in range(len(band)):
                band[i] = value
        self._held.push(value)
        delayed = self._delay.push(value)
        if self._seen < self._earliest:
            self._band.push(value)
        if self._seen < self._earliest + len(self._delay.values):
            self._seen += 1
        else:
            self._band.push(delayed)
        if self._seen < self._earliest + len(held):
            return False
        share = self._level_share
        if abs(value - band[0]) <= abs(band[0]) // share:  # This is quicker than min and max.
            return False
        low, high = min(band), max(band)
        width = high - low
        return (
            min(held) - high - width > abs(high) // share
            or low - max(held) - width > abs(low) // share
        )


class _Latest:
    """The latest values. They are kept in no order, which is enough for min and max."""

    def __init__(self, length: int) -> None:
        self.values = array("i", bytes(4 * length))
        self._next = 0

    def push(self, value: int) -> int:
        """Add `value`, and return the one that it replaces."""
        oldest = self.values[self._next]
        self.values[self._next] = value
        self._next = (self._next + 1) % len(self.values)
        return oldest
