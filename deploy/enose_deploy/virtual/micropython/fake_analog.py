"""Fakes of a sensor in its circuit, the 74HC4067, the ADS1115 and the MCP3008."""

import clock
import machine
from fake_chip import FakeChip


class FakeSensor:
    """A signal. `values` holds the sensor's ohms, or its output's volts, at each heater step."""

    def __init__(self, settings: dict, heater: "dict | None" = None) -> None:
        self._settings, self._heater = settings, heater
        self.values = [0.0] * (len(heater["steps"]) if heater else 1)
        self.plugged = True

    def __call__(self) -> float:
        if not self.plugged:
            return 0.0  # the load pulls the input to ground
        settings = self._settings
        volts = value = self.values[self._step() if self._heater else 0]
        upper, lower = settings["divider_ohms"] or (0, 1e15)
        if settings["unit"] == "ohm":
            to_ground = 1 / (1 / settings["load_ohms"] + 1 / (upper + lower))
            volts = settings["supply_uv"] / 1e6 * to_ground / (to_ground + value)
        return volts * lower / (upper + lower)

    def unplug(self) -> None:
        self.plugged = False

    def plug(self) -> None:
        self.plugged = True

    def _step(self) -> int:
        """The step whose voltage heats most nearly as the PWM does."""
        heater = self._heater
        volts = heater["supply_v"] * (machine.duties.get(heater["pin"], 0) / 65535) ** 0.5
        misses = [abs(step["volts"] - volts) for step in heater["steps"]]
        return misses.index(min(misses))


class FakeMultiplexer:
    """A signal chosen by pins. The first look after a switch is half the last one's."""

    def __init__(self, pins: list) -> None:
        self._pins = pins
        self.signals = {}
        self._held_v = 0.0
        self._position = None

    def __call__(self) -> float:
        position = sum(machine.levels.get(pin, 0) << bit for bit, pin in enumerate(self._pins))
        volts = self.signals[position]() if position in self.signals else 0.0
        if position != self._position:
            volts = (volts + self._held_v) / 2
        self._position, self._held_v = position, volts
        return volts


class FakeAds1115(FakeChip):
    """Its result is stale until a conversion ends, and a start while it is busy does nothing.

    `slowness` stretches each conversion; a real chip's may be up to 1.1.
    """

    _FULL_SCALES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256)
    _SAMPLES_PER_S = (8, 16, 32, 64, 128, 250, 475, 860)

    def __init__(self) -> None:
        self.signals = {}
        self.slowness = 1.08
        super().__init__()

    def power_on(self) -> None:
        self.config = 0x0583
        self._pointer = self._result = self._coming = self._idle_at_us = 0

    def write(self, data: bytes) -> None:
        self._pointer = data[0] & 3
        if len(data) == 3 and self._pointer == 1:
            self.config = (data[1] & 0x7F) << 8 | data[2]
            if data[1] & 0x80 and clock.now_us >= self._idle_at_us:
                self._convert()

    def read_into(self, buffer: bytearray) -> None:
        idle = clock.now_us >= self._idle_at_us
        word = self._coming if idle else self._result
        if self._pointer == 1:
            word = self.config | (0x8000 if idle and self.config & 0x0100 else 0)
        buffer[0], buffer[1] = word >> 8 & 0xFF, word & 0xFF

    def _convert(self) -> None:
        signal = self.signals.get((self.config >> 12) - 4)  # codes 0 to 3 are pairs of inputs
        code = round(
            (signal() if signal else 0) / self._FULL_SCALES_V[self.config >> 9 & 7] * 32768
        )
        # A grounded input reads a little below zero.
        self._result, self._coming = self._coming, min(code, 32767) or -2
        seconds = self.slowness / self._SAMPLES_PER_S[self.config >> 5 & 7]
        self._idle_at_us = clock.now_us + int(seconds * 1e6)


class FakeMcp3008(FakeChip):
    """It converts once for each rise of its select pin, and leaves the leading bits floating."""

    def __init__(self, select_pin: int, reference_v: float) -> None:
        self.signals = {}
        self._select_pin, self._reference_v = select_pin, reference_v
        machine.spi_chips[select_pin] = self
        machine.on_change[select_pin] = self._select_changed
        super().__init__()

    def power_on(self) -> None:
        self._ready = machine.levels.get(self._select_pin, 0) == 1

    def exchange(self, sent: bytes, received: bytearray) -> None:
        if self._ready and sent[0] == 1:
            signal = self.signals.get((sent[1] >> 4) - 8)  # codes 0 to 7 are pairs of inputs
            code = min(round((signal() if signal else 0) / self._reference_v * 1024), 1023)
            received[1], received[2] = 0xF8 | code >> 8, code & 0xFF
        self._ready = False

    def _select_changed(self, level: int) -> None:
        self._ready = self._ready or level == 1
