"""Cutting a table into samples, once every column has its role."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from enose_trainer.common.arrays import Bools, Floats, Ints
from enose_trainer.common.limits import MAX_MAGNITUDE
from enose_trainer.data.card import Card
from enose_trainer.data.cells.numbers import is_missing
from enose_trainer.data.columns.channel_list import unit_factor
from enose_trainer.data.dataset import Channel, Sample
from enose_trainer.data.notes import Notes, card_line, listed
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.data.samples.missing import (
    MOST_MISSING_SHARE,
    SHORT_GAP,
    bridge,
    is_absent,
    long_gaps,
    shifted_rows,
)
from enose_trainer.data.samples.tags import Run
from enose_trainer.data.samples.timing import breaks, elapsed
from enose_trainer.errors import EnoseError

MISSING = "a missing reading"


def _refusal(table: RawTable, row: int, name: str, problem: str) -> EnoseError:
    return EnoseError(
        f"{table.place(row, name)}: {problem}. Correct the file, or add a line to a card: "
        f"{card_line('ignore', [name])} leaves the column out, and "
        f"{card_line('skip_bad_lines', True)} leaves such lines out."
    )


@dataclass(frozen=True)
class Cutter:
    """What all tables of a data set share. `gaps` counts each channel's missing readings."""

    channels: tuple[Channel, ...]
    is_table: bool
    time_column: str | None
    card: Card
    notes: Notes
    gaps: Counter[str] = field(default_factory=Counter)

    def cut(
        self, table: RawTable, runs: Sequence[Run], seconds: Floats | None, clock: Floats | None
    ) -> Iterator[Sample]:
        """One sample for each row of a feature table, or for each unbroken run of a recording.

        `seconds` and `clock` give each row's time, and its `Sample.clock_s`.
        """
        readings, absent, usable = self._readings(table)
        time = None if self.is_table else table.column(self.time_column)
        if time is None or seconds is None:
            seconds, restarts = None, np.zeros(0, dtype=np.int64)
        else:
            usable &= self._usable(table, time, np.abs(seconds) <= MAX_MAGNITUDE)
            restarts = np.flatnonzero(usable)[breaks(table, time, seconds[usable], self.notes)]
        self.notes.skip("a cell that is not a number", int((~usable).sum()))
        if self.is_table:
            usable &= ~self._incomplete_rows(table, absent & usable[:, None])
        elif absent.any():
            usable &= ~self._torn_rows(table, shifted_rows(readings) & usable)
        pieces = [(rows, run.tag) for run in runs for rows in self._pieces(run, restarts, usable)]
        is_whole = not self.is_table and table.whole and len(pieces) == 1
        for rows, (label, amount, group) in pieces:
            if not self.is_table and not len(rows := self._bridgeable(table, rows, absent)):
                continue
            values, bridged = readings[rows], None
            time_s = None if seconds is None else elapsed(seconds[rows])
            if not self.is_table and absent[rows].any():
                bridge(values, bridged := absent[rows], time_s)
                self._count_gaps(bridged)
            first = rows[0]
            yield Sample(
                values,
                time_s,
                table.file,
                None if is_whole else int(table.lines[first]),
                label,
                amount,
                group,
                None if table.exposures is None else int(table.exposures[first]),
                None if clock is None else float(clock[first]),
                bridged,
            )

    def tell_of_gaps(self) -> None:
        """Say what happened to the missing readings of all tables that were cut."""
        if counts := listed(f"{n:,} in {name!r}" for name, n in self.gaps.items() if n):
            self.notes.warn(
                f"Rows with a missing reading are left out: {counts}."
                if self.is_table
                else f"Missing readings are bridged from their neighbours: {counts}."
            )

    def _readings(self, table: RawTable) -> tuple[Floats, Bools, Bools]:
        """The readings in the channels' units, the missing gas readings, and the usable rows."""
        readings = np.full((len(table.lines), len(self.channels)), np.nan)
        absent = np.zeros(readings.shape, dtype=bool)
        usable = np.ones(len(readings), dtype=bool)
        for place, channel in enumerate(self.channels):
            if (column := table.column(channel.name)) is None:
                continue
            missing = is_absent(column, self.card)
            is_number = np.abs(column.numbers) <= MAX_MAGNITUDE
            usable &= self._usable(table, column, is_number | missing)
            factor = unit_factor(table.file, channel.name, column.unit, channel.unit, self.notes)
            readings[:, place] = np.where(is_number & ~missing, column.numbers, np.nan) * factor
            absent[:, place] = missing & (channel.role == "sensor")
        return readings, absent, usable

    def _usable(self, table: RawTable, column: Column, usable: Bools) -> Bools:
        """Return `usable`. A row that is not usable is an error, unless the card allows it."""
        if usable.all() or self.card.skip_bad_lines:
            return usable
        row = int(np.argmin(usable))
        text = column.cell(row)
        problem = "the value is missing" if is_missing(text) else f"{text!r:.60} is not a number"
        if np.isfinite(column.numbers[row]):
            problem = f"{text} is past the limit of {MAX_MAGNITUDE:g}"
        raise _refusal(table, row, column.name, problem)

    def _count_gaps(self, absent: Bools) -> None:
        names = (channel.name for channel in self.channels)
        self.gaps.update(dict(zip(names, absent.sum(axis=0).tolist(), strict=True)))

    def _incomplete_rows(self, table: RawTable, absent: Bools) -> Bools:
        """The rows of a feature table that lack a reading. They have no neighbours in time."""
        lost = np.asarray(absent.any(axis=1))
        if lost.sum() > max(2, MOST_MISSING_SHARE * len(lost)) and not self.card.skip_bad_lines:
            place = int(absent.sum(axis=0).argmax())
            problem = f"the value is missing, here and in {absent[:, place].sum() - 1} more rows"
            raise _refusal(
                table, int(absent[:, place].argmax()), self.channels[place].name, problem
            )
        self.notes.skip(MISSING, int(lost.sum()))
        self._count_gaps(absent)
        return lost

    def _torn_rows(self, table: RawTable, torn: Bools) -> Bools:
        if torn.any() and not self.card.skip_bad_lines:
            raise EnoseError(
                f"{table.file}, line {table.lines[torn][0]}: the line seems to have lost its "
                "start, so its readings stand in the wrong columns. Correct the file, or add "
                f"{card_line('skip_bad_lines', True)} to a card."
            )
        self.notes.skip("readings in the wrong columns", int(torn.sum()))
        return torn

    def _bridgeable(self, table: RawTable, rows: Ints, absent: Bools) -> Ints:
        """The rows of one recording. A long gap is an error, unless the card allows bad lines."""
        while len(rows) and absent[rows].any():
            long = np.column_stack([long_gaps(channel) for channel in absent[rows].T])
            if not long.any():
                break
            is_small_part = len(rows) <= SHORT_GAP and len(rows) < len(table.lines)
            if not self.card.skip_bad_lines and not is_small_part:
                row, place = np.argwhere(long)[0]
                problem = (
                    f"the value is missing in {long[:, place].sum()} of {len(rows)} readings, "
                    "which is too long a gap to bridge"
                )
                raise _refusal(table, rows[row], self.channels[place].name, problem)
            self.notes.skip(MISSING, int(long.any(axis=1).sum()))
            rows = rows[~long.any(axis=1)]
        return rows

    def _pieces(self, run: Run, restarts: Ints, usable: Bools) -> list[Ints]:
        rows = run.start + np.flatnonzero(usable[run.start : run.stop])
        if self.is_table:
            return list(rows[:, None])
        inside = restarts[slice(*np.searchsorted(restarts, (run.start, run.stop)))]
        return [piece for piece in np.split(rows, np.searchsorted(rows, inside)) if len(piece)]
