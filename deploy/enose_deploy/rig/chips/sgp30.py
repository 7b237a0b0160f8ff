"""Sensirion's SGP30."""

from typing import Literal

from enose_deploy.rig.chip import AirQualityChip
from enose_deploy.rig.parts import Driver, RigChannel


class Description(AirQualityChip):
    driver: Literal["sgp30"]
    address: Literal[0x58] = 0x58

    def on_board(self) -> Driver:
        sensor = self.name or self.driver
        signals = (
            RigChannel(
                f"{sensor}_{gas}",
                sensor,
                "count",
                transform="none",  # The count already falls with the logarithm of a concentration.
                conditions={"driver": self.driver},
                readable=(1, 65534),
            )
            for gas in ("h2", "ethanol")
        )
        return Driver(
            modules=("sgp30", "sensirion"),
            settings=self.driver_settings(),
            channels=(*signals, *self.estimates(highest=60_000)),
            busy_s=0.004,
            cycle_s=1,
            fixed_pace=True,
            heater_ma=49,
        )
