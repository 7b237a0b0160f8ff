"""Deciding which column is the label, the time, a sensor and so on, where the card does not."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from enose_trainer.common.limits import MAX_CHANNELS
from enose_trainer.data.card import ROLE_KEYS, Card
from enose_trainer.data.columns import kind_by_values
from enose_trainer.data.dataset import Channel
from enose_trainer.data.grid import Column, Grid, Notes
from enose_trainer.data.names import (
    fold,
    is_logarithmic,
    kind_of,
    shared_stem,
    suggests_time,
    time_unit_of,
    without_unit,
)
from enose_trainer.data.times import epoch_unit, is_clock_text
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

LEFT_OUT = {
    "empty": "is empty",
    "text": "holds text (card keys: label_column, group_column)",
    "index": "counts or names things (card keys: group_column, [sensors])",
    "time": "is a time (card keys: time_column, [sensors])",
    "label": "is like a label (card key: label_column)",
    "group": "is like a group (card key: group_column)",
    "amount": "is like an amount (card key: amount_column)",
}


@dataclass(frozen=True)
class Roles:
    """`named` maps keys such as `label_column` to a column. `ignored` lists the unused ones."""

    named: dict[str, str]
    channels: tuple[Channel, ...]
    ignored: list[str]


def find_roles(grids: list[Grid], card: Card, where: str, notes: Notes) -> Roles:
    """The role of every column in `grids`. `where` names the card in messages."""
    across: dict[str, list[Column]] = {}
    for grid in grids:
        for key, column in grid.by_name.items():
            across.setdefault(key, []).append(column)
    names = {key: columns[0].name for key, columns in across.items()}
    _check_card(card, names, where)

    given = _given_roles(card)
    timed = any(given.get(k) == "time_column" or kind_of(names[k]) == "time" for k in names)
    kinds = {
        k: given.get(k) or _guess(across[k], i == 0, timed, card) for i, k in enumerate(across)
    }
    # A model needs its own channels only, so a fault in another column is no reason to refuse.
    stems = set(map(without_unit, _listed(card, "sensors")))
    needed = {k for k in across if without_unit(names[k]) in stems}
    if needed and not card.states("sensors"):
        kinds |= {k: "ignore" for k in across if kinds[k] == "sensor" and k not in needed}

    named = {}
    for key in ROLE_KEYS:
        role = key.removesuffix("_column")
        stated = [k for k in across if kinds[k] == key]
        guessed = [k for k in across if kinds[k] == role and not card.states(key)]
        guessed.sort(key=lambda k: _time_rank(across[k][0]) if role == "time" else (k != role,))
        if stated or guessed:
            chosen = (stated or guessed)[0]
            named[key], kinds[chosen] = names[chosen], key
            if not stated and chosen != role:
                notes.assume(f"Column {names[chosen]!r} is the {role} (card key: {key}).")
    if left_out := [repr(names[k]) for k, kind in kinds.items() if kind in LEFT_OUT]:
        log.warning("%s: left out %s; `enose inspect` says why", where, ", ".join(left_out[:10]))
    for k, kind in kinds.items():
        if kind in LEFT_OUT:
            notes.assume(f"Column {names[k]!r} is left out: it {LEFT_OUT[kind]}.")
        elif kind == "environment" and k not in given:
            notes.assume(f"Column {names[k]!r} is no gas sensor (card key: environment).")

    used = {k: kind for k, kind in kinds.items() if kind in ("sensor", "environment", *ROLE_KEYS)}
    _check_files(grids, {k: names[k] for k in used})
    channels = {k: across[k] for k in used if used[k] not in ROLE_KEYS}
    environment = {k for k in used if used[k] == "environment"}
    ignored = [name for k, name in names.items() if k not in used]
    return Roles(named, _channels(channels, environment, card, where), ignored)


def _listed(card: Card, key: str) -> list[str]:
    """The columns that `card` names under `key`."""
    if key == "sensors":
        return [name for names in card.sensors.values() for name in names]
    value = getattr(card, key)
    return [value] if isinstance(value, str) and value else list(value or ())


def _given_roles(card: Card) -> dict[str, str]:
    """The role of each column that `card` names. What it states overrules its hints."""
    roles = {"sensors": "sensor"} | {key: key for key in ("ignore", "environment", *ROLE_KEYS)}
    keys = sorted(roles, key=card.states)
    return {fold(name): roles[key] for key in keys for name in _listed(card, key)}


def _check_card(card: Card, names: dict[str, str], where: str) -> None:
    for key in (*ROLE_KEYS, "environment", "ignore", "sensors", "units", "transforms"):
        for name in _listed(card, key):
            if card.states(key) and fold(name) not in names:
                found = list(names.values())
                raise EnoseError(
                    f"{where}: key {key!r} names column {name!r}, and the files have only "
                    f"{', '.join(found[:20])}{', ...' if found[20:] else ''}"
                )


def _guess(columns: list[Column], is_first: bool, timed: bool, card: Card) -> str:
    """The role of one column, as each file has it. `timed` says that another is the time."""
    name = columns[0].name
    by_name = kind_of(name)
    if by_name == "environment" and card.states("environment"):
        by_name = None
    if by_name in ("label", "group", "index"):
        return by_name
    by_values = kind_by_values(columns, is_first)
    if by_name and by_values not in ("text", "empty"):
        return by_name
    if by_values == "empty" and by_name in ("amount", "environment"):
        return by_name
    if by_name == "amount" and card.amounts:
        return by_name
    if by_values in (None, "index", "time") and suggests_time(name) and _rises(columns):
        return "time"
    # A steady climb alone does not make a clock of `mq3`, or of a column beside the real clock.
    is_sensor_name = re.fullmatch(r"(?!column|field|col)[a-z_]+\d+[a-z]?", fold(name))
    is_ramp = (
        by_values == "time" and columns[0].texts is None and not epoch_unit(columns[0].numbers)
    )
    if (is_sensor_name and (is_ramp or by_values == "index")) or (
        is_ramp and timed and not is_first
    ):
        return "sensor"
    return by_values or "sensor"


def _rises(columns: list[Column]) -> bool:
    rising = np.concatenate([c.numbers[1:] > c.numbers[:-1] for c in columns])
    return len(rising) > 0 and bool(rising.mean() > 0.8)


def _time_rank(column: Column) -> tuple[bool, ...]:
    """The best of several time columns has the finest steps and names its unit."""
    cells = column.cells()[:200]
    is_coarse = len(set(cells)) < 0.9 * len(cells)
    is_clear = is_clock_text(column) or time_unit_of(column.name) is not None
    return len(set(cells)) < 2, is_coarse, not is_clear, kind_of(column.name) != "time"


def _check_files(grids: list[Grid], used: dict[str, str]) -> None:
    for grid in grids:
        for key in used.keys() - grid.by_name.keys():
            other = next(other for other in grids if key in other.by_name)
            raise EnoseError(
                f"{grid.file}: has no column {used[key]!r}, which {other.file} has; "
                "to do without it, list it under `ignore` in a card"
            )


def _channels(
    across: dict[str, list[Column]], environment: set[str], card: Card, where: str
) -> tuple[Channel, ...]:
    gas = [columns[0].name for key, columns in across.items() if key not in environment]
    if not gas:
        raise EnoseError(
            f"{where}: no column holds a gas sensor's readings; "
            "if one was taken for something else, list it under [sensors] in a card"
        )
    if len(across) > MAX_CHANNELS:
        raise EnoseError(f"{where}: has {len(across)} channels, and the limit is {MAX_CHANNELS}")
    sensors = {fold(name): sensor for sensor, names in card.sensors.items() for name in names}
    sensors |= _table_sensors([name for name in gas if fold(name) not in sensors], card, where)
    units = {fold(name): unit for name, unit in card.units.items()}
    transforms = {fold(name): transform for name, transform in card.transforms.items()}
    channels = []
    for key, columns in across.items():
        name, is_gas = columns[0].name, key not in environment
        written = sorted({column.unit for column in columns} - {""})
        if len(written) > 1 and key not in units:
            raise EnoseError(
                f"{where}: channel {name!r} is in {written[0]} in some files and in {written[1]} "
                "in others; convert them to one unit"
            )
        channels.append(
            Channel(
                name,
                sensors.get(key, name),
                "sensor" if is_gas else "environment",
                units.get(key, written[0] if written else ""),
                transforms.get(key, "log" if is_gas and not is_logarithmic(name) else "none"),
            )
        )
    return tuple(channels)


def _table_sensors(names: list[str], card: Card, where: str) -> dict[str, str]:
    """The sensor of each column, where `features_per_sensor` adjacent ones share one."""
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
    return {fold(name): stem for block, stem in zip(blocks, stems, strict=True) for name in block}
