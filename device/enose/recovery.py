"""Telling when the sensors are back in clean air after an odour, or when another one arrives."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from enose.ring import Ring

WAITING = 0
BACK = 1
SETTLED = 2
NEW_ODOUR = 3

# A channel is back when at most 1/16 of its largest response is left.
BACK_SHARE = 16
# A response has turned when it has changed direction by more than 1/8 of its size.
TURN_SHARE = 8
# How many periods to wait while the readings look as if the odour were still there.
PATIENCE = 10


class Recovery:
    """Follows the gas `channels` away from the frozen baseline, and back to it.

    Some sensors never return. After each `period` readings, those that came no closer have
    settled at a new baseline. One sensor may respond up to `lag` readings later than another.
    """

    def __init__(self, channels: list[int], period: int, lag: int, level_share: int) -> None:
        self._channels = [_Channel(channel) for channel in channels]
        self._period = period
        self._lag = self._slowest_turns_in = lag
        self._level_share = level_share
        self._restart(0)

    def freeze(self, ring: "Ring", age: int, count: int, stay: int) -> None:
        """Begin an exposure. The clean air is the `count` readings of `ring` from `age` back.

        The odour may stay for `stay` readings after the sniff before the first period begins.
        """
        for channel in self._channels:
            values = [ring.value(older, channel.index) for older in range(age, age + count)]
            channel.freeze(sum(values) // count, max(values) - min(values), self._level_share)
        self._restart(stay)

    def expose(self, reading: array) -> None:
        """Take a reading of the sniff."""
        for channel in self._channels:
            channel.measure(reading)

    def feed(self, reading: array) -> int:
        """Take a reading after the sniff, and return WAITING, BACK, SETTLED or NEW_ODOUR."""
        away = any_falling = rises_again = False
        for channel in self._channels:
            channel.measure(reading)
            rises_again = channel.follow_direction() or rises_again
            away = channel.is_away() or away
            any_falling = any_falling or channel.falling
        if rises_again:
            self._restart(0)
            return NEW_ODOUR
        progress = (SETTLED if self._has_settled() else WAITING) if away else BACK
        if any_falling:
            self._slowest_turns_in = max(self._slowest_turns_in - 1, 0)
        if progress != WAITING or not self._slowest_turns_in:
            # The odour has gone, so from now on a rise in any channel is a new odour.
            for channel in self._channels:
                channel.fall()
        return progress

    def _restart(self, stay: int) -> None:
        self.patience = PATIENCE
        self._until_period = stay
        self._periods = 0
        self._slowest_turns_in = self._lag
        for channel in self._channels:
            channel.rise()

    def _has_settled(self) -> bool:
        """Whether a period ends now in which no channel that is away has come closer."""
        if self._until_period:
            self._until_period -= 1
            return False
        settled = self._periods > 0
        for channel in self._channels:
            peak, left = abs(channel.peak), channel.left
            if channel.away:
                returning = channel.closest - left > max(peak // (2 * BACK_SHARE), channel.small)
                lingering = left > peak // 2 and self._periods < self.patience
                settled = settled and not returning and not lingering
            channel.closest = min(channel.closest, left) if self._periods and channel.away else left
        self._until_period = self._period - 1
        self._periods = min(self._periods + 1, PATIENCE)
        return settled


class _Channel:
    """One channel's response, which is its reading minus the frozen baseline.

    `peak` is the largest response, with its sign. `left` is the present response in the direction
    of the peak, or 0 if it has crossed the baseline. `closest` is the least that was left at the
    end of a period. `small` is half of the least response that can be an onset.
    """

    def __init__(self, index: int) -> None:
        self.index = index
        self.freeze(0, 0, 1)

    def freeze(self, baseline: int, noise: int, level_share: int) -> None:
        self._baseline = baseline
        self.small = abs(baseline) // (2 * level_share)
        self._least_change = noise + 2 * self.small
        self.peak = self.left = self._left_before = self.closest = 0
        self.away = True
        self.rise()

    def measure(self, reading: array) -> None:
        response = reading[self.index] - self._baseline
        if abs(response) > abs(self.peak):
            self.peak = response
        self._left_before = self.left
        self.left = max(response if self.peak > 0 else -response, 0)

    def is_away(self) -> bool:
        """A channel that is back needs more than noise to count as away again."""
        limit = max(abs(self.peak) // BACK_SHARE, self.small)
        self.away = self.left > (limit if self.away else limit + self._least_change)
        return self.away

    def rise(self) -> None:
        self.falling = False
        self._extreme = self.left

    def fall(self) -> None:
        if not self.falling:
            self.falling = True
            self._extreme = max(self.left, self._left_before)

    def follow_direction(self) -> bool:
        """Notice when the response turns, and return whether it rises again after a fall.

        A change must last for two readings, so that a spike does not count.
        """
        low, high = min(self.left, self._left_before), max(self.left, self._left_before)
        margin = self._least_change + self._extreme // TURN_SHARE
        if self.falling:
            rises = low - self._extreme > margin
            self._extreme = min(self._extreme, high)
            return rises
        if self._extreme - high > margin:
            self.fall()
        else:
            self._extreme = max(self._extreme, low)
        return False
