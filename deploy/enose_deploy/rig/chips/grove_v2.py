"""Seeed's Grove Multichannel Gas Sensor v2."""

from typing import Literal

from pydantic import Field

from enose_deploy.rig.chip import I2cChip
from enose_deploy.rig.keys import I2cAddress, Name
from enose_deploy.rig.parts import Driver, RigChannel

_PARTS = ("GM-102B", "GM-302B", "GM-502B", "GM-702B")


class Description(I2cChip):
    driver: Literal["grove_v2"]
    address: I2cAddress = 0x08
    names: list[Name] = Field(
        default=["gm102b", "gm302b", "gm502b", "gm702b"], min_length=4, max_length=4
    )

    def on_board(self) -> Driver:
        return Driver(
            modules=("grove_v2",),
            settings=self.driver_settings(),
            channels=tuple(
                RigChannel(
                    name,
                    name,
                    "count",
                    conditions={"driver": self.driver, "part": part},
                    readable=(1, 1022),
                    coarse=True,
                )
                for name, part in zip(self.names, _PARTS, strict=True)
            ),
            busy_s=0.004,
            wait_s=0.02,
            heater_ma=100,
        )
