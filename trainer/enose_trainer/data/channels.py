"""Choosing channels, and finding a model's channels in other data."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.data.dataset import Channel, Dataset
from enose_trainer.data.names import fold, without_unit
from enose_trainer.errors import EnoseError

PREFIXES = {"": 0, "h": 2, "k": 3, "K": 3, "M": 6, "G": 9, "m": -3, "u": -6, "µ": -6, "μ": -6}
SPELLINGS = (
    ("ohm", "ohms", "ω"),
    ("volt", "volts", "v"),
    ("ampere", "a"),
    ("pascal", "pa"),
    ("celsius", "c", "°c", "degc"),
    ("percent", "%", "%rh", "% rh", "%v/v", "% v/v", "%vol", "% vol"),
    ("hertz", "hz"),
    ("second", "s", "sec"),
    ("g/m3", "g/m³"),
    ("g/l",),
    ("mol/l",),
    ("count", "counts"),
)
MULTIPLES = {
    **dict.fromkeys(("ppm", "ppmv"), ("percent", -4)),
    **dict.fromkeys(("ppb", "ppbv"), ("percent", -7)),
    "bar": ("pascal", 5),
    "mbar": ("pascal", 2),
}
BASE_UNITS = {spelling: spellings[0] for spellings in SPELLINGS for spelling in spellings}


def choose_channels(dataset: Dataset, sensors: Sequence[str] | None) -> tuple[Channel, ...]:
    """The channels of `sensors` in column order. By default, those of every gas sensor.

    An environment channel is chosen only by its name.
    """
    if sensors is None:
        return tuple(channel for channel in dataset.channels if channel.role == "sensor")
    return channels_of(dataset.channels, sensors, dataset.source)


def channels_of(
    channels: Sequence[Channel], sensors: Sequence[str], where: str
) -> tuple[Channel, ...]:
    """Those `channels` that belong to `sensors`, whatever the names' letter case and unit."""
    known = list(dict.fromkeys(channel.sensor for channel in channels))
    wanted = set()
    for name in sensors or ("",):
        (place,) = find_names([name], known)
        if place is None:
            raise EnoseError(f"{where} has no sensor {name!r}; it has {', '.join(known)}")
        wanted.add(known[place])
    return tuple(channel for channel in channels if channel.sensor in wanted)


def match_channels(dataset: Dataset, channels: Sequence[Channel]) -> tuple[list[int], Floats]:
    """Each channel's column in `dataset`, and the factor that brings it to the channel's unit."""
    places = find_names([c.name for c in channels], [found.name for found in dataset.channels])
    columns, factors = [], []
    for channel, column in zip(channels, places, strict=True):
        if column is None:
            names = [found.name for found in dataset.channels]
            raise EnoseError(
                f"{dataset.source}: the model needs channel {channel.name!r}, and the data has "
                f"only {', '.join(names[:20])}{', ...' if names[20:] else ''}"
            )
        unit = dataset.channels[column].unit
        exponent = unit_exponent(unit, channel.unit)
        if exponent is None:
            raise EnoseError(
                f"{dataset.source}: channel {channel.name!r} is in {unit}, "
                f"and the model was trained on {channel.unit}"
            )
        columns.append(column)
        factors.append(10.0**exponent)
    return columns, np.array(factors)


def find_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """The place of each wanted channel among those `present`, whatever its letter case.

    `mq3 (kΩ)` may stand for `mq3 (Ω)` or `mq3`, unless either side has two such channels.
    """
    by_name = {fold(name): place for place, name in enumerate(present)}
    stems = [without_unit(name) for name in present]
    twins = Counter(stems) | Counter(map(without_unit, wanted))
    by_stem = {stem: place for place, stem in enumerate(stems) if twins[stem] == 1}
    return [by_name.get(fold(name), by_stem.get(without_unit(name))) for name in wanted]


def unit_exponent(given: str, wanted: str) -> int | None:
    """The power of ten from unit `given` to `wanted`, or None if they measure different things.

    If one of the units is not stated, it is taken to be the same as the other.
    """
    if not given or not wanted:
        return 0
    (given_base, given_power), (wanted_base, wanted_power) = _parse(given), _parse(wanted)
    return given_power - wanted_power if given_base == wanted_base else None


def _parse(unit: str) -> tuple[str, int]:
    for prefix, power in PREFIXES.items():
        base = unit.removeprefix(prefix).casefold()
        if base in BASE_UNITS:
            return BASE_UNITS[base], power
    return MULTIPLES.get(unit.casefold(), (unit.casefold(), 0))
