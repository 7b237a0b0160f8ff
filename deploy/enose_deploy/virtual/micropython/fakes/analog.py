"""Fakes of an analogue sensor in its circuit, and of the 74HC4067.

Both are signals. A signal is a function that gives volts.
"""

import machine

from fakes import FakeChip


class FakeSensor(FakeChip):
    """`values` holds the sensor's ohms, or the volts at its output, at each heater step."""

    def __init__(self, settings: dict, channels: list, heater: "dict | None") -> None:
        super().__init__(dict(settings, channels=channels))
        self._heater = heater

    def __call__(self) -> float:
        settings = self.settings
        value = self.values[self._step() if self._heater else 0]
        upper, lower = settings["divider_ohms"] or (0, 1e15)
        if settings["unit"] == "V":
            return value * lower / (upper + lower) if self.plugged else 0.0
        sensor = value if self.plugged else 1e15
        to_supply, to_ground = sensor, settings["load_ohms"]
        if settings.get("load_to") == "supply":
            to_supply, to_ground = to_ground, to_supply
        to_ground = to_ground * (upper + lower) / (to_ground + upper + lower)
        volts = settings["supply_uv"] / 1e6 * to_ground / (to_ground + to_supply)
        return volts * lower / (upper + lower)

    def _step(self) -> int:
        """Return the step whose voltage gives the power that is closest to that of the PWM."""
        heater = self._heater
        volts = heater["supply_v"] * (machine.duties.get(heater["pin"], 0) / 65535) ** 0.5
        misses = [abs(step["volts"] - volts) for step in heater["steps"]]
        return misses.index(min(misses))


class FakeMultiplexer:
    """Pins choose one of `signals`. Just after a switch, half of the old signal remains."""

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
