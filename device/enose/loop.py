"""The sniff loop decides which readings are clean air, and which make up a window.

It measures time by counting readings, so it needs no clock and no hardware.
"""

from array import array

from enose.onset import Onset, count_readings
from enose.recovery import NEW_ODOUR, SETTLED, WAITING, Recovery
from enose.ring import Ring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.window import Window

WARMING = "warming"
BASELINE = "baseline"
READY = "ready"
SNIFFING = "sniffing"
RECOVERING = "recovering"
FAULT = "fault"

SETTLING_S = 30
# A press and a response belong to the same sniff if they are at most this far apart.
PRESS_S = 5
# Clips have no clean air to wait for, so each window follows the last.
CLIPS = {"trigger": "continuous", "sniff_s": 0, "recovery_s": 0, "interval_s": None}


class Listener:
    """What the sniff loop reports. Each method does nothing until a subclass replaces it."""

    def enter(self, state: str) -> None:
        """The loop has changed to `state`."""

    def begin(self) -> None:
        """A window begins. It replaces any window that is not finished."""

    def take(self, reading: array) -> None:
        """`reading` is the next one of the window."""

    def finish(self) -> None:
        """The window is complete."""

    def miss(self, reason: str) -> None:
        """An odour has arrived that cannot be sniffed."""

    def settle(self) -> None:
        """The sensors did not return to the old baseline, and their level is the new one."""


