"""Sensirion's replies, which are big-endian words that are each followed by a checksum."""

from micropython import const

from enose.drivers import BAD_CHECKSUM, NO_SIGNAL, SATURATED, SensorError

_POLYNOMIAL = const(0x131)


def crc8(high: int, low: int) -> int:
    remainder = (high ^ 0xFF) << 8 | low
    for _ in range(16):
        remainder <<= 1
        if remainder & 0x10000:
            remainder ^= _POLYNOMIAL << 8
    return remainder >> 8


def word(reply: bytearray, index: int) -> int:
    """Return word number `index` of a reply. Raise SensorError if its checksum is wrong."""
    high, low = reply[3 * index], reply[3 * index + 1]
    if crc8(high, low) != reply[3 * index + 2]:
        raise SensorError(BAD_CHECKSUM)
    return high << 8 | low


def raw_count(value: "int | str") -> "int | str":
    """Return the raw count of a gas sensor, or a fault if it is at an end of its range."""
    return SATURATED if value == 0xFFFF else value or NO_SIGNAL
