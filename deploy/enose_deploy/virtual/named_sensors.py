"""The simulated sensors of the virtual board. A sensor's name decides how it responds.

A sensor therefore stays the same when other sensors are added, removed or put in another order.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from enose_trainer.simulation import FAMILIES, SensorArray, sensor_array


def sensors_named(names: Sequence[str]) -> SensorArray:
    """Return a simulated array with one sensor for each of `names`, in that order.

    The names `s1`, `s2` and so on stand for the sensors of `enose_trainer.simulation`, so a model
    of the simulated data works on the virtual board. Letter case does not matter.

    >>> sensors_named(["s3", "mq135"]).clean_ohms[0] == sensor_array().clean_ohms[2]
    np.True_
    """
    sensors = [_sensor(name.casefold()) for name in names]
    return SensorArray(**{key: np.array([sensor[key] for sensor in sensors]) for key in sensors[0]})


def _sensor(name: str) -> dict[str, object]:
    """The value of each field of `SensorArray` for one sensor."""
    if numbered := re.fullmatch(r"s([1-9][0-9]{0,2})", name):
        return _last_sensor(sensor_array(int(numbered[1])))
    seed = zlib.crc32(name.encode())
    sensor = _last_sensor(sensor_array(1, seed))
    # Each name gets its own mix of sensitivities, so no two sensors are copies of each other.
    shares = np.random.default_rng(seed).dirichlet(np.full(FAMILIES, 0.2))
    return sensor | {"sensitivity": 0.35 + 3 * shares}


def _last_sensor(array: SensorArray) -> dict[str, object]:
    return {field.name: getattr(array, field.name)[-1] for field in fields(array)}
