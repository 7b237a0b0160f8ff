"""Telling when the sensors are back in clean air after an odour."""

from array import array

WAITING = 0
BACK = 1
SETTLED = 2

# A channel is back within this part of its largest response.
BACK_SHARE = 16
# Periods to wait while the readings look as if the odour were still there.
PATIENCE = 10


class Recovery:
    """Follows the gas `channels` away from the frozen baseline, and back.

    Some sensors never return. After each `period` readings, those that came no closer have
    settled at a new baseline.
    """

    def __init__(self, channels: list[int], period: int, level_share: int) -> None:
        self._channels = channels
        self._period = period
        self._level_share = level_share
        self._baseline = [0] * len(channels)
        self._peak = [0] * len(channels)
        self._closest = [0] * len(channels)
        self._away = [False] * len(channels)
        self._readings = 0
        self.patience = PATIENCE

    def freeze(self, baseline: array) -> None:
        """Begin an exposure that starts from the reading `baseline`."""
        for i, channel in enumerate(self._channels):
            self._baseline[i] = baseline[channel]
            self._peak[i] = 0
            self._away[i] = True
        self._readings = 0
        self.patience = PATIENCE

    def expose(self, reading: array) -> None:
        """Keep each channel's largest response."""
        for i in range(len(self._channels)):
            response = reading[self._channels[i]] - self._baseline[i]
            if abs(response) > abs(self._peak[i]):
                self._peak[i] = response

    def feed(self, reading: array) -> int:
        """Take a reading after the sniff, and give WAITING, BACK or SETTLED."""
        self.expose(reading)
        periods = self._readings // self._period
        part = self._readings % self._period
        self._readings += 1
        settled = periods > 0 and part == 0
        for i in range(len(self._channels)):
            if not self._away[i]:
                continue
            response = reading[self._channels[i]] - self._baseline[i]
            left = response if self._peak[i] > 0 else -response  # An overshoot is negative.
            peak = abs(self._peak[i])
            trifle = abs(self._baseline[i]) // (2 * self._level_share)
            if left <= max(peak // BACK_SHARE, trifle):
                self._away[i] = False
            elif part == 0:
                returning = self._closest[i] - left > max(peak // (2 * BACK_SHARE), trifle)
                lingering = left > peak // 2 and periods < self.patience
                settled = settled and not returning and not lingering
                self._closest[i] = min(self._closest[i], left) if periods else left
        if True not in self._away:
            return BACK
        return SETTLED if settled else WAITING
