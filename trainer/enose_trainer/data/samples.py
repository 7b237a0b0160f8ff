"""Cutting a grid into samples, once every column has its role."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from enose_trainer.common.arrays import Bools, Floats, Ints
from enose_trainer.common.limits import MAX_MAGNITUDE
from enose_trainer.common.safe_text import checked_name, from_spreadsheet_cell
from enose_trainer.data.card import Card
from enose_trainer.data.dataset import Sample
from enose_trainer.data.grid import Column, Grid, Notes
from enose_trainer.data.names import fold
from enose_trainer.data.numbers import is_missing, to_number
from enose_trainer.data.roles import Roles
from enose_trainer.data.times import breaks, elapsed, read_seconds
from enose_trainer.errors import EnoseError


class Tag(NamedTuple):
    label: str | None
    amount: float | None
    group: str | None


@dataclass(frozen=True, eq=False)
class Run:
    """Rows `start` up to `stop` of a grid, which share their tag."""

    start: int
    stop: int
    tag: Tag


def find_runs(grid: Grid, roles: Roles, from_path: dict[str, str], card: Card) -> list[Run]:
    """Split `grid` where its tag changes. A role without a column takes its text `from_path`."""
    columns = {
        role: grid.by_name[fold(name)]
        for role in ("label", "amount", "group")
        if (name := roles.named.get(f"{role}_column"))
    }
    cells = {role: column.cells() for role, column in columns.items()}
    rows = list(zip(*cells.values(), strict=True))
    starts = [0, *(i for i in range(1, len(rows)) if rows[i] != rows[i - 1])]
    runs: list[Run] = []
    for start, stop in pairwise([*starts, len(grid.lines)]):
        texts = from_path | {role: from_spreadsheet_cell(cells[role][start]) for role in cells}
        places = dict.fromkeys(("label", "amount", "group"), grid.file)
        places |= {role: grid.place(start, column) for role, column in columns.items()}
        amount = texts.get("amount", "")
        number = columns["amount"].numbers[start] if "amount" in columns else to_number(amount)
        tag = Tag(
            label_of(texts.get("label", ""), places["label"], card),
            _amount(amount, float(number), places["amount"], card),
            checked_name(texts.get("group", ""), places["group"]) or None,
        )
        if runs and runs[-1].tag == tag:
            start = runs.pop().start
        runs.append(Run(start, stop, tag))
    return runs


def label_of(text: str, place: str, card: Card) -> str | None:
    """The label that `text` stands for. A spreadsheet's `1.0` is the `1` of `[labels]`."""
    name = checked_name(text, place)
    return card.labels.get(name, card.labels.get(name.removesuffix(".0"), name)) or None


def _amount(text: str, number: float, place: str, card: Card) -> float | None:
    if text in card.amounts:
        return card.amounts[text]
    if is_missing(text):
        return None
    if not abs(number) <= MAX_MAGNITUDE:
        raise EnoseError(
            f"{place}: the amount {text!r:.60} is not a number; give its value under [amounts] "
            "in a card"
        )
    return number


def cut_samples(
    grid: Grid, runs: list[Run], roles: Roles, time_unit: str | None, card: Card, notes: Notes
) -> Iterator[Sample]:
    """One sample for each row if `time_unit` is None, and else for each unbroken run.

    A recording has `time_s` only if its file has a working clock.
    """
    columns = [grid.by_name[fold(channel.name)] for channel in roles.channels]
    readings = np.column_stack([column.numbers for column in columns])
    sound = np.ones(len(readings), dtype=bool)
    for channel, column in zip(roles.channels, columns, strict=True):
        sound &= _sound(grid, column, column.numbers, channel.role == "environment", card)
    seconds, restarts = None, np.zeros(0, dtype=np.int64)
    if time_unit and (name := roles.named.get("time_column")):
        clock = grid.by_name[fold(name)]
        seconds = read_seconds(clock, time_unit)
        sound &= _sound(grid, clock, seconds, False, card)
        restarts = np.flatnonzero(sound)[breaks(grid, clock, seconds[sound])]
    if len(restarts):
        notes.assume("A new sample starts where time restarts, or stands still for minutes.")
    notes.skip("a cell that is not a number", int((~sound).sum()))

    pieces = [(rows, run.tag) for run in runs for rows in _pieces(run, restarts, sound, time_unit)]
    for rows, (label, amount, group) in pieces:
        line = None if time_unit and grid.whole and len(pieces) == 1 else int(grid.lines[rows[0]])
        time_s = None if seconds is None else elapsed(seconds[rows])
        exposure = None if grid.exposures is None else int(grid.exposures[rows[0]])
        yield Sample(readings[rows], time_s, grid.file, line, label, amount, group, exposure)


def _pieces(run: Run, restarts: Ints, sound: Bools, time_unit: str | None) -> list[Ints]:
    rows = run.start + np.flatnonzero(sound[run.start : run.stop])
    if time_unit is None:
        return list(rows[:, None])
    inside = restarts[slice(*np.searchsorted(restarts, (run.start, run.stop)))]
    return [piece for piece in np.split(rows, np.searchsorted(rows, inside)) if len(piece)]


def _sound(grid: Grid, column: Column, numbers: Floats, may_be_missing: bool, card: Card) -> Bools:
    """Which rows of `column` can be used. Any other is an error, unless the card allows it."""
    sound: Bools = np.abs(numbers) <= MAX_MAGNITUDE
    if may_be_missing and not sound.all():
        sound |= np.isnan(numbers) if column.texts is None else list(map(is_missing, column.texts))
    if sound.all() or card.skip_bad_lines:
        return sound
    row = int(np.argmin(sound))
    text = column.cells()[row]
    problem = "the value is missing" if is_missing(text) else f"{text!r:.60} is not a number"
    if np.isfinite(numbers[row]):
        problem = f"{text} is past the limit of {MAX_MAGNITUDE:g}"
    raise EnoseError(
        f"{grid.place(row, column)}: {problem}; mend it, or in a card list the column under "
        "`ignore` or set skip_bad_lines = true"
    )
