"""Sensirion's replies: big-endian words, each followed by its checksum."""

from micropython import const

from enose.drivers import BAD_CHECKSUM, SensorError

_POLYNOMIAL = const(0x131)


def crc8(high: int, low: int) -> int:
    remainder = (high ^ 0xFF) << 8 | low
    for _ in range(16):
        remainder <<= 1
        if remainder & 0x10000:
            remainder ^= _POLYNOMIAL << 8
    return remainder >> 8


def word(reply: bytearray, index: int) -> int:
    """Word `index` of a reply. Raises SensorError if it came garbled."""
    high, low = reply[3 * index], reply[3 * index + 1]
    if crc8(high, low) != reply[3 * index + 2]:
        raise SensorError(BAD_CHECKSUM)
    return high << 8 | low
