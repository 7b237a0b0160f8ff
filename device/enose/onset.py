"""Noticing that an odour has arrived. `enose_trainer.onset` states the rule."""

from array import array
from math import ceil

BASELINE_S = 5
HOLD_S = 3
EARLIEST_S = 2


def count_readings(seconds: float, rate_hz: float) -> int:
    """Readings that cover `seconds`. The margin keeps 32-bit floats from adding one."""
    return ceil(seconds * rate_hz - 0.001)


class Onset:
    """Watches one channel. An onset is known `hold` readings after it, its own included."""

    def __init__(self, rate_hz: float, level_share: int) -> None:
        self.hold = max(count_readings(HOLD_S, rate_hz), 2)
        self.past = max(count_readings(BASELINE_S, rate_hz), 10)
        self._earliest = max(count_readings(EARLIEST_S, rate_hz), 3)
        self._level_share = level_share
        self._held = array("i", bytes(4 * self.hold))
        self._past = array("i", bytes(4 * self.past))
        self.reset()

    def reset(self) -> None:
        """Forget every reading."""
        self._seen = 0
        self._next_held = 0
        self._next_past = 0

    def feed(self, value: int) -> bool:
        """Take a reading, and tell whether it confirms an onset."""
        held, past = self._held, self._past
        if not self._seen:
            for ring in (held, past):
                for i in range(len(ring)):
                    ring[i] = value
        previous = held[self._next_held - 1]
        past[self._next_past] = held[self._next_held]
        held[self._next_held] = value
        self._next_past = (self._next_past + 1) % self.past
        self._next_held = (self._next_held + 1) % self.hold
        if self._seen < self._earliest + self.hold - 1:
            self._seen += 1
            return False
        low, high = min(past), max(past)
        if min(held) > high:
            reach, level = min(value, previous) - high, high
        elif max(held) < low:
            reach, level = low - max(value, previous), low
        else:
            return False
        return reach - (high - low) > abs(level) // self._level_share
