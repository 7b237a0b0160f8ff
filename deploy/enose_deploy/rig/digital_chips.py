"""The rig file's chips that give numbers by themselves, and drivers of the user's own."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from enose_deploy.rig.keys import Milliamps, Name, Pin, Table
from enose_deploy.rig.parts import Driver, RigChannel

I2cAddress: TypeAlias = Annotated[int, Field(ge=0x08, le=0x77)]
Setting: TypeAlias = bool | Annotated[int, Field(gt=-(2**30), lt=2**30)] | float | Name

_PARALLEL_TICK_MS = 140  # the time base of Bosch's own heater profiles
_ENVIRONMENT_UNITS = (("C", 3), ("%RH", 3), ("Pa", 0))


def _environment(
    sensor: str, names: tuple[str | None, ...], conditions: Mapping[str, Any]
) -> tuple[RigChannel | None, ...]:
    """Channels for temperature, humidity and pressure, as far as `names` goes."""
    return tuple(
        RigChannel(name, sensor, unit, decimals, "environment", "none", conditions)
        if name
        else None
        for name, (unit, decimals) in zip(names, _ENVIRONMENT_UNITS, strict=False)
    )


class I2cChip(Table):
    bus: Literal["i2c", "i2c2"] = "i2c"

    def settings(self, *keys: str) -> dict[str, Any]:
        return self.model_dump(include={"bus", "address", *keys})


class Sht(I2cChip):
    """`temperature` and `humidity` name the two channels."""

    driver: Literal["sht3x", "sht4x"]
    address: Literal[0x44, 0x45, 0x46] = 0x44
    temperature: Name = "temperature"
    humidity: Name = "humidity"

    def on_board(self) -> Driver:
        return Driver(
            modules=("sht", "sensirion", "arithmetic"),
            settings=self.settings() | {"part": self.driver},
            channels=_environment(self.driver, (self.temperature, self.humidity), {}),
            busy_s=0.002,
            wait_s=0.018 if self.driver == "sht3x" else 0.012,
        )


class Sgp40(I2cChip):
    driver: Literal["sgp40"]
    address: Literal[0x59] = 0x59
    name: Name = "sgp40"

    def on_board(self) -> Driver:
        # The chip's count is the logarithm of a resistance already.
        channel = RigChannel(
            self.name, self.name, "count", transform="none", conditions={"driver": self.driver}
        )
        return Driver(
            modules=("sgp40", "sensirion"),
            settings=self.settings(),
            channels=(channel,),
            busy_s=0.002,
            wait_s=0.032,
            heater_ma=4,
        )


class Grove(I2cChip):
    driver: Literal["grove_v2"]
    address: I2cAddress = 0x08
    names: list[Name] = Field(
        default=["gm102b", "gm302b", "gm502b", "gm702b"], min_length=4, max_length=4
    )

    def on_board(self) -> Driver:
        parts = ("GM-102B", "GM-302B", "GM-502B", "GM-702B")
        return Driver(
            modules=("grove_v2",),
            settings=self.settings(),
            channels=tuple(
                RigChannel(name, name, "count", conditions={"driver": self.driver, "part": part})
                for name, part in zip(self.names, parts, strict=True)
            ),
            busy_s=0.004,
            wait_s=0.02,
            heater_ma=100,
        )


class BmeStep(Table):
    celsius: Annotated[int, Field(ge=50, le=400)]
    ms: Annotated[int, Field(ge=20, le=255 * _PARALLEL_TICK_MS)]


class Bme68x(I2cChip):
    """`temperature`, `humidity` and `pressure` name those channels, where they are wanted."""

    driver: Literal["bme680", "bme688"]
    address: Literal[0x76, 0x77] = 0x76
    name: Name | None = None
    mode: Literal["forced", "parallel"] = "forced"
    heater: Annotated[list[BmeStep], Field(min_length=1, max_length=10)]
    temperature: Name | None = None
    humidity: Name | None = None
    pressure: Name | None = None

    @model_validator(mode="after")
    def _times_fit_the_mode(self) -> Self:
        if self.mode == "parallel" and self.driver == "bme680":
            raise ValueError('only the BME688 has mode = "parallel"')
        for step in self.heater:
            if self.mode == "parallel" and step.ms % _PARALLEL_TICK_MS:
                raise ValueError(
                    f"in parallel mode a heater step lasts a multiple of {_PARALLEL_TICK_MS} ms, "
                    f"not {step.ms}"
                )
            if self.mode == "forced" and step.ms > 4032:
                raise ValueError(f"in forced mode a heater step lasts up to 4032 ms, not {step.ms}")
        return self

    def on_board(self) -> Driver:
        sensor = self.name or self.driver
        conditions = self.model_dump(include={"driver", "mode", "heater"})
        steps = range(len(self.heater))
        gas = [RigChannel(f"{sensor}_{k}", sensor, "ohm", conditions=conditions) for k in steps]
        environment = (self.temperature, self.humidity, self.pressure)
        heating_s = sum(step.ms for step in self.heater) / 1000
        parallel = self.mode == "parallel"
        return Driver(
            modules=(
                "bme688_parallel" if parallel else "bme68x_forced",
                "bme68x",
                "bme68x_calibration",
                "arithmetic",
            ),
            settings=self.settings("heater") | {"part": self.driver},
            channels=(*gas, *_environment(sensor, environment, conditions)),
            busy_s=0 if parallel else 0.008 * len(steps),
            wait_s=0 if parallel else heating_s + 0.018 * len(steps),
            cycle_s=heating_s if parallel else 0,
            heater_ma=18,
        )


class OwnChannel(Table):
    name: Name
    unit: Name
    decimals: Annotated[int, Field(ge=0, le=9)] = 0
    role: Literal["sensor", "environment"] = "sensor"
    transform: Literal["log", "none"] | None = None


class Own(Table):
    """A chip whose driver is `file`, beside the rig file. The desktop never imports it."""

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
            settings=self.model_dump(include={"bus", "address", "pins", "settings"}),
            channels=tuple(
                RigChannel(
                    c.name,
                    c.name,
                    c.unit,
                    c.decimals,
                    c.role,
                    c.transform or ("log" if c.role == "sensor" else "none"),
                    conditions,
                )
                for c in self.channels
            ),
            wait_s=self.measure_s,
            heater_ma=self.heater_ma,
            own_file=self.file,
        )
