"""A fake of the Grove Multichannel Gas Sensor v2."""

import clock

from fakes import FakeChip

_COLD_COUNT = 5


class Fake(FakeChip):
    """`values` holds four counts. It starts cold. A read that is too early gets the last reply."""

    def power_on(self) -> None:
        self.heating = False
        self._count = self._coming = self._ready_at_us = 0

    def write(self, data: bytes) -> None:
        if data[0] in (0xFE, 0xFF):
            self.heating = data[0] == 0xFE
        elif data[0] in (1, 3, 5, 7):
            count = round(self.values[data[0] // 2]) if self.heating else _COLD_COUNT
            self._count, self._coming = self._coming, count
            self._ready_at_us = clock.now_us + 1000

    def read_into(self, buffer: bytearray) -> None:
        count = self._coming if clock.now_us >= self._ready_at_us else self._count
        buffer[:] = count.to_bytes(4, "little")
