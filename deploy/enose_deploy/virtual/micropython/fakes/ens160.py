"""A fake of the ENS160."""

import math
from struct import pack

import clock

from fakes import FakeChip, estimate

_MODE, _STATUS, _ESTIMATES, _RESISTANCES = 0x10, 0x20, 0x22, 0x48
_DEEP_SLEEP, _IDLE, _MEASURE = 0, 1, 2
_PERIOD_US = 1_000_000
_WARM_UP_US = 180_000_000


class Fake(FakeChip):
    """`values` holds the ohms of sensing elements 1 and 4, then the estimates of CO2 and VOCs.

    It starts to measure only from the idle mode, and has new data once every second. For the first
    3 minutes its estimates are 0 and marked as not valid. Reading a register clears its new flag.
    """

    def power_on(self) -> None:
        self.registers = bytearray(256)
        self.registers[0:2] = pack("<H", 0x0160)
        self._pointer = self._started_us = self._due_us = 0

    @property
    def heating(self) -> bool:
        return self.registers[_MODE] == _MEASURE

    def value_for(self, place: int, ohms: float) -> float:
        return (ohms, ohms, 400 + estimate(ohms), estimate(ohms))[place]

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        if len(data) != 2 or data[0] != _MODE:
            return
        if data[1] == _MEASURE and self.registers[_MODE] != _IDLE:
            self.registers[_STATUS] = 0x40  # This is the error flag.
            return
        self.registers[_MODE], self.registers[_STATUS] = data[1], 0
        self._started_us, self._due_us = clock.now_us, clock.now_us + _PERIOD_US

    def read_into(self, buffer: bytearray) -> None:
        if self.heating and clock.now_us >= self._due_us:
            self._due_us += ((clock.now_us - self._due_us) // _PERIOD_US + 1) * _PERIOD_US
            self._measure()
        buffer[:] = self.registers[self._pointer : self._pointer + len(buffer)]
        self.registers[_STATUS] &= ~{_ESTIMATES: 0x02, _RESISTANCES: 0x01}.get(self._pointer, 0)

    def _measure(self) -> None:
        first, fourth = (round(2048 * math.log2(max(ohms, 1))) for ohms in self.values[:2])
        self.registers[_RESISTANCES : _RESISTANCES + 8] = pack("<4H", first, 0, 0, fourth)
        warm = clock.now_us - self._started_us >= _WARM_UP_US
        co2, voc = (round(value) if warm else 0 for value in self.values[2:])
        self.registers[_ESTIMATES : _ESTIMATES + 4] = pack("<2H", voc, co2)
        self.registers[_STATUS] = 0x83 if warm else 0x87
