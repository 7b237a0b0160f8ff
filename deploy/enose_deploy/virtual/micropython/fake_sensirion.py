"""Fakes of the SHT3x, SHT4x and SGP40. Each NACKs while it measures, and when it has no reply."""

import errno

import clock
from fake_chip import FakeChip


def checked(word: int) -> bytes:
    """A word followed by its CRC-8."""
    crc = 0xFF
    for byte in (word >> 8, word & 0xFF):
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x31 if crc & 0x80 else crc << 1) & 0xFF
    return bytes((word >> 8, word & 0xFF, crc))


class FakeSensirion(FakeChip):
    """While `garbled` is set, one bit of each reply flips on its way."""

    garbled = False

    def power_on(self) -> None:
        self._reply = b""
        self._ready_at_us = 0

    def write(self, data: bytes) -> None:
        if clock.now_us < self._ready_at_us:
            raise OSError(errno.EIO)
        words, duration_us = self.obey(bytes(data))
        self._reply = b"".join(checked(min(max(round(word), 0), 0xFFFF)) for word in words)
        self._ready_at_us = clock.now_us + duration_us

    def read_into(self, buffer: bytearray) -> None:
        if clock.now_us < self._ready_at_us or not self._reply:
            raise OSError(errno.EIO)
        buffer[:], self._reply = self._reply, b""
        buffer[-2] ^= self.garbled

    def obey(self, command: bytes) -> tuple:
        """The words of the reply, and the microseconds until it is ready."""
        raise NotImplementedError


class FakeSht(FakeSensirion):
    """`values` holds degrees Celsius and percent humidity."""

    def __init__(self, part: str) -> None:
        self._part = part
        self.values = [0.0, 0.0]
        super().__init__()

    def obey(self, command: bytes) -> tuple:
        celsius, percent = self.values
        temperature = (celsius + 45) / 175 * 65535
        if self._part == "sht3x" and command == b"\x24\x00":
            return (temperature, percent / 100 * 65535), 15_500
        if self._part == "sht4x" and command == b"\xfd":
            return (temperature, (percent + 6) / 125 * 65535), 8_300
        raise OSError(errno.EIO)


class FakeSgp40(FakeSensirion):
    """`values` holds the raw count. It heats from the first measurement until told to stop."""

    def __init__(self) -> None:
        self.values = [0.0]
        super().__init__()

    def power_on(self) -> None:
        super().power_on()
        self.heating = False

    def obey(self, command: bytes) -> tuple:
        if command == b"\x36\x15":
            self.heating = False
            return (), 1_000
        arguments = [checked(command[k] << 8 | command[k + 1]) for k in range(2, len(command), 3)]
        if len(arguments) != 2 or command != b"\x26\x0f" + b"".join(arguments):
            raise OSError(errno.EIO)
        self.heating = True
        return self.values, 30_000
