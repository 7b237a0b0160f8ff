"""From the columns that hold readings to the data set's channels, each with its sensor and unit."""

from collections.abc import Collection, Sequence

import numpy as np

from enose_trainer.common.limits import MAX_CHANNELS
from enose_trainer.data.card import Card
from enose_trainer.data.channels import unit_exponent
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.dataset import Channel
from enose_trainer.data.names import is_logarithmic, shared_stem, unit_of
from enose_trainer.data.notes import Notes, card_line
from enose_trainer.data.raw_table import RawTable
from enose_trainer.errors import EnoseError


def list_channels(roles: Roles, card: Card, where: str) -> tuple[Channel, ...]:
    """A channel for each column that is a gas sensor or a part of the environment."""
    gas, names = roles.having("sensor"), roles.having("sensor", "environment")
    if not gas:
        raise EnoseError(
            f"{where}: no column holds a gas sensor's readings. If one was taken for something "
            "else, list it under [sensors] in a card."
        )
    if len(names) > MAX_CHANNELS:
        raise EnoseError(f"{where}: has {len(names)} channels, and the limit is {MAX_CHANNELS}")
    owners = [sensor for sensor, own in card.sensors.items() for _ in own]
    sensors = dict(zip(roles.find(card.listed("sensors")), owners, strict=True))
    sensors |= _table_sensors([name for name in gas if name not in sensors], card, where).items()
    units = dict(zip(roles.find(list(card.units)), card.units.values(), strict=True))
    transforms = dict(zip(roles.find([*card.transforms]), card.transforms.values(), strict=True))
    channels = []
    for name in names:
        is_gas = roles.role[name] == "sensor"
        written = (column.unit for column in roles.columns[name] if column.unit)
        channels.append(
            Channel(
                name,
                sensors.get(name, name),
                "sensor" if is_gas else "environment",
                units.get(name) or unit_of(name) or next(written, ""),
                transforms.get(name, "log" if is_gas and not is_logarithmic(name) else "none"),
            )
        )
    return tuple(channels)


def _table_sensors(names: list[str], card: Card, where: str) -> dict[str, str]:
    """The sensor of each column, where `features_per_sensor` adjacent columns share a sensor."""
    size = card.features_per_sensor or 1
    if len(names) % size and card.states("features_per_sensor"):
        raise EnoseError(
            f"{where}: features_per_sensor = {size} does not divide the {len(names)} sensor columns"
        )
    if size == 1 or len(names) % size:
        return {}
    blocks = np.reshape(names, (-1, size)).tolist()
    stems = [shared_stem(block) for block in blocks]
    if not all(stems) or len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"s{i + 1}" for i in range(len(blocks))]
    return {name: stem for block, stem in zip(blocks, stems, strict=True) for name in block}


def keep_channels(
    channels: Sequence[Channel], names: Collection[str | None], roles: Roles
) -> tuple[Channel, ...]:
    """Ignore the other gas channels, so that a fault in one of them is no reason to refuse."""
    unneeded = [c.name for c in channels if c.role == "sensor" and c.name not in names]
    if len(unneeded) < len(roles.having("sensor")):
        roles.role |= dict.fromkeys(unneeded, "ignore")
    return tuple(channel for channel in channels if roles.role[channel.name] != "ignore")


def check_tables(tables: Sequence[RawTable], names: Sequence[str]) -> None:
    """Refuse a table that lacks one of the columns `names`."""
    for table in tables:
        for name in (name for name in names if not table.column(name)):
            other = next(other for other in tables if other.column(name))
            raise EnoseError(
                f"{table.file}: has no column {name!r}, which {other.file} has. To do without it, "
                f"add {card_line('ignore', [name])} to a card, or choose sensors with --sensors."
            )


def unit_factor(place: str, name: str, given: str, wanted: str, notes: Notes) -> float:
    """The factor that brings column `name` from the unit `given` to the unit `wanted`."""
    exponent = unit_exponent(given, wanted)
    if exponent is None:
        raise EnoseError(
            f"{place}: {name!r} is in {given} here, and in {wanted} in the card, the model or "
            "another file. enose cannot convert between these units, so please make them agree."
        )
    if exponent:
        notes.guess(f"Values of {name!r} in {given} are converted to {wanted}.")
    return 10.0**exponent
