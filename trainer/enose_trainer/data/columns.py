"""Naming every column, and telling clocks, counters and text from readings by their values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from enose_trainer.common.safe_text import checked_name
from enose_trainer.data.card import ROLE_KEYS, Card
from enose_trainer.data.grid import Column, Grid, Notes
from enose_trainer.data.head import probes
from enose_trainer.data.names import fold, unit_of
from enose_trainer.data.numbers import is_missing
from enose_trainer.data.times import epoch_unit, is_clock_text
from enose_trainer.errors import EnoseError

_NEARLY_NUMBER = re.compile(r"\W?\d[\d.,]*(e[+-]?\d+)?\D{0,8}")

FEWEST_ROWS = 8
"""A sensor's readings can look like a clock for fewer rows than this."""


def kind_by_values(
    columns: Sequence[Column], is_first: bool
) -> Literal["empty", "text", "time", "index"] | None:
    """What one column, as each file has it, is if it is plainly no sensor."""
    numbers = sum(int(np.isfinite(column.numbers).sum()) for column in columns)
    if 2 * numbers < sum(len(column.numbers) for column in columns):
        filled = [text for column in columns for text in column.texts or () if not is_missing(text)]
        if not numbers and not filled:
            return "empty"
        if is_clock_text(columns[0]):
            return "time"
        # Numbers that cannot be read, such as `3.2 V`, must be refused rather than left out.
        words = sum(not _NEARLY_NUMBER.fullmatch(text) for text in probes(filled))
        return "text" if words > 0.8 * len(probes(filled)) and len(filled) > 20 * numbers else None
    series = [column.numbers for column in columns if len(column.numbers) > 1]
    if sum(map(len, series)) < FEWEST_ROWS:
        return None
    with np.errstate(all="ignore"):
        if all(np.all(np.diff(np.sort(values)) == 1) and values[0] % 1 == 0 for values in series):
            return "time" if epoch_unit(series[0]) else "index"
        steps = np.concatenate([np.diff(values) for values in series])
        if np.mean(steps >= 0) < 0.95 or not (steps > 0).any():
            return None
        if epoch_unit(series[0]):
            return "time"
        usual = np.median(steps)
        if usual > 0 and np.mean(np.abs(steps - usual) < 0.25 * usual) >= (
            0.7 if is_first else 0.9
        ):
            return "time"
        is_serial = is_first and len(steps) >= 30 and np.all((steps > 0) & (steps % 1 == 0))
    return "index" if is_serial else None


def name_columns(grids: list[Grid], card: Card, notes: Notes) -> list[Grid]:
    """`grids` with a distinct name for every column: the header's, the card's, or a made-up one."""
    bare = [grid for grid in grids if not grid.headed]
    headed = next((grid for grid in grids if grid.headed), None)
    if bare and headed and not card.columns:
        notes.assume(f"Files without a header have the columns of {headed.file}.")
        card = card.with_hints({"columns": [column.name for column in headed.columns]})
    made_up = (
        _made_up_names(bare, card, len(grids) == 1, notes) if bare and not card.columns else []
    )
    named = []
    for grid in grids:
        names = [column.name for column in grid.columns]
        if not grid.headed:
            given = iter(_card_names(grid, card) if card.columns else made_up)
            names = [name or next(given) for name in names]
        elif card.states("columns") and _renames(card.columns, names):
            if list(map(fold, names)) != list(map(fold, card.columns)):
                notes.assume(f"The card's `columns` rename the header {', '.join(names)}.")
            names = card.columns
        named.append(_renamed(grid, names, notes))
    return named


def _renames(columns: list[str], header: list[str]) -> bool:
    """Whether `columns` fits `header` position by position, rather than in another order."""
    written = [fold(name) for name in header]
    moved = (fold(name) in written and fold(name) != written[i] for i, name in enumerate(columns))
    return len(columns) == len(header) and not any(moved)


def _renamed(grid: Grid, names: list[str], notes: Notes) -> Grid:
    columns: dict[str, Column] = {}
    for position, (column, given) in enumerate(zip(grid.columns, names, strict=True), 1):
        if not given and kind_by_values([column], False) == "empty":
            continue
        name = checked_name(given, f"{grid.file}, column {position}") or f"column {position}"
        while fold(name) in columns:
            name = f"{name} ({position})"
            notes.assume(f"Two columns are called {given!r}; the later is {name!r}.")
        unit = checked_name(column.unit, f"{grid.file}, column {position}") or unit_of(name)
        columns[fold(name)] = Column(name, column.numbers, column.texts, unit)
    return replace(grid, columns=tuple(columns.values()))


def _unnamed(grid: Grid) -> list[Column]:
    """The columns that need a name, without the empty one after a delimiter that ends each line."""
    columns = [column for column in grid.columns if not column.name]
    last = columns[-1].texts
    return columns[:-1] if last is not None and not any(last) else columns


def _card_names(grid: Grid, card: Card) -> list[str]:
    """The card's `columns`, or those of them that a file of new, unlabelled readings would have."""
    label, group, amount, time = (getattr(card, key) for key in ROLE_KEYS)
    channels = {name for names in card.sensors.values() for name in names}
    unneeded = [name for name in card.columns if channels and name not in channels]
    choices = [[], [label], [label, amount], [label, group, amount], [label, group, amount, time]]
    choices += [[name for name in unneeded if name != time], unneeded]
    width = len(_unnamed(grid))
    for absent in choices:
        names = [name for name in card.columns if name not in absent and name not in grid.by_name]
        if width <= len(names) <= sum(not column.name for column in grid.columns):
            return [*names, ""]
    owner = "the card's `columns`" if card.states("columns") else "the data that it must match"
    raise EnoseError(
        f"{grid.file}: has {width} columns and no header, and {owner} has {len(card.columns)}; "
        "add a header, or name this file's columns with `columns` in a card"
    )


def _made_up_names(grids: list[Grid], card: Card, alone: bool, notes: Notes) -> list[str]:
    """`s1`, `s2` and so on, and names that give other columns their roles."""
    widths = {len(_unnamed(grid)): grid for grid in grids}
    if len(widths) > 1:
        found = ", ".join(f"{width} in {grid.file}" for width, grid in widths.items())
        raise EnoseError(f"the files have no header and differ in their number of columns: {found}")
    across = zip(*map(_unnamed, grids), strict=True)
    is_sparse = "features_per_sensor" in grids[0].keys
    kinds = [None if is_sparse else kind_by_values(c, i == 0) for i, c in enumerate(across)]
    per_sensor = card.features_per_sensor or 1
    names: list[str] = []
    for position, kind in enumerate(kinds):
        sensor, feature = divmod(kinds[:position].count(None), per_sensor)
        if kind is None:
            names.append(f"s{sensor + 1}" + (f"_{feature + 1}" if per_sensor > 1 else ""))
        elif kind == "text" and alone and kinds.count("text") == 1:
            names.append("label")
        else:
            names.append(f"column {position + 1}" if kind in names else kind)
    shown = ", ".join(names if len(names) < 17 else [*names[:3], "...", names[-1]])
    notes.assume(f"With no header, the columns are called {shown} (card key: columns).")
    return [*names, ""]
