"""The simulated air around the virtual board's sensors.

Time stands still whenever the board waits for an odour, until the desktop says `go`. So a run
takes no longer than it must, and gives the same readings every time.
"""

import math
import random
import select
import sys

import clock
from wiring import Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOAD_OHMS = 20_000
CLIMATE_NOISE = 0.002


class Air:
    """`sensors` has each gas channel's [clean ohms, rise_s, recovery_s]; `climate` is by unit.

    A sensor's level is the logarithm of its resistance over that in clean air.
    """

    def __init__(
        self,
        config: "dict[str, Any]",
        sensors: "list[list[float]]",
        climate: "dict[str, float]",
        noise: float,
        seed: int,
    ) -> None:
        self.wiring = Wiring(config)
        self.commands = {"level": self._set_level, "go": self._go}
        self._config = config
        self._sensors = sensors
        self._climate = climate
        self._noise = noise
        self._levels = [0.0] * len(sensors)
        self._targets = [0.0] * len(sensors)
        self._waiting = True
        self._stdin = select.poll()
        self._stdin.register(sys.stdin, select.POLLIN)
        clock.on_sleep = self._wait
        random.seed(seed)
        self._move()

    def on_event(self, event: "dict[str, Any]") -> None:
        if event["event"] == "reading":
            self._move()
        elif event["event"] == "sniff":
            self._targets = [0.0] * len(self._sensors)
        elif event["event"] == "state" and event["state"] == "ready":
            self._waiting = True

    def _set_level(self, argument: str) -> None:
        sensor, level = argument.split()
        self._targets[int(sensor)] = float(level)

    def _go(self, _: str) -> None:
        self._waiting = False
        if not self._config["sniff"]:  # A clip is of an odour in which the sensors have settled.
            self._levels = list(self._targets)
            self._move()

    def _wait(self, _: int) -> None:
        while self._waiting and not self._stdin.poll(100):
            pass

    def _move(self) -> None:
        """Set every channel to its value one reading later."""
        sensor = 0
        for index, channel in enumerate(self._config["channels"]):
            if channel["role"] != "sensor":
                value = self._climate.get(channel["unit"], 1.0) * (1 + CLIMATE_NOISE * _normal())
                self.wiring.set(index, value)
                continue
            clean_ohms, rise_s, recovery_s = self._sensors[sensor]
            target = self._targets[sensor]
            left = math.exp(-1 / self._config["rate_hz"] / (rise_s if target else recovery_s))
            self._levels[sensor] = target + (self._levels[sensor] - target) * left
            ohms = clean_ohms * math.exp(self._levels[sensor] + self._noise * _normal())
            self.wiring.set(index, _in_unit(ohms, channel))
            sensor += 1


def _in_unit(ohms: float, channel: "dict[str, Any]") -> float:
    if channel["unit"] == "ohm":
        return ohms
    if channel["transform"] == "none":  # The SGP40 gives a logarithm.
        return 2800 * math.log(ohms)
    share = LOAD_OHMS / (LOAD_OHMS + ohms)
    return share * (3.0 if channel["unit"] == "V" else 1000)


def _normal() -> float:
    return math.sqrt(-2 * math.log(1 - random.random())) * math.cos(2 * math.pi * random.random())
