"""The top level of a rig file."""

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import BeforeValidator, Field, field_validator

from enose_deploy.rig.analog_chips import Ads1115, Circuit, Mcp3008, OnChipAdc
from enose_deploy.rig.boards import BOARDS
from enose_deploy.rig.digital_chips import Bme68x, Grove, Own, Sgp40, Sht
from enose_deploy.rig.keys import Clips, I2cBus, Pin, Sniff, SpiBus, Table

Chip: TypeAlias = OnChipAdc | Ads1115 | Mcp3008 | Bme68x | Grove | Sgp40 | Sht | Own

DRIVERS = tuple(
    name for kind in get_args(Chip) for name in get_args(kind.model_fields["driver"].annotation)
)


def _with_known_driver(chip: object) -> object:
    if isinstance(chip, dict) and chip.get("driver") not in DRIVERS:
        found = f", not {chip['driver']!r:.60}" if "driver" in chip else ""
        raise ValueError(f"driver should be one of {', '.join(DRIVERS)}{found}")
    return chip


class RigFile(Table):
    board: str
    rate_hz: Annotated[float, Field(ge=0.001, le=100)]
    warm_up_s: Annotated[float, Field(ge=0, le=86_400)]
    stuck_s: Annotated[float, Field(ge=0, le=86_400)] = 60.0
    heater_power: Literal["usb", "external"] = "usb"
    pump_pin: Pin | None = None
    button_pin: Pin | None = None
    sniff: Sniff | None = None
    clips: Clips | None = None
    i2c: I2cBus | None = None
    i2c2: I2cBus | None = None
    spi: SpiBus | None = None
    circuit: Circuit = Circuit()
    chips: Annotated[
        list[Annotated[Chip, Field(discriminator="driver"), BeforeValidator(_with_known_driver)]],
        Field(min_length=1, max_length=32),
    ]

    @field_validator("board")
    @classmethod
    def _known_board(cls, board: str) -> str:
        if board not in BOARDS:
            raise ValueError(f"should be one of {', '.join(BOARDS)}, not {board!r:.60}")
        return board
