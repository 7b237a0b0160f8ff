"""A rig as the rest of enose sees it, once its file has been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from enose_deploy.rig.keys import Clips, Sniff


@dataclass(frozen=True)
class RigChannel:
    """One value of each reading. In `unit`, it is the board's integer over `10 ** decimals`.

    `sensor` names the physical part. `conditions` holds the rig file's settings that change what
    that part reads in the same air, such as its supply and its heater profile.
    """

    name: str
    sensor: str
    unit: str
    decimals: int = 0
    role: Literal["sensor", "environment"] = "sensor"
    transform: Literal["log", "none"] = "log"
    conditions: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Driver:
    """One driver as it will run on the board.

    `modules` names the driver's own module in `enose.drivers`, then those that it imports.
    `channels` has an entry for each value that it gives, or None for one that is not wanted.
    A reading keeps the board busy for `busy_s`, and leaves it free for another `wait_s`;
    a heater that runs by itself gives new values once in `cycle_s`.
    """

    modules: tuple[str, ...]
    settings: Mapping[str, Any]
    channels: tuple[RigChannel | None, ...]
    busy_s: float = 0.0
    wait_s: float = 0.0
    cycle_s: float = 0.0
    heater_ma: float = 0.0
    own_file: str | None = None


@dataclass(frozen=True)
class Rig:
    """A checked rig file. It has either `sniff` or `clips`."""

    path: Path
    board: str
    rate_hz: float
    warm_up_s: float
    stuck_s: float
    sniff: Sniff | None
    clips: Clips | None
    pump_pin: int | None
    button_pin: int | None
    buses: Mapping[str, Mapping[str, int]]
    drivers: tuple[Driver, ...]

    @property
    def channels(self) -> tuple[RigChannel, ...]:
        """The channels, in the order of a reading."""
        return tuple(c for driver in self.drivers for c in driver.channels if c)

    @property
    def heater_ma(self) -> float:
        """The most that the heaters draw together."""
        return sum(driver.heater_ma for driver in self.drivers)
