"""From a feature table and the user's wishes to a problem and its limits, in numbered sensors."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from enose_trainer.data.channels import choose_channels
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable
from enose_trainer.screening.folds import Problem
from enose_trainer.screening.fronts import Limits

MAX_FEATURES = 2048
DEFAULT_MAX_SENSORS = 32


def pose_problem(table: FeatureTable) -> tuple[tuple[str, ...], Problem]:
    """The names of the gas sensors in `table`, and the problem of choosing among them."""
    gas = tuple(channel for channel in table.frontend.channels if channel.role == "sensor")
    names = tuple(dict.fromkeys(channel.sensor for channel in gas))
    owns = np.tile([names.index(channel.sensor) for channel in gas], table.frontend.timing.segments)
    if not 0 < len(owns) <= MAX_FEATURES:
        raise EnoseError(
            f"{table.dataset.source}: the gas sensors give {len(owns):,} features, and screening "
            f"takes 1 to {MAX_FEATURES:,}; name the candidates with --sensors"
        )
    table = table.narrow(gas)
    if table.labels or table.amounts is None:
        targets = np.eye(len(table.labels))[table.classes]
    else:
        targets = table.amounts[:, None]
    return names, Problem(table.frontend.responses(table.levels), owns, targets)


def set_limits(
    dataset: Dataset,
    names: Sequence[str],
    max_sensors: int | None,
    keep: Sequence[str],
    costs: Mapping[str, float] | None,
) -> Limits:
    """Check what was asked against the sensors called `names`."""
    keep = [_spelling(dataset, name) for name in keep]
    for name in keep:
        if name not in names:
            raise EnoseError(f"cannot keep {name!r}: the candidates are {', '.join(names)}")
    kept = frozenset(names.index(name) for name in keep)
    if max_sensors is None:
        max_sensors = len(kept) + DEFAULT_MAX_SENSORS
    if max_sensors < max(1, len(kept)):
        raise EnoseError(f"--max-sensors {max_sensors} is too few: it takes {max(1, len(kept))}")
    return Limits(
        tuple(names),
        kept,
        free=tuple(number for number in range(len(names)) if number not in kept),
        most=min(max_sensors, len(names)),
        costs=None if costs is None else _cost_of_each(dataset, names, costs),
    )


def _cost_of_each(
    dataset: Dataset, names: Sequence[str], costs: Mapping[str, float]
) -> tuple[float, ...]:
    given = {_spelling(dataset, name): cost for name, cost in costs.items()}
    for name, cost in given.items():
        if not 0 <= cost < math.inf:
            raise EnoseError(f"the cost of {name!r} is {cost}; it must be a number from 0 up")
    if missing := [name for name in names if name not in given]:
        raise EnoseError(
            f"no cost is given for {', '.join(missing)}; "
            "a bare number, as in --cost 0.8, stands for every sensor that is not named"
        )
    return tuple(given[name] for name in names)


def _spelling(dataset: Dataset, name: str) -> str:
    """A sensor's name as the data spells it."""
    return name if name in dataset.sensors else choose_channels(dataset, [name])[0].sensor
