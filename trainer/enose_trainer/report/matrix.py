"""A shaded table of numbers, made small enough to read."""

from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats

MOST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Matrix:
    """A table of numbers.

    Attributes:
        rows: The name of each row.
        columns: The name of each column.
        values: [rows, columns], with NaN for an empty cell.
        shade: [rows, columns], how dark each cell is, from 0 to 1.
        total: The number of rows before any were left out.
    """

    rows: list[str]
    columns: list[str]
    values: Floats
    shade: Floats
    total: int


def count_matrix(rows: list[str], columns: list[str], counts: Floats, total: int) -> Matrix:
    """A table of `counts`, in which each cell is shaded by its share of its row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Matrix(rows, columns, np.where(counts > 0, counts, np.nan), shares, total)


def largest_indexes(values: Floats) -> list[int]:
    """The indexes of the `MOST_ROWS` largest `values`, in rising order of index."""
    return sorted(np.argsort(-values, kind="stable")[:MOST_ROWS].tolist())
