"""Turning a feature table and the user's options into a problem and its limits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from enose_trainer.data.channels import choose_channels
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable
from enose_trainer.genetic import Search
from enose_trainer.recipe import Recipe
from enose_trainer.recipe_file import parse_settings
from enose_trainer.screening.folds import Problem
from enose_trainer.screening.fronts import Limits

MAX_FEATURES = 2304  # 256 channels, with eight segments and the range of each.
DEFAULT_MAX_SENSORS = 32


def with_settings(recipe: Recipe, settings: Iterable[str]) -> Recipe:
    """`recipe` with each `name=value` of `settings`, as `enose select --set` takes them.

    A setting goes to the search. If the search has no such setting and the recipe names a model,
    it goes to that model.

    >>> with_settings(Recipe("pnn"), ["immune=true", "spread=0.5"]).search
    {'immune': True}
    """
    search, model = dict(recipe.search), dict(recipe.settings)
    of_search = {field.name for field in fields(Search)}
    for name, value in parse_settings(settings).items():
        (search if name in of_search or recipe.model == "auto" else model)[name] = value
    return replace(recipe, search=search, settings=model)


def parse_costs(texts: Iterable[str], sensors: Sequence[str]) -> dict[str, float]:
    """The cost of each sensor, from `texts` as `enose select --cost` takes them.

    A number without a name is the cost of each of `sensors` that is not named.

    >>> parse_costs(["b=2,0.5"], ["a", "b"])
    {'a': 0.5, 'b': 2.0}
    """
    others: dict[str, float] = {}
    named: dict[str, float] = {}
    for item in filter(None, map(str.strip, ",".join(texts).split(","))):
        name, _, text = item.rpartition("=")
        try:
            value = float(text)
        except ValueError:
            raise EnoseError(f"--cost takes SENSOR=NUMBER or a number, not {item!r}") from None
        if name:
            named[name.strip()] = value
        else:
            others = dict.fromkeys(sensors, value)
    return others | named


def pose_problem(table: FeatureTable) -> tuple[tuple[str, ...], Problem]:
    """The names of the gas sensors in `table`, and the problem of choosing among them."""
    gas = tuple(channel for channel in table.frontend.channels if channel.role == "sensor")
    if not gas:
        raise EnoseError(
            f"{table.dataset.source}: `select` chooses among gas sensors, and --sensors names none"
        )
    table = table.narrow(gas)
    names = tuple(dict.fromkeys(channel.sensor for channel in gas))
    sensor_of = np.array([names.index(c.sensor) for c in gas])[table.frontend.feature_channels]
    if len(sensor_of) > MAX_FEATURES:
        raise EnoseError(
            f"{table.dataset.source}: the gas sensors give {len(sensor_of):,} features, and "
            f"`select` takes at most {MAX_FEATURES:,}; name fewer candidates with --sensors"
        )
    features, amounts = table.frontend.responses(table.levels), table.amount_values
    if table.labels or amounts is None:
        return names, Problem(features, sensor_of, np.eye(len(table.labels))[table.classes])
    return names, Problem(features, sensor_of, amounts, has_classes=False)


def set_limits(
    dataset: Dataset,
    names: Sequence[str],
    max_sensors: int | None,
    exactly: int | None,
    keep: Sequence[str],
    costs: Mapping[str, float] | None,
) -> Limits:
    """Check the options of `select_sensors` against the candidate sensors, called `names`."""
    keep = [_spelling(dataset, name) for name in keep]
    for name in keep:
        if name not in names:
            raise EnoseError(f"cannot keep {name!r}: the candidates are {', '.join(names)}")
    kept = frozenset(names.index(name) for name in keep)
    if exactly is not None and max_sensors is not None:
        raise EnoseError("give either --exactly or --max-sensors, not both")
    option, most = ("--max-sensors", max_sensors) if exactly is None else ("--exactly", exactly)
    if most is None:
        most = len(kept) + DEFAULT_MAX_SENSORS
    if most < max(1, len(kept)):
        raise EnoseError(f"{option} {most} is too few: it must be at least {max(1, len(kept))}")
    if exactly is not None and exactly > len(names):
        raise EnoseError(f"--exactly {exactly} is too many: there are {len(names)} candidates")
    return Limits(
        tuple(names),
        kept,
        free=tuple(number for number in range(len(names)) if number not in kept),
        most=min(most, len(names)),
        costs=None if costs is None else _cost_of_each(dataset, names, costs),
        least=exactly or 1,
    )


def _cost_of_each(
    dataset: Dataset, names: Sequence[str], costs: Mapping[str, float]
) -> tuple[float, ...]:
    given = {_spelling(dataset, name): cost for name, cost in costs.items()}
    for name, cost in given.items():
        if not 0 <= cost < math.inf:
            raise EnoseError(f"the cost of {name!r} is {cost}; it must be 0 or more")
    if missing := [name for name in names if name not in given]:
        raise EnoseError(
            f"no cost is given for {', '.join(missing)}; "
            "a number alone, as in --cost 0.8, is the cost of every sensor that is not named"
        )
    return tuple(given[name] for name in names)


def _spelling(dataset: Dataset, name: str) -> str:
    """A sensor's name as the data spells it."""
    return name if name in dataset.sensors else choose_channels(dataset, [name])[0].sensor
