"""The kinds of value that a rig file holds, and the tables that are not about one chip."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field

from enose_trainer.common.safe_text import checked_name
from enose_trainer.common.toml_file import Keys


def _plain_name(text: str) -> str:
    name = checked_name(text, "a name")
    if not name:
        raise ValueError("a name must not be empty")
    return name


Name: TypeAlias = Annotated[str, Field(max_length=40), AfterValidator(_plain_name)]
Pin: TypeAlias = Annotated[int, Field(ge=0, le=99)]
Volts: TypeAlias = Annotated[float, Field(ge=0.1, le=24)]
Ohms: TypeAlias = Annotated[int, Field(ge=10, le=10_000_000)]
Seconds: TypeAlias = Annotated[float, Field(gt=0, le=3600)]
Milliamps: TypeAlias = Annotated[float, Field(ge=0, le=5000)]


class Table(Keys):
    """A table of the rig file. Types are strict, so that `true` is never pin 1."""

    model_config = ConfigDict(strict=True)


class Sniff(Table):
    """How a sniff is timed, and what starts it."""

    baseline_s: Seconds
    sniff_s: Seconds
    recovery_s: Annotated[float, Field(ge=0, le=3600)]
    trigger: Literal["onset", "button", "timer", "serial"] = "onset"
    interval_s: Annotated[float, Field(gt=0, le=86_400)] | None = None
    onset_percent: Annotated[float, Field(ge=0.1, le=50)] = 3.0


class Clips(Table):
    """Continuous reading, with a verdict for each window."""

    window_s: Seconds


class I2cBus(Table):
    sda: Pin
    scl: Pin
    hz: Annotated[int, Field(ge=10_000, le=400_000)] = 100_000


class SpiBus(Table):
    sck: Pin
    mosi: Pin
    miso: Pin
    # Slow, to give the MCP3008's sampling capacitor time to charge through a divider.
    hz: Annotated[int, Field(ge=10_000, le=1_350_000)] = 100_000
