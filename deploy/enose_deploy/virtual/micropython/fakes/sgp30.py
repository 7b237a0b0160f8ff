"""A fake of the SGP30."""

import errno
import math

import clock

from fakes import estimate
from fakes.sensirion import FakeSensirion

_FIXED_US = 15_000_000


class Fake(FakeSensirion):
    """`values` holds the two raw counts, then the estimates of CO2 and VOCs.

    The chip must be started after every power-on. Before that, and for 15 s afterwards, it always
    estimates 400 and 0.
    """

    def power_on(self) -> None:
        super().power_on()
        self.heating = False
        self._started_us = 0

    def general_call(self, data: bytes) -> None:
        if data == b"\x06":
            self.power_on()

    def value_for(self, place: int, ohms: float) -> float:
        log = math.log(ohms)
        return (1300 * log, 1700 * log, 400 + estimate(ohms), estimate(ohms))[place]

    def obey(self, command: bytes) -> tuple:
        if command == b"\x20\x03":
            self.heating, self._started_us = True, clock.now_us
            return (), 10_000
        if command == b"\x20\x08":
            valid = self.heating and clock.now_us - self._started_us >= _FIXED_US
            return self.values[2:] if valid else (400, 0), 12_000
        if command == b"\x20\x50":
            return self.values[:2], 25_000
        if command == b"\x20\x15":
            return (0x8A3C, 0x8D11) if self.heating else (0, 0), 10_000
        raise OSError(errno.EIO)
