"""One analogue sensor: from its ADC input, through any multiplexer, to ohms or microvolts."""

from enose.drivers import LARGEST, NO_ANSWER, NO_SIGNAL, SATURATED, SensorError
from enose.drivers.arithmetic import scale

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from enose.drivers import Settings


class Inputs:
    """An ADC, and the multiplexers in front of it."""

    def __init__(self, settings: "Settings", bus: "Any") -> None:
        module = __import__("enose.drivers." + settings["converter"], None, None, ("Converter",))
        self._converter = module.Converter(settings, bus)
        self._floor_uv, self._top_uv = settings["floor_uv"], settings["top_uv"]
        if settings["mux_pins"]:
            from enose.drivers.mux4067 import Multiplexer

            self._multiplexer = Multiplexer(settings["mux_pins"])

    def measure(self, sensor: "AnalogSensor") -> "int | str":
        """The sensor's value, or the cause of its fault. This takes one conversion, or two."""
        try:
            if sensor.mux_input is not None:
                self._multiplexer.select(sensor.mux_input)
                # The ADC's sampling capacitor still holds some of the last signal.
                self._converter.microvolts(sensor.input)
            microvolts = self._converter.microvolts(sensor.input)
        except OSError:
            return NO_ANSWER
        except SensorError as error:
            cause: str = error.args[0]
            return cause
        if microvolts <= self._floor_uv:
            return NO_SIGNAL
        return SATURATED if microvolts >= self._top_uv else sensor.convert(microvolts)


class AnalogSensor:
    """A sensor in series with its load, whose voltage reaches the ADC through a divider."""

    def __init__(self, settings: "Settings") -> None:
        self.input, self.mux_input = settings["input"], settings["mux_input"]
        self._in_ohms = settings["unit"] == "ohm"
        upper, lower = settings["divider_ohms"] or (0, 1)
        self._supply_uv = settings["supply_uv"]
        # What the ADC would get from a sensor of no resistance.
        self._peak_uv = self._supply_uv * lower // (upper + lower)
        self._load_ohms = settings["load_ohms"]
        if self._in_ohms and upper:
            load, divider = self._load_ohms, upper + lower
            self._load_ohms = (load * divider + (load + divider) // 2) // (load + divider)

    def convert(self, microvolts: int) -> "int | str":
        """The sensor's ohms, or the microvolts at its output, from those at the ADC."""
        if microvolts >= self._peak_uv - (self._peak_uv >> 9):
            return SATURATED
        if not self._in_ohms:
            return scale(microvolts, self._supply_uv, self._peak_uv)
        if self._peak_uv // microvolts >= LARGEST // self._load_ohms:
            return NO_SIGNAL
        return scale(self._peak_uv - microvolts, self._load_ohms, microvolts)
