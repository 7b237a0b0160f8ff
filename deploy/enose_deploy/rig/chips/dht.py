"""Aosong's DHT11 and DHT22. The DHT22 is also sold as the AM2302."""

from collections.abc import Iterator
from typing import Literal

from enose_deploy.rig.chip import Chip, PinUse, environment_channels
from enose_deploy.rig.keys import Name, Pin
from enose_deploy.rig.parts import Driver

_RANGES = {"dht11": [(0, 50), (20, 90)], "dht22": [(-40, 80), (0, 100)]}


class Description(Chip):
    """`pin` is the data line. `temperature` and `humidity` are the names of the two channels."""

    driver: Literal["dht11", "dht22"]
    pin: Pin
    temperature: Name = "temperature"
    humidity: Name = "humidity"

    def on_board(self) -> Driver:
        names = (self.temperature, self.humidity)
        return Driver(
            modules=("dht",),
            settings=self.driver_settings("pin") | {"part": self.driver},
            channels=environment_channels(self.driver, names, _RANGES[self.driver]),
            busy_s=0.025,
            cycle_s=2,
            fixed_pace=True,
        )

    def used_pins(self) -> Iterator[PinUse]:
        yield PinUse(self.pin, "the data line")
