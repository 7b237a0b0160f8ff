"""A fake of the ADS1115."""

import clock

from fakes import FakeChip


class Fake(FakeChip):
    """It keeps the old result until a conversion ends, and ignores a start while it is busy.

    `slowness` multiplies the time of each conversion. On a real chip it can be up to 1.1.
    """

    _FULL_SCALES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256)
    _SAMPLES_PER_S = (8, 16, 32, 64, 128, 250, 475, 860)
    slowness = 1.08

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
        signal = self.signals.get((self.config >> 12) - 4)  # Codes 0 to 3 are pairs of inputs.
        code = round(
            (signal() if signal else 0) / self._FULL_SCALES_V[self.config >> 9 & 7] * 32768
        )
        # A grounded input reads a little below zero.
        self._result, self._coming = self._coming, min(code, 32767) or -2
        seconds = self.slowness / self._SAMPLES_PER_S[self.config >> 5 & 7]
        self._idle_at_us = clock.now_us + int(seconds * 1e6)
