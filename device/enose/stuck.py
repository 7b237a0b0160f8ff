"""Noticing a channel whose value no longer changes, which no driver can see in one reading."""

# A channel that changed on this many readings in a row is too noisy to rest for as many.
LIVELY = 12


class Stuck:
    """Watches one channel. A coarse ADC may rest in clean air, for up to `limit` readings."""

    def __init__(self, limit: int) -> None:
        self._limit = max(limit, LIVELY)
        self._value = 0
        self._repeats = 0
        self._changes = LIVELY  # A channel that is stuck from power-up has no past to show.

    def feed(self, value: int) -> bool:
        """Take a reading, and tell whether the channel is stuck."""
        if value != self._value:
            self._changes = 1 if self._repeats else min(self._changes + 1, LIVELY)
            self._value = value
            self._repeats = 0
            return False
        self._repeats = min(self._repeats + 1, self._limit)
        return self._repeats >= (LIVELY if self._changes == LIVELY else self._limit)
