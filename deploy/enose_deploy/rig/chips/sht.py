"""Sensirion's SHT3x and SHT4x."""

from typing import Literal

from enose_deploy.rig.chip import I2cChip, environment_channels
from enose_deploy.rig.keys import Name
from enose_deploy.rig.parts import Driver


class Description(I2cChip):
    """`temperature` and `humidity` are the names of the two channels."""

    driver: Literal["sht3x", "sht4x"]
    address: Literal[0x44, 0x45, 0x46] = 0x44
    temperature: Name = "temperature"
    humidity: Name = "humidity"

    def on_board(self) -> Driver:
        names = (self.temperature, self.humidity)
        return Driver(
            modules=("sht", "sensirion", "arithmetic"),
            settings=self.driver_settings() | {"part": self.driver},
            channels=environment_channels(self.driver, names, [(-40, 125), (0, 100)]),
            busy_s=0.002,
            wait_s=0.018 if self.driver == "sht3x" else 0.012,
        )
