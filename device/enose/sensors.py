"""Reading all of a rig's channels at its rate, without waiting on any one chip."""

from array import array
from time import ticks_add, ticks_diff, ticks_ms

from machine import I2C, SPI, Pin

from enose.drivers import DONE, LARGEST, NO_ANSWER, SATURATED, SensorError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.drivers import Settings, Steps, Values

_LONGEST_WAIT_MS = 60_000


class Sensors:
    """The chips of a board configuration.

    Once `poll` returns 0, `reading` holds a new integer for each channel, and `faults` holds None
    or the cause of that channel's fault. A faulty channel keeps its last good value.
    """

    def __init__(self, config: "Settings") -> None:
        channels = len(config["channels"])
        self.reading = array("i", [0] * channels)
        self.faults: "list[str | None]" = [None] * channels
        buses = {name: _open_bus(pins) for name, pins in config["buses"].items()}
        self._chips = [_Chip(chip, buses.get(chip.get("bus"))) for chip in config["chips"]]
        self._period_us = round(1_000_000 / config["rate_hz"])
        self._spare_us = 0
        self._due: "Any" = None
        self._measuring = False

    def poll(self) -> int:
        """Do what is due. Return 0 if that completed a reading, or else the ms to the next job."""
        if self._due is None:
            self._due = ticks_ms()
        if not self._measuring and ticks_diff(self._due, ticks_ms()) <= 0:
            self._begin()
        complete = self._measuring
        for chip in self._chips:
            if chip.wake is not None and ticks_diff(chip.wake, ticks_ms()) <= 0:
                chip.step(self.reading, self.faults)
            complete = complete and chip.fresh
        if not complete:
            return self._wait_ms()
        self._measuring = False
        for chip in self._chips:
            chip.fresh = False
        return 0

    def close(self) -> None:
        """Switch off the heaters that can be. A later `poll` starts every chip afresh."""
        for chip in self._chips:
            chip.stop()
            chip.fresh = False
        self._due = None
        self._measuring = False

    def _begin(self) -> None:
        now = ticks_ms()
        self._spare_us += self._period_us
        period_ms = self._spare_us // 1000
        self._spare_us %= 1000
        # A short delay is made up for. After a long one, the missed readings are given up.
        late = ticks_diff(now, self._due) >= period_ms
        self._due = ticks_add(now if late else self._due, period_ms)
        self._measuring = True
        for chip in self._chips:
            if chip.wake is None:
                chip.wake = now

    def _wait_ms(self) -> int:
        now = ticks_ms()
        wait = _LONGEST_WAIT_MS if self._measuring else ticks_diff(self._due, now)
        for chip in self._chips:
            if chip.wake is not None:
                wait = min(wait, ticks_diff(chip.wake, now))
        return max(wait, 1)


class _Chip:
    """A driver, when to resume it, and whether it has given values since the last reading."""

    def __init__(self, settings: "Settings", bus: "I2C | SPI | None") -> None:
        module = __import__("enose.drivers." + settings["driver"], None, None, ("Driver",))
        self._driver = module.Driver(settings, bus)
        self._free_running = getattr(self._driver, "free_running", False)
        self._places = settings["channels"]
        self._values: "Values" = [NO_ANSWER] * len(self._places)
        self._steps: "Steps | None" = None
        self.wake: "Any" = None
        self.fresh = False

    def step(self, reading: "array[int]", faults: "list[str | None]") -> None:
        if self._steps is None:
            self._steps = self._driver.run(self._values)
        try:
            wait = next(self._steps)
        except OSError:
            self._fail(NO_ANSWER)
        except SensorError as error:
            self._fail(error.args[0])
        else:
            if wait != DONE:
                # The current millisecond may be all but over, so it does not count.
                self.wake = ticks_add(ticks_ms(), wait + 1)
                return
            self.wake = ticks_ms() if self._free_running else None
        self._publish(reading, faults)

    def stop(self) -> None:
        """Switch the heater off, and have the next step set the chip up again."""
        self._steps = self.wake = None
        try:
            if hasattr(self._driver, "stop"):
                self._driver.stop()
        except (OSError, SensorError):
            pass  # a chip that does not answer cannot be told anything

    def _fail(self, cause: str) -> None:
        # The heater stays as it is: one garbled reply must not cost a new warm-up.
        self._steps = self.wake = None
        for index in range(len(self._values)):
            self._values[index] = cause

    def _publish(self, reading: "array[int]", faults: "list[str | None]") -> None:
        for index in range(len(self._values)):
            place, value = self._places[index], self._values[index]
            if place is None:
                continue
            if isinstance(value, str):
                faults[place] = value
            elif -LARGEST <= value <= LARGEST:
                reading[place], faults[place] = value, None
            else:
                faults[place] = SATURATED
        self.fresh = True


def _open_bus(bus: "Settings") -> "I2C | SPI":
    if "sda" in bus:
        return I2C(bus["id"], sda=Pin(bus["sda"]), scl=Pin(bus["scl"]), freq=bus["hz"])
    sck, mosi, miso = Pin(bus["sck"]), Pin(bus["mosi"]), Pin(bus["miso"])
    return SPI(bus["id"], baudrate=bus["hz"], polarity=0, phase=0, sck=sck, mosi=mosi, miso=miso)
