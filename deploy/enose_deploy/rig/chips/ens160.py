"""ScioSense's ENS160."""

from typing import Literal

from enose_deploy.rig.chip import AirQualityChip
from enose_deploy.rig.parts import Driver, RigChannel


class Description(AirQualityChip):
    driver: Literal["ens160"]
    address: Literal[0x52, 0x53] = 0x53

    def on_board(self) -> Driver:
        sensor, conditions = self.name or self.driver, {"driver": self.driver}
        # The data sheet defines the resistances of only these two of the four sensing elements.
        resistances = (
            RigChannel(f"{sensor}_{k}", sensor, "ohm", conditions=conditions, readable=(1, 1e9))
            for k in (1, 4)
        )
        return Driver(
            modules=("ens160", "arithmetic"),
            settings=self.driver_settings(),
            channels=(*resistances, *self.estimates(highest=65_000)),
            busy_s=0.006,
            cycle_s=1,
            fixed_pace=True,
            heater_ma=29,
        )
