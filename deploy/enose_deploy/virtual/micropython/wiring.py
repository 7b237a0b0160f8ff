"""Connecting a fake for every chip of a board configuration to the stand-in for `machine`."""

import math

import machine
from fakes import own
from fakes.analog import FakeMultiplexer, FakeSensor

_TYPICAL = {"ohm": 20_000.0, "V": 1.0, "count": 300.0, "C": 22.0, "%RH": 45.0, "Pa": 101_325.0}
_LOAD_OHMS = 20_000
_LARGEST = 1_000_000_000  # The board's integers end a little above this.


class Wiring:
    """The fakes of one rig. A channel is named by its position in a reading.

    `parts[channel]` is the chip or the analogue sensor that gives the channel. For an analogue
    sensor, `converters[channel]` is the ADC that it is connected to.
    """

    def __init__(self, config: dict) -> None:
        self.parts, self.converters, self._places = {}, {}, {}
        self._config = config
        self._converters_by_place = {}
        for chips in [machine.signals, machine.spi_chips] + list(machine.i2c_chips.values()):
            chips.clear()
        for chip in config["chips"]:
            if "converter" in chip:
                self._connect_analog(chip)
            else:
                self._register(self._connect(chip["driver"], chip))
        for channel, settings in enumerate(config["channels"]):
            if settings["unit"] in _TYPICAL:
                self.set(channel, _TYPICAL[settings["unit"]])
            else:
                self.expose(channel, _LOAD_OHMS)

    def set(self, channel: int, value: float) -> None:
        """Set what a channel senses, in the channel's unit."""
        self.parts[channel].values[self._places[channel]] = value

    def expose(self, channel: int, ohms: float) -> None:
        """Set a gas channel from a simulated sensor whose resistance is 2 to 100 kilohms."""
        value = self.parts[channel].value_for(self._places[channel], ohms)
        if value is None:
            value = _in_unit(ohms, self._config["channels"][channel])
        self.set(channel, value)

    def unplug(self, channel: int) -> None:
        self.parts[channel].unplug()

    def plug(self, channel: int) -> None:
        self.parts[channel].plug()

    def _connect(self, name: str, settings: dict) -> object:
        """Make and connect the fake for the driver with this name."""
        if name.startswith(own.PREFIX):
            decimals = [self._config["channels"][c]["decimals"] for c in settings["channels"]]
            name, settings = "own", dict(settings, decimals=decimals)
        fake = __import__("fakes." + name, None, None, ("Fake",)).Fake(settings)
        fake.connect(self._config["buses"])
        return fake

    def _register(self, fake: object) -> None:
        for place, channel in enumerate(fake.settings["channels"]):
            if channel is not None:
                self.parts[channel], self._places[channel] = fake, place

    def _connect_analog(self, chip: dict) -> None:
        # Several drivers share one ADC if some of its sensors have a heater cycle.
        place = tuple(chip.get(key) for key in ("converter", "bus", "address", "cs_pin"))
        if place not in self._converters_by_place:
            self._converters_by_place[place] = self._connect(chip["converter"], chip)
        converter = self._converters_by_place[place]
        if chip["driver"] == "heater_cycle":
            sensors = [FakeSensor(chip["sensor"], chip["channels"], chip)]
        else:
            sensors = [FakeSensor(s, [c], None) for s, c in zip(chip["sensors"], chip["channels"])]
        for sensor in sensors:
            signals, position = converter.signals, sensor.settings["input"]
            if sensor.settings["mux_input"] is not None:
                signals = signals.setdefault(position, FakeMultiplexer(chip["mux_pins"])).signals
                position = sensor.settings["mux_input"]
            signals[position] = sensor
            self._register(sensor)
        for channel in chip["channels"]:
            self.converters[channel] = converter


def _in_unit(ohms: float, channel: dict) -> float:
    """Return a plausible value for a channel, from its unit alone."""
    share = _LOAD_OHMS / (_LOAD_OHMS + ohms)
    if channel["unit"] == "ohm":
        value, highest = ohms, 200_000
    elif channel["transform"] == "none":  # Such a channel is already a logarithm.
        value, highest = 2800 * math.log(ohms), 40_000
    else:
        highest = 3 if channel["unit"] == "V" else 1000
        value = highest * share
    return value * min(1, _LARGEST / 10 ** channel["decimals"] / highest)
