"""The BME688 in parallel mode, in which Bosch's BME AI-Studio records.

The chip steps through the heater profile by itself. Every 140 ms it writes one of three data
fields in turn, and the last field of each step holds that step's gas measurement.
"""

from micropython import const

from enose.drivers import DONE, MISSED_STEP, TIMED_OUT, SensorError, bme68x

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

    from enose.drivers import Settings, Steps, Values

_SHARED_TIME = const(0x6E)
_HUMIDITY_ONCE = const(0x01)
_MEASURE = const(0b010_101_10)  # temperature twice, pressure 16 times, parallel mode
_MEASURING_MS = const(41)  # 1963 us for each of those 19 conversions, and 4293 us besides
_TICK_MS = const(140)
_SHARED_UNIT_US = const(477)
_POLL_MS = const(100)
_MOST_EMPTY_POLLS = const(10)


class Driver:
    free_running = True

    def __init__(self, settings: "Settings", bus: "I2C") -> None:
        self._chip = bme68x.Bme68x(settings, bus)
        self._heater = settings["heater"]

    def run(self, values: "Values") -> "Steps":
        chip = self._chip
        chip.reset()
        yield bme68x.RESET_MS
        self._start()
        fields = bytearray(3 * bme68x.FIELD_BYTES)
        steps = len(self._heater)
        expected = empty_polls = 0
        while empty_polls < _MOST_EMPTY_POLLS:
            yield _POLL_MS
            chip.read_fields(fields)
            empty_polls += 1
            while (start := _take_oldest(fields)) >= 0:
                step = fields[start] & bme68x.STEP_MASK
                empty_polls = 0
                if step >= steps or not chip.has_gas(fields, start):
                    continue
                # A board that was kept busy finds some steps overwritten.
                while expected != step:
                    values[expected] = MISSED_STEP
                    expected = (expected + 1) % steps
                    if expected == 0:
                        yield DONE
                values[step] = chip.ohms(fields, start)
                chip.environment(fields, start, values)
                expected = (step + 1) % steps
                if expected == 0:
                    yield DONE
        raise SensorError(TIMED_OUT)

    def stop(self) -> None:
        self._chip.reset()

    def _start(self) -> None:
        chip = self._chip
        calibration = chip.identify()
        for step, heat in enumerate(self._heater):
            chip.write(
                bytes((bme68x.HEATER_CODES + step, calibration.heater_code(heat["celsius"])))
            )
            chip.write(bytes((bme68x.HEATER_TIMES + step, heat["ms"] // _TICK_MS)))
        heating = bme68x.time_code((_TICK_MS - _MEASURING_MS) * 1000 // _SHARED_UNIT_US)
        chip.write(bytes((_SHARED_TIME, heating)))
        chip.write(bytes((bme68x.GAS_CONTROL, chip.run_gas | len(self._heater))))
        chip.write(
            bytes((bme68x.HUMIDITY_CONTROL, _HUMIDITY_ONCE, bme68x.MEASURE_CONTROL, _MEASURE))
        )


def _take_oldest(fields: bytearray) -> int:
    """Mark the oldest new field as read, and return where it starts; or -1 if none is new."""
    oldest = -1
    for field in range(3):
        start = field * bme68x.FIELD_BYTES
        # A field's second byte counts the measurements, and wraps.
        if fields[start] & bme68x.NEW_DATA and (
            oldest < 0 or (fields[start + 1] - fields[oldest + 1]) & 0x80
        ):
            oldest = start
    if oldest >= 0:
        fields[oldest] &= ~bme68x.NEW_DATA
    return oldest
