"""What the fakes of Sensirion's chips share. They do not answer while busy or without a reply."""

import errno

import clock

from fakes import FakeChip


def checked(word: int) -> bytes:
    """Return a word followed by its CRC-8."""
    crc = 0xFF
    for byte in (word >> 8, word & 0xFF):
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x31 if crc & 0x80 else crc << 1) & 0xFF
    return bytes((word >> 8, word & 0xFF, crc))


class FakeSensirion(FakeChip):
    """While `garbled` is set, one bit of each reply is wrong."""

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
        """Return the words of the reply, and the microseconds until it is ready."""
        raise NotImplementedError
