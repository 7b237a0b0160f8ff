"""Noticing a channel whose value no longer changes. A driver cannot see that in one reading."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A channel that changed in this many readings in a row is too noisy to rest for as many readings.
LIVELY = 12


def watchers(config: "dict[str, Any]") -> "list[Stuck | None]":
    """Return a `Stuck` for each gas channel of a board configuration, and None for the others.

    A channel may have two optional keys. "limits" holds the ends of its range, where a healthy
    sensor can stay for ever. "rest_s" is how long it can keep one value anywhere else.
    """
    found: "list[Stuck | None]" = []
    for channel in config["channels"]:
        if config["stuck_s"] and channel["role"] == "sensor":
            rest_s = channel.get("rest_s", 0)
            readings = round(max(config["stuck_s"], rest_s) * config["rate_hz"])
            found.append(Stuck(readings, channel.get("limits"), may_rest=rest_s > 0))
        else:
            found.append(None)
    return found


class Stuck:
    """Watches one channel, which is stuck if it repeats its value `readings` times.

    A noisy channel that suddenly stops changing is found sooner, unless `may_rest` is set. A value
    at or beyond one of the two `limits` never counts as stuck.
    """

    def __init__(
        self, readings: int, limits: "list[int] | None" = None, may_rest: bool = False
    ) -> None:
        self._readings = max(readings, LIVELY)
        self._readings_if_noisy = self._readings if may_rest else LIVELY
        self._limits = limits
        self._value = 0
        self._repeats = 0
        self._changes = LIVELY  # This also catches a channel that is stuck from power-on.

    def feed(self, value: int) -> bool:
        """Take the channel's next value, and return whether the channel is stuck."""
        if value != self._value:
            self._changes = 1 if self._repeats else min(self._changes + 1, LIVELY)
            self._value = value
            self._repeats = 0
            return False
        self._repeats = min(self._repeats + 1, self._readings)
        if self._limits and not self._limits[0] < value < self._limits[1]:
            return False
        noisy = self._changes == LIVELY
        return self._repeats >= (self._readings_if_noisy if noisy else self._readings)
