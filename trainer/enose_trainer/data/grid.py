"""What every file format is read into: columns of cells, with no roles yet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.names import fold
from enose_trainer.errors import EnoseError


class NoReadingsError(EnoseError):
    """A file that holds something other than readings."""


@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` is NaN where a cell is empty or text.

    `texts` has the cells as written, and is None if `numbers` says it all. `name` is empty until
    a column without a header gets one.
    """

    name: str
    numbers: Floats
    texts: Sequence[str] | None = None
    unit: str = ""

    def cells(self) -> Sequence[str]:
        if self.texts is not None:
            return self.texts
        return ["" if np.isnan(number) else f"{number:.15g}" for number in self.numbers]


@dataclass(frozen=True, eq=False)
class Grid:
    """One block of rows: a text file, a sheet, or one sensor of a Bosch file.

    `lines` is each row's place in `file`, from 1. `keys` are card keys that the format implies.
    `label` is the label of rows that have none, if the file has a better one than its path.
    `whole` is false if the file has other grids. Where those ran at the same time, `exposures`
    numbers each row's exposure, alike in all of them.
    """

    file: str
    columns: tuple[Column, ...]
    lines: Ints
    headed: bool = True
    whole: bool = True
    lines_per_row: int = 1
    label: str | None = None
    exposures: Ints | None = None
    keys: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {fold(column.name): column for column in self.columns}

    def place(self, row: int, column: Column) -> str:
        return f"{self.file}, line {self.lines[row]}, column {column.name!r}"


@dataclass
class Notes:
    """What a reading skipped and assumed, for `inspect` to show."""

    skipped: Counter[str] = field(default_factory=Counter)
    assumptions: dict[str, None] = field(default_factory=dict)

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += count

    def assume(self, text: str) -> None:
        self.assumptions[text] = None
