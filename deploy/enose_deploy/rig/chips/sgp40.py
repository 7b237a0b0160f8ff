"""Sensirion's SGP40."""

from typing import Literal

from enose_deploy.rig.chip import I2cChip
from enose_deploy.rig.keys import Name
from enose_deploy.rig.parts import Driver, RigChannel


class Description(I2cChip):
    driver: Literal["sgp40"]
    address: Literal[0x59] = 0x59
    name: Name = "sgp40"

    def on_board(self) -> Driver:
        channel = RigChannel(
            self.name,
            self.name,
            "count",
            transform="none",  # The count is already the logarithm of a resistance.
            conditions={"driver": self.driver},
            readable=(1, 65534),
        )
        return Driver(
            modules=("sgp40", "sensirion"),
            settings=self.driver_settings(),
            channels=(channel,),
            busy_s=0.002,
            wait_s=0.032,
            heater_ma=4,
        )
