"""Deciding which column is the label, the time, a sensor and so on, where the card does not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from enose_trainer.data.card import ROLE_KEYS, Card
from enose_trainer.data.channels import find_names
from enose_trainer.data.columns.time import epoch_unit, holds_dates, is_clock_text
from enose_trainer.data.columns.values import has_fractions, kind_by_values, only_rises_or_falls
from enose_trainer.data.names import (
    fold,
    is_part_number,
    kind_of,
    suggests_time,
    time_unit_of,
    words,
)
from enose_trainer.data.notes import Notes, card_line, listed, sensor_line
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.errors import EnoseError

LEFT_OUT = {
    "empty": "is empty",
    "text": "holds text",
    "index": "counts or names things",
    "time": "is another time",
    "label": "is like a label",
    "group": "is like a group",
    "amount": "is like an amount",
    "constant": "always has the same value",
    "code": "holds only a few values, as a flag, a counter or a setting does",
    **{
        f"per {part}": f"has one value for each {part}, so it would give the answer away"
        for part in ("label", "amount", "group", "file")
    },
}
"""The roles of columns that are not used, and the reason that the user is given."""

CHANNEL_KEYS = ("sensors", "ignore", "environment", "units", "transforms")
MAY_BE_MEASURED = {"reading", "measurement", "state", "index"}
"""A column with such a name counts things only if it holds whole numbers."""

SHORT_ENVIRONMENT_NAMES = {"t", "h", "p", "ah"}


@dataclass
class Roles:
    """The role of each column, by its name.

    Attributes:
        columns: Each column, once for each table that has it.
        role: "sensor", "environment", "ignore", one of `ROLE_KEYS`, or a key of `LEFT_OUT`.
        certain: The columns whose role comes from the card, the model or the user.
    """

    columns: dict[str, list[Column]]
    role: dict[str, str]
    certain: set[str]

    def having(self, *roles: str) -> list[str]:
        """The columns with one of these roles, in the order of the files."""
        return [name for name, role in self.role.items() if role in roles]

    def one(self, role: str) -> str | None:
        return next(iter(self.having(role)), None)

    def find(self, names: Sequence[str]) -> list[str | None]:
        """The column that each of `names` means, whatever its letter case and its unit."""
        present = list(self.role)
        return [None if place is None else present[place] for place in find_names(names, present)]


def guess_roles(
    tables: Sequence[RawTable],
    card: Card,
    chosen: Collection[str],
    where: str,
    notes: Notes,
    needs_only_some: bool = False,
) -> Roles:
    """A first role for every column, from the card, the column's name and its kind of values.

    `chosen` names the sensors that the user asked for. `where` names the card in messages.
    With `needs_only_some`, the files may lack channels that the card names.
    """
    columns: dict[str, list[Column]] = {}
    for table in tables:
        for column in table.columns:
            columns.setdefault(column.name, []).append(column)
    roles = Roles(columns, dict.fromkeys(columns, ""), set())
    _take_from_card(roles, card, where, CHANNEL_KEYS if needs_only_some else ())
    timed = any(roles.role[name] == "time_column" or kind_of(name) == "time" for name in columns)
    few_letters = sum(len(name) == 1 for name in columns) <= 3
    for position, name in enumerate(columns):
        if name not in roles.certain:
            roles.role[name] = _guess(columns[name], position == 0, timed, few_letters, card)
    for name in filter(None, roles.find(list(chosen))):
        if roles.role[name] in LEFT_OUT and name not in roles.certain:
            roles.role[name] = "sensor"
        roles.certain.add(name)
    for key in ROLE_KEYS:
        if not roles.having(key) and not card.states(key):
            _choose(roles, key, card, notes)
    return roles


def _take_from_card(roles: Roles, card: Card, where: str, optional: Sequence[str]) -> None:
    """What the card states comes before its hints. The channels of its rig are sensors."""
    rig_channels = card.rig.get("channels")
    for name in roles.find(list(rig_channels) if isinstance(rig_channels, dict) else []):
        if name:
            roles.role[name] = "sensor"
    keys = (*CHANNEL_KEYS, *ROLE_KEYS)
    for key in sorted(keys, key=card.states):
        for listed_name, name in zip(card.listed(key), roles.find(card.listed(key)), strict=True):
            if name is None and card.states(key) and key not in ("date_column", *optional):
                raise EnoseError(
                    f"{where}: key {key!r} names column {listed_name!r}, and the files have only "
                    f"{listed(roles.role, 20)}"
                )
            if name and key not in ("units", "transforms"):
                roles.role[name] = "sensor" if key == "sensors" else key
    roles.certain |= {name for name, role in roles.role.items() if role}


def _guess(
    columns: list[Column], is_first: bool, timed: bool, few_letters: bool, card: Card
) -> str:
    """The role of one column. `timed` says that some column is named as a time.

    `few_letters` says that the sensors are not simply called A, B, C and so on.
    """
    name = columns[0].name
    by_name = kind_of(name)
    if by_name == "index" and words(name)[-1] in MAY_BE_MEASURED and has_fractions(columns):
        by_name = None
    if by_name in ("label", "group", "index"):
        return by_name
    by_values = kind_by_values(columns, is_first)
    could_be_clock = by_values in (None, "index", "time") and suggests_time(name)
    is_short = few_letters and fold(name.partition("(")[0]) in SHORT_ENVIRONMENT_NAMES
    if not by_name and could_be_clock and not (is_short and timed) and only_rises_or_falls(columns):
        return "time"
    if not by_name and is_short:
        by_name = "environment" if by_values != "time" or timed else None
    if by_name == "environment" and card.states("environment"):
        by_name = None
    if by_name and by_values not in ("text", "empty"):
        return by_name
    if by_name in ("amount", "environment") and by_values == "empty":
        return by_name
    if by_name == "amount" and card.amounts:
        return by_name
    # A steady climb alone does not make a clock of `mq3`, or of a column beside the real clock.
    is_ramp = by_values == "time" and columns[0].texts is None and not holds_dates(columns[0])
    if is_part_number(name) and (is_ramp or by_values == "index"):
        return "sensor"
    return "sensor" if is_ramp and timed and not is_first else by_values or "sensor"


def _choose(roles: Roles, key: str, card: Card, notes: Notes) -> None:
    """Give the role `key` to the best of the columns that could have it."""
    role = key.removesuffix("_column")
    candidates = roles.having(role)
    if role == "time":
        candidates.sort(key=lambda name: _time_rank(roles.columns[name][0]))
    elif role == "date":
        candidates = [name for name in roles.having("time") if holds_dates(roles.columns[name][0])]
    elif role == "group" and card.group_by:
        return
    else:
        candidates.sort(key=lambda name: (name.casefold() != role, len(words(name)) > 1))
    gases = [name for name in candidates if role == "amount" and _names_a_gas(name)]
    for name in gases if len(gases) > 1 else candidates[:1]:
        roles.role[name] = key
        if name.casefold() != role:
            say = notes.note if role in ("time", "date") and len(candidates) == 1 else notes.guess
            say(f"Column {name!r} is the {role} (card key: {key}).")


def _names_a_gas(name: str) -> bool:
    """Whether an amount's column says what it is the amount of, as `amount NH3 (ppm)` does."""
    rest = words(name.partition("(")[0])[1:]
    return bool(set(rest) - {"ppm", "ppmv", "ppb", "ppbv"})


