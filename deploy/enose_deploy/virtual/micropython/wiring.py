"""Wiring a fake for every chip of a board configuration to the stand-in for `machine`."""

import machine
from fake_analog import FakeAds1115, FakeMcp3008, FakeMultiplexer, FakeSensor
from fake_bme68x import FakeBme68x
from fake_grove import FakeGrove
from fake_sensirion import FakeSgp40, FakeSht

_TYPICAL = {"ohm": 20_000.0, "V": 1.0, "count": 300.0, "C": 22.0, "%RH": 45.0, "Pa": 101_325.0}


class Wiring:
    """The fakes, by channel: its index in a reading. Users' own chips have none.

    `parts[channel]` is the chip or analogue sensor that gives it, and `converters[channel]` the
    external ADC that such a sensor is on.
    """

    def __init__(self, config: dict) -> None:
        self.parts, self.converters, self._places = {}, {}, {}
        self._buses = config["buses"]
        for chips in [machine.signals, machine.spi_chips] + list(machine.i2c_chips.values()):
            chips.clear()
        for chip in config["chips"]:
            if "converter" in chip:
                self._wire_analog(chip)
            elif fake := _digital_fake(chip):
                self._i2c_chips(chip)[chip["address"]] = fake
                self._register(fake, chip["channels"])
        for channel in self.parts:
            self.set(channel, _TYPICAL[config["channels"][channel]["unit"]])

    def set(self, channel: int, value: float) -> None:
        """Set what a channel senses, in its unit."""
        if channel in self.parts:
            self.parts[channel].values[self._places[channel]] = value

    def unplug(self, channel: int) -> None:
        self.parts[channel].unplug()

    def plug(self, channel: int) -> None:
        self.parts[channel].plug()

    def _register(self, fake: object, channels: list) -> None:
        for place, channel in enumerate(channels):
            if channel is not None:
                self.parts[channel], self._places[channel] = fake, place

    def _i2c_chips(self, chip: dict) -> dict:
        return machine.i2c_chips.setdefault(self._buses[chip["bus"]]["id"], {})

    def _wire_analog(self, chip: dict) -> None:
        converter = self._converter(chip)
        signals = converter.signals if converter else machine.signals
        heater = chip if chip["driver"] == "heater_cycle" else None
        for index, settings in enumerate([chip["sensor"]] if heater else chip["sensors"]):
            sensor = FakeSensor(settings, heater)
            if settings["mux_input"] is None:
                signals[settings["input"]] = sensor
            else:
                mux = signals.setdefault(settings["input"], FakeMultiplexer(chip["mux_pins"]))
                mux.signals[settings["mux_input"]] = sensor
            self._register(sensor, chip["channels"] if heater else [chip["channels"][index]])
        for channel in chip["channels"]:
            self.converters[channel] = converter

    def _converter(self, chip: dict) -> "FakeAds1115 | FakeMcp3008 | None":
        """The chip's fake ADC, which several drivers may share; None for the board's own."""
        reference_v = chip["reference_uv"] / 1e6
        if chip["converter"] == "ads1115":
            return self._i2c_chips(chip).setdefault(chip["address"], FakeAds1115())
        if chip["converter"] == "mcp3008":
            return machine.spi_chips.get(chip["cs_pin"]) or FakeMcp3008(chip["cs_pin"], reference_v)
        machine.adc_reference_v = reference_v
        return None


def _digital_fake(chip: dict) -> object:
    driver = chip["driver"]
    if driver in ("bme68x_forced", "bme688_parallel"):
        return FakeBme68x(chip["part"], len(chip["heater"]))
    if driver == "sht":
        return FakeSht(chip["part"])
    kind = {"sgp40": FakeSgp40, "grove_v2": FakeGrove}.get(driver)
    return kind() if kind else None
