"""What a board needs of a rig: its settings as plain data, and the files of its drivers."""

from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

from enose_deploy.rig.parts import Rig

_CHANNEL_KEYS = ("name", "sensor", "role", "unit", "transform", "decimals")


def board_config(rig: Rig) -> dict[str, Any]:
    """The settings that `enose.sensors.Sensors` and the sniff loop take, ready for JSON.

    Each chip lists the place in a reading of each of its values, or None for an unwanted one.
    """
    places = count()
    return {
        "rate_hz": rig.rate_hz,
        "warm_up_s": rig.warm_up_s,
        "stuck_s": rig.stuck_s,
        "pump_pin": rig.pump_pin,
        "button_pin": rig.button_pin,
        "sniff": rig.sniff and rig.sniff.model_dump(),
        "clips": rig.clips and rig.clips.model_dump(),
        "channels": [{key: getattr(c, key) for key in _CHANNEL_KEYS} for c in rig.channels],
        "buses": dict(rig.buses),
        "chips": [
            {
                "driver": driver.modules[0],
                "channels": [next(places) if channel else None for channel in driver.channels],
                **driver.settings,
            }
            for driver in rig.drivers
        ],
    }


def driver_files(rig: Rig) -> dict[str, Path]:
    """The source of each file that reading this rig needs, by its path on the board."""
    runtime = Path(str(files("enose")))
    names = ["sensors.py", "drivers/__init__.py"]
    sources = {f"enose/{name}": runtime / name for name in names}
    for driver in rig.drivers:
        for module in driver.modules:
            name = f"drivers/{module}.py"
            own = driver.own_file
            sources[f"enose/{name}"] = rig.path.parent / own if own else runtime / name
    return sources
