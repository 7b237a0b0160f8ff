"""Converting the raw numbers of a BME680 or BME688 to physical units, with the chip's constants.

These are Bosch's floating-point formulas, regrouped so that they run in 31-bit integers. The
constants keep the names that Bosch gives them.
"""

from struct import unpack

from enose.drivers import BAD_REPLY, SensorError
from enose.drivers.arithmetic import scale

# The BME680's corrections for each of its 16 gas ranges, in thousandths.
_K1 = (0, 0, 0, 0, 0, -10, 0, -8, 0, 0, -2, -5, 0, -10, 0, 0)
_K2 = (0, 0, 0, 0, 1, 7, 0, -8, -1, 0, 0, 0, 0, 0, 0, 0)
_AMBIENT_C = 25  # This is fixed, so that a heater step is the same in every recording.


class Calibration:
    """`first`, `second` and `third` are the 23, 14 and 5 bytes that hold the constants."""

    def __init__(self, first: bytes, second: bytes, third: bytes) -> None:
        self._t2, self._t3 = unpack("<hb", first[:3])
        self._p1, self._p2, self._p3 = unpack("<Hhb", first[4:9])
        self._p4, self._p5, self._p7, self._p6 = unpack("<hhbb", first[10:16])
        self._p8, self._p9, self._p10 = unpack("<hhB", first[18:])
        self._h1 = second[2] << 4 | second[1] & 0x0F
        self._h2 = second[0] << 4 | second[1] >> 4
        self._h3, self._h4, self._h5, self._h6, self._h7 = unpack("<bbbBb", second[3:8])
        self._t1, self._g2, self._g1, self._g3 = unpack("<Hhbb", second[8:])
        self._heat_value, _, ranges, _, errors = unpack("<bBBBb", third)
        self._heat_range = ranges >> 4 & 3
        self._range_error = errors >> 4
        if self._p1 in (0, 0xFFFF):
            raise SensorError(BAD_REPLY)

    def fine_temperature(self, raw: int) -> int:
        """Return the temperature in 1/5120 of a degree, which the formulas call `fine`."""
        rise = raw - (self._t1 << 4)
        return scale(rise, self._t2, 1 << 14) + scale(scale(rise, rise, 1 << 20), self._t3, 1 << 10)

    def temperature(self, fine: int) -> int:
        """Return the temperature in thousandths of a degree Celsius."""
        return scale(fine, 1000, 5120)

    def humidity(self, raw: int, fine: int) -> int:
        """Return the relative humidity in thousandths of a percent."""
        sixteenths = (raw - (self._h1 << 4) << 4) - scale(fine, self._h3, 640)
        squared = scale(fine, fine, 5120 * 320)  # 16 times the square of the temperature
        gain = (1 << 20) + scale(fine, self._h4, 80) + (squared * self._h5 >> 4)
        linear = scale(scale(sixteenths, self._h2 * 1000, 1 << 22), gain, 1 << 20)
        curvature = (self._h6 << 7) + scale(fine, self._h7, 5120)
        result = linear + scale(scale(linear, linear, 16_000), curvature, 1 << 17)
        return min(max(result, 0), 100_000)

    def pressure(self, raw: int, fine: int) -> int:
        """Return the pressure in pascals."""
        warmth = (fine >> 1) - 64_000
        squared = scale(warmth, warmth, 1 << 14)
        offset = (self._p4 << 4) + (squared * self._p6 >> 17) + scale(warmth, self._p5, 1 << 13)
        drift = (squared * self._p3 >> 10) + scale(warmth, self._p2, 1 << 10)  # in units of 2**-24
        span = (self._p1 << 6) + scale(drift, self._p1, 1 << 18)
        rough = scale((1 << 20) - raw - offset, 6250 << 6, span)
        squared = scale(rough, rough, 1 << 16)
        cubed = scale(squared, rough, 1 << 18)
        correction = (
            (self._p7 << 7)
            + scale(rough, self._p8, 1 << 15)
            + scale(squared, self._p9, 1 << 15)
            + scale(cubed, self._p10, 1 << 7)
        )
        return rough + (correction + 16 >> 4)

    def bme680_ohms(self, raw: int, gas_range: int) -> int:
        span = (1340 + 5 * self._range_error) * (1000 + _K1[gas_range])
        middle = scale(16_000_000, 1000, 1000 + _K2[gas_range])
        return (scale(middle, span, span + 1000 * (raw - 512)) >> gas_range) + 1 >> 1

    def bme688_ohms(self, raw: int, gas_range: int) -> int:
        return scale(2_000_000, 1 << 18 - gas_range, 4096 + 3 * (raw - 512)) + 1 >> 1

    def heater_code(self, celsius: int) -> int:
        """Return the register value for a heater temperature. Floats allocate, so call it once."""
        slope = 0.00235 + 0.0005 * self._g2 / 32768
        ohms = (self._g1 / 16 + 49) * (1 + slope * celsius) + self._g3 * _AMBIENT_C / 1024
        trimmed = ohms * 4 / (4 + self._heat_range) / (1 + 0.002 * self._heat_value)
        code = int(3.4 * (trimmed - 25))
        if not 0 <= code <= 0xFF:
            raise SensorError(BAD_REPLY)
        return code
