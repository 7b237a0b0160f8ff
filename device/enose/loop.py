"""The sniff loop: which readings are clean air, and which make up a window.

It keeps time by counting readings, so no clock can wrap under it.
"""

from array import array

from enose.onset import Onset, count_readings
from enose.recovery import SETTLED, WAITING, Recovery
from enose.ring import Ring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.app import App

WARMING = "warming"
BASELINE = "baseline"
READY = "ready"
SNIFFING = "sniffing"
RECOVERING = "recovering"
FAULT = "fault"

SETTLING_S = 30
# Clips have no clean air to wait for: each window follows the last.
CLIPS = {"trigger": "continuous", "recovery_s": 0, "interval_s": None, "onset_percent": 100}


class SniffLoop:
    """Turns readings into windows of `readings`, of which the first `baseline` are clean air.

    It tells `listener` each new state (`enter`), the start of a window (`begin`), its readings
    (`take`) and the end of a whole one (`finish`). A fault in a `needed` channel stops it.
    `first` is the number of the window's first reading.
    """

    def __init__(
        self,
        config: "dict[str, Any]",
        baseline: int,
        readings: int,
        needed: list[int],
        listener: "App",
    ) -> None:
        rate_hz = config["rate_hz"]
        sniff: "dict[str, Any]" = config["sniff"] if baseline else CLIPS
        channels = config["channels"]
        level_share = round(100 / sniff["onset_percent"])
        gas = [c for c in range(len(channels)) if baseline and channels[c]["role"] == "sensor"]
        self.baseline = baseline
        self.readings = readings
        self.trigger = sniff["trigger"]
        self.state = WARMING
        self.first = 0
        self._number = -1
        self._needed = needed
        self._listener = listener
        self._warm_up = count_readings(config["warm_up_s"], rate_hz)
        self._least_recovery = count_readings(sniff["recovery_s"], rate_hz)
        self._interval = count_readings(sniff["interval_s"] or 0, rate_hz)
        # Sensors that a pruned model ignores still mark the onset, as they did in its training.
        self._onsets = [(channel, Onset(rate_hz, level_share)) for channel in gas]
        self.late = self._onsets[0][1].late if gas else 0
        self._steady = max(baseline + self.late, self._onsets[0][1].span) if gas else 0
        self.ring = Ring(baseline + self.late + 1, len(channels))
        self.recovery = Recovery(
            [channel for channel in gas if channel in needed],
            max(count_readings(SETTLING_S, rate_hz), 5),
            level_share,
        )
        self._exposed = False
        self._countdown = self._warm_up
        self._cooled = 0
        self._timer = 0
        self._taken = 0

    def feed(self, number: int, reading: array, faults: "list[str | None]") -> None:
        """Take the reading with this `number`, and each channel's fault or None."""
        self._number = number
        self._timer = max(self._timer - 1, 0)
        for channel in self._needed:
            if faults[channel]:
                self._fail()
                return
        if self.state == FAULT:
            self._enter(WARMING, self._cooled)
        self._countdown = max(self._countdown - 1, 0)
        self.ring.add(reading)
        if self.state == SNIFFING:
            self._take(reading)
        elif self.state == RECOVERING:
            self._recover(reading)
        elif self.state != WARMING:
            self._watch(reading, faults)
        elif not self._countdown:
            self._resume()

    def start(self) -> bool:
        """Start a sniff with the next reading, if one can start. A clip can start over."""
        if self.state != READY and (self.baseline or self.state != SNIFFING):
            return False
        self._start(0)
        return True

    def renew_baseline(self) -> None:
        """Take the present air as clean, and the sensors as warm."""
        if self.state not in (SNIFFING, FAULT):
            self._exposed = False
            self._resume()

    def _enter(self, state: str, countdown: int = 0) -> None:
        self._countdown = countdown
        if state != self.state:
            self.state = state
            self._listener.enter(state)

    def _fail(self) -> None:
        """An unplugged sensor cools, so it warms for as long as it was away, up to the warm-up."""
        if self.state != FAULT:
            self._cooled = self._countdown if self.state == WARMING else 0
            self._enter(FAULT)
        self._cooled = min(self._cooled + 1, self._warm_up)

    def _resume(self) -> None:
        if self._exposed:
            self._enter(RECOVERING, self._least_recovery)
        elif self.baseline:
            for _, onset in self._onsets:
                onset.reset()
            self._enter(BASELINE, self._steady)
        else:
            self._enter(READY)
            if self.trigger == "continuous":
                self._start(0)

    def _watch(self, reading: array, faults: "list[str | None]") -> None:
        arrived = False
        for channel, onset in self._onsets:
            if faults[channel]:
                onset.reset()
            elif onset.feed(reading[channel]):
                arrived = True
        if self.state == BASELINE:
            if arrived:
                self._resume()
            elif not self._countdown:
                self._enter(READY)
        elif arrived and self.trigger == "onset":
            self._start(self.late)
        elif arrived:
            self._freeze(self.late)
            self._resume()
        elif self.trigger == "timer" and not self._timer:
            self._start(0)

    def _freeze(self, late: int) -> None:
        self.recovery.freeze(self.ring.mean(late, self.baseline))
        self._exposed = True

    def _start(self, late: int) -> None:
        """Start a sniff whose first `late` readings are in the ring already."""
        if self.baseline:
            self._freeze(late)
        past = self.baseline + late
        self.first = self._number + 1 - past
        self._taken = 0
        self._timer = self._interval
        self._enter(SNIFFING)
        self._listener.begin()
        for age in range(past - 1, max(past - self.readings, 0) - 1, -1):
            self._take(self.ring.get(age))

    def _take(self, reading: array) -> None:
        self.recovery.expose(reading)
        self._listener.take(reading)
        self._taken += 1
        if self._taken == self.readings:
            self._listener.finish()
            self._resume()

    def _recover(self, reading: array) -> None:
        progress = self.recovery.feed(reading)
        if progress == WAITING or self._countdown:
            return
        if progress == SETTLED:
            self._listener.notice("new_baseline", "the sensors settled away from the old baseline")
        self.renew_baseline()
