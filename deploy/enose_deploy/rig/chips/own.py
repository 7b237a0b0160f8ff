"""A chip whose driver the user wrote."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from enose_deploy.rig.chip import Chip, PinUse
from enose_deploy.rig.keys import I2cAddress, Milliamps, Name, Pin, Table
from enose_deploy.rig.parts import Driver, RigChannel

Setting: TypeAlias = bool | Annotated[int, Field(gt=-(2**30), lt=2**30)] | float | Name


class OwnChannel(Table):
    name: Name
    unit: Name
    decimals: Annotated[int, Field(ge=0, le=9)] = 0
    role: Literal["sensor", "environment"] = "sensor"
    transform: Literal["log", "none"] | None = None
    coarse: bool = False


class Description(Chip):
    """The driver is `file`, in the rig file's folder. The desktop never imports it."""

    driver: Literal["own"]
    file: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,30}\.py$")]
    channels: Annotated[list[OwnChannel], Field(min_length=1, max_length=128)]
    bus: Literal["i2c", "i2c2", "spi"] | None = None
    address: I2cAddress | None = None
    pins: list[Pin] = Field(default=[], max_length=16)
    settings: dict[Name, Setting] = Field(default={}, max_length=32)
    measure_s: Annotated[float, Field(ge=0, le=3600)] = 0
    heater_ma: Milliamps = 0

    def on_board(self) -> Driver:
        conditions = self.model_dump(include={"file", "settings"})
        return Driver(
            modules=(f"own_{self.file.removesuffix('.py')}",),
            settings=self.driver_settings("pins", "settings", "measure_s"),
            channels=tuple(
                RigChannel(
                    c.name,
                    c.name,
                    c.unit,
                    c.decimals,
                    c.role,
                    c.transform or ("log" if c.role == "sensor" else "none"),
                    conditions,
                    coarse=c.coarse,
                )
                for c in self.channels
            ),
            wait_s=self.measure_s,
            heater_ma=self.heater_ma,
            own_file=self.file,
        )

    def used_pins(self) -> Iterator[PinUse]:
        yield from (PinUse(pin, "pins", only_read=True) for pin in self.pins)