def _time_rank(column: Column) -> tuple[bool, ...]:
    """The best of several time columns has the finest steps and names its unit."""
    cells = column.take(slice(200)).cells()
    is_coarse = len(set(cells)) < 0.9 * len(cells)
    is_day = is_clock_text(column) and holds_dates(column) and ":" not in cells[0]
    is_clear = is_clock_text(column) or time_unit_of(column.name) is not None
    is_named = kind_of(column.name) == "time" or epoch_unit(column.numbers) is not None
    return len(set(cells)) < 2, is_coarse, is_day, not is_clear, not is_named


def explain_roles(roles: Roles, notes: Notes) -> None:
    """Tell the user about each column that a guess keeps away from the model."""
    for name, role in roles.role.items():
        if role == "environment" and name not in roles.certain:
            notes.guess(f"Column {name!r} is not a gas sensor (card key: environment).")
        elif role in LEFT_OUT:
            is_text = roles.columns[name][0].texts is not None
            is_harmless = role in ("time", "empty") or (role == "index" and not is_text)
            say = notes.guess if is_harmless else notes.warn
            advice = _advice(name, "text" if role == "index" and is_text else role)
            say(f"Column {name!r} is left out, because it {LEFT_OUT[role]}.{advice}")


def _advice(name: str, role: str) -> str:
    """How to use a column that was left out."""
    if role == "empty":
        return ""
    meant = {"text": "label", "per file": "amount"}.get(role, role)
    if f"{meant}_column" in ROLE_KEYS:
        return f" If it is the {meant}, add {card_line(f'{meant}_column', name)} to a card."
    return f" If it is a gas sensor, add {sensor_line(name)} to a card."
