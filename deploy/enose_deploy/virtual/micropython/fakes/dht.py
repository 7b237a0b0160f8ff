"""A fake of the DHT11 and the DHT22."""

import clock
import machine

from fakes import FakeChip

_START_US = {"dht11": (18_000, 30_000), "dht22": (800, 20_000)}
_POWER_ON_US = 1_000_000
_PERIOD_US = 2_000_000


class Fake(FakeChip):
    """`values` holds degrees Celsius and percent humidity.

    Each frame holds the measurement that was made after the previous frame. The chip is silent
    just after power-on, if it is asked again within 2 s, or if the start pulse has a wrong length.
    One bit is wrong in every `garbled_every`th frame.
    """

    garbled_every = 7

    def connect(self, buses: dict) -> None:
        machine.on_change[self.settings["pin"]] = self._line_changed

    def power_on(self) -> None:
        self._low_since_us = clock.now_us
        self._awake_us = clock.now_us + _POWER_ON_US
        self._frames = 0
        self.data = [0, 0, 0, 0]

    def measure(self) -> list:
        """Return the four data bytes for `values`."""
        celsius, percent = self.values
        tenths, sign = round(10 * abs(celsius)), 0x80 if celsius < 0 else 0
        if self.settings["part"] == "dht11":
            return [round(percent), 0, tenths // 10, sign | tenths % 10]
        humidity = round(10 * percent)
        return [humidity >> 8, humidity & 0xFF, sign | tenths >> 8, tenths & 0xFF]

    def _line_changed(self, level: int) -> None:
        if level == 0:
            self._low_since_us = clock.now_us
            return
        shortest_us, longest_us = _START_US[self.settings["part"]]
        started = shortest_us <= clock.now_us - self._low_since_us <= longest_us
        if self.plugged and started and clock.now_us >= self._awake_us:
            self._awake_us = clock.now_us + _PERIOD_US
            self._send(self.data + [sum(self.data) & 0xFF])
            self.data = self.measure()

    def _send(self, frame: list) -> None:
        self._frames += 1
        frame[1] ^= self._frames % self.garbled_every == 0
        bits = [70 if byte << bit & 0x80 else 27 for byte in frame for bit in range(8)]
        # The board sometimes sees the short pulse before the chip's answer, and sometimes not.
        machine.pulses[self.settings["pin"]] = [20] * (self._frames % 2) + [80] + bits
