"""Sensirion's SGP40. Its raw count is proportional to the logarithm of its resistance."""

from time import sleep_ms

from enose.drivers import DONE
from enose.drivers.sensirion import raw_count, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

    from enose.drivers import Settings, Steps, Values

# The arguments are 50 %RH and 25 C, each with its checksum. They turn the chip's own compensation
# off, so that a fault of a humidity sensor cannot change this channel.
_MEASURE = b"\x26\x0f\x80\x00\xa2\x66\x66\x93"
_MEASURING_MS = 30
_HEATER_OFF = b"\x36\x15"


class Driver:
    def __init__(self, settings: "Settings", bus: "I2C") -> None:
        self._bus = bus
        self._address = settings["address"]

    def run(self, values: "Values") -> "Steps":
        reply = bytearray(3)
        while True:
            self._bus.writeto(self._address, _MEASURE)
            yield _MEASURING_MS
            self._bus.readfrom_into(self._address, reply)
            values[0] = raw_count(word(reply, 0))
            yield DONE

    def stop(self) -> None:
        try:
            self._bus.writeto(self._address, _HEATER_OFF)
        except OSError:
            sleep_ms(_MEASURING_MS + 1)  # The chip accepts no command while it measures.
            self._bus.writeto(self._address, _HEATER_OFF)
