"""Sensirion's SHT3x and SHT4x. The values are thousandths of a degree Celsius and of a percent."""

from enose.drivers import DONE
from enose.drivers.arithmetic import scale
from enose.drivers.sensirion import word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

    from enose.drivers import Settings, Steps, Values

# Each entry holds the command to measure with high repeatability and no clock stretching, the
# milliseconds that this takes, and the humidity at the lowest and at the highest word.
_PARTS = {
    "sht3x": (b"\x24\x00", 16, 0, 100_000),
    "sht4x": (b"\xfd", 10, -6_000, 119_000),
}


class Driver:
    def __init__(self, settings: "Settings", bus: "I2C") -> None:
        self._bus = bus
        self._address = settings["address"]
        self._measure, self._measuring_ms, self._driest, self._wettest = _PARTS[settings["part"]]

    def run(self, values: "Values") -> "Steps":
        reply = bytearray(6)
        while True:
            self._bus.writeto(self._address, self._measure)
            yield self._measuring_ms
            self._bus.readfrom_into(self._address, reply)
            values[0] = _between(-45_000, 130_000, word(reply, 0))
            values[1] = min(max(_between(self._driest, self._wettest, word(reply, 1)), 0), 100_000)
            yield DONE


def _between(lowest: int, highest: int, count: int) -> int:
    return lowest + scale(count, highest - lowest, 0xFFFF)