class SniffLoop:
    """Cuts readings into windows, with the times of the rig's `config`, and tells `listener`.

    `state` is one of the six states above. `in_window` is true from the beginning of a window to
    its end, and `first` is the number of its first reading. While the loop is ready, the latest
    clean air is in `ring`, from the age `clean_age` back.
    """

    def __init__(self, config: "dict[str, Any]", window: "Window", listener: Listener) -> None:
        rate_hz = config["rate_hz"]
        sniff: "dict[str, Any]" = config["sniff"] if window.baseline else CLIPS
        self.window = window
        self.trigger = sniff["trigger"]
        self.state = WARMING
        self.in_window = False
        self.first = 0
        self._listener = listener

        duty_cycle = config.get("duty_cycle") or {"scans": 1, "sleeps": 0}
        scans, sleeps = duty_cycle["scans"], duty_cycle["sleeps"]
        self.average_rate_hz = rate_hz * scans / (scans + sleeps)
        self._warm_up = count_readings(config["warm_up_s"], self.average_rate_hz)
        self._scans_per_start = _common_divisor(window.readings, scans)
        self._least_recovery = count_readings(sniff["recovery_s"], rate_hz)
        self._interval = count_readings(sniff["interval_s"] or 0, rate_hz)
        self._press_reach = count_readings(PRESS_S, rate_hz) if window.follows_response else 0
        # The rig's sniff may be longer than the window, and the odour may stay for all of it.
        rig_sniff = count_readings(sniff["sniff_s"], rate_hz)
        self._rest_of_sniff = max(rig_sniff - (window.readings - window.baseline), 0)

        self._onsets = [
            (c, Onset(window.rate_hz, window.level_share)) for c in window.onset_channels
        ]
        late, span = (self._onsets[0][1].late, self._onsets[0][1].span) if self._onsets else (0, 0)
        self.clean_age = late + max(window.onset_delay, 0)
        self._press_after_onset = late + self._press_reach
        self._known_at_onset = max(window.baseline + late + window.onset_delay, 1)
        self._steady = max(window.baseline + self.clean_age, span)
        self.ring = Ring(window.baseline + self.clean_age + 1, len(config["channels"]))
        self.recovery = Recovery(
            window.gas_channels,
            max(count_readings(SETTLING_S, rate_hz), 5),
            window.level_share,
        )

        self._number = -1
        self._countdown = self._warm_up
        self._cooled = 0
        self._timer = 0
        self._taken = 0
        self._exposed = False  # An odour has come, and the sensors have not recovered from it.
        self._recovered = False  # They have just recovered, and the new baseline is not complete.
        self._aligned = False  # The window has its final place.
        self._pressed = False

    def feed(self, number: int, reading: array, faults: "list[str | None]", scan: int = 0) -> None:
        """Take the reading with this `number`, and each channel's fault or None.

        With a duty cycle, `scan` counts the readings since the heater last slept.
        """
        if self._number < 0 and self.state == READY:  # See `skip_baseline`.
            self.ring.fill(reading)
        self._number = number
        self._timer = max(self._timer - 1, 0)
        for channel in self.window.channels:
            if faults[channel]:
                self._fail()
                return
        if self.state == FAULT:
            self._enter(WARMING, self._cooled)
        self._countdown = max(self._countdown - 1, 0)
        self.ring.add(reading)
        if self.in_window and not self._taken and scan % self._scans_per_start:
            self.first += 1  # A clip starts at the same scan as the clips in training did.
        elif self.in_window:
            self._sniff(reading, faults)
        elif self.state == READY:
            self._await_odour(reading, faults)
        elif self.state == BASELINE:
            self._collect_baseline(reading, faults)
        elif self.state == RECOVERING:
            self._recover(reading)
        elif not self._countdown:
            self._resume()

    def start(self) -> bool:
        """Take a press of the button, the timer or a command. Returns whether it has a sniff.

        A clip in progress starts again.
        """
        baseline = self.window.baseline
        if self.state == SNIFFING and baseline:
            # The response may have started the sniff just before this press.
            belongs = not self._pressed and self._countdown > 0
            self._pressed = True
            return belongs
        if self.state not in (READY, SNIFFING):
            return False
        self._pressed = True
        self._timer = self._interval
        self._enter(SNIFFING, self._press_reach + self.clean_age)
        if not self.in_window or not baseline:
            self._aligned = not (baseline and self._press_reach)
            self._begin(baseline, 0)
        return True

    def is_late_press(self) -> bool:
        """Whether a press now belongs to the last window, which was too short to wait for it."""
        onset = self.first + self.window.baseline + self.window.onset_delay
        return self.state == RECOVERING and self._number - onset < self._press_after_onset

    def renew_baseline(self) -> None:
        """Take the present air as clean, and the sensors as warm."""
        if self.state not in (SNIFFING, FAULT):
            self._exposed = self._recovered = self.in_window = False
            self._resume()

    def skip_baseline(self) -> None:
        """Be ready from the first reading on, to replay a recording. Call this before `feed`.

        The first reading then stands for any clean air that the recording lacks, as in training.
        """
        if self.window.baseline:
            self._enter(READY)
        else:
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
            self.in_window = False
            self._enter(FAULT)
        self._cooled = min(self._cooled + 1, self._warm_up)

    def _resume(self) -> None:
        """Go on towards the next window."""
        self.in_window = False
        if self._exposed:
            self._enter(RECOVERING, self._least_recovery)
        elif self.window.baseline:
            for _, onset in self._onsets:
                onset.reset()
            self._enter(BASELINE, self._steady)
        else:
            self._enter(READY)
            if self.trigger == "continuous":
                self.start()

    def _odour_arrives(self, reading: array, faults: "list[str | None]") -> bool:
        arrived = False
        for channel, onset in self._onsets:
            if faults[channel]:
                onset.reset()
            elif onset.feed(reading[channel]):
                arrived = True
        return arrived

    def _collect_baseline(self, reading: array, faults: "list[str | None]") -> None:
        if self._recovered and self.recovery.feed(reading) == NEW_ODOUR:
            self._miss("before the baseline was complete")
        elif self._odour_arrives(reading, faults):
            self._resume()
        elif not self._countdown:
            self._recovered = False
            self._enter(READY)

    def _await_odour(self, reading: array, faults: "list[str | None]") -> None:
        if self._odour_arrives(reading, faults):
            # With any other trigger, the loop stays ready and the window waits for its press.
            self._pressed = False
            self._enter(SNIFFING if self.trigger == "onset" else READY, self._press_reach)
            self._align()
            self._conclude()
        elif self.trigger == "timer" and not self._timer:
            self.start()

    def _sniff(self, reading: array, faults: "list[str | None]") -> None:
        if not self._aligned and self._odour_arrives(reading, faults):
            self._align()
        else:
            self._take(reading)
        self._conclude()

    def _align(self) -> None:
        """Begin the window, or begin it again, at the onset that has just been found."""
        self._aligned = True
        self._begin(self._known_at_onset, self.clean_age)

    def _begin(self, past: int, clean_age: int) -> None:
        """Begin a window whose first `past` readings are in the ring already."""
        if self.window.baseline:
            self.recovery.freeze(self.ring, clean_age, self.window.baseline, self._rest_of_sniff)
            self._exposed = True
        self.in_window = True
        self.first = self._number + 1 - past
        self._taken = 0
        self._listener.begin()
        for age in range(past - 1, -1, -1):
            self._take(self.ring.get(age))

    def _take(self, reading: array) -> None:
        self.recovery.expose(reading)
        if self._taken < self.window.readings:
            self._listener.take(reading)
            self._taken += 1

    def _conclude(self) -> None:
        """End the window if it is full, and if neither a press nor a response can still come."""
        if self.state == READY and self.trigger == "timer" and not self._timer:
            self.start()
        if self.state == READY:
            if not self._countdown:
                self._miss("when no sniff was asked for")
        elif self._taken == self.window.readings and (self._aligned or not self._countdown):
            self._listener.finish()
            self._resume()

    def _recover(self, reading: array) -> None:
        progress = self.recovery.feed(reading)
        if progress == NEW_ODOUR:
            self._miss("before the sensors had recovered")
        elif progress != WAITING and not self._countdown:
            if progress == SETTLED:
                self._listener.settle()
            self._exposed, self._recovered = False, True
            self._resume()

    def _miss(self, reason: str) -> None:
        self._exposed = True
        self._listener.miss(reason)
        self._resume()


def _common_divisor(a: int, b: int) -> int:
    """The greatest common divisor, which MicroPython's `math` lacks."""
    while b:
        a, b = b, a % b
    return a
