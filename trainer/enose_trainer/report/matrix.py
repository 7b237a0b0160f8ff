"""A shaded table of numbers, cut down to a size that a reader can take in."""

from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats

MOST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Matrix:
    """`values` [rows, columns], NaN where blank, each with a `shade` from 0 to 1.

    `total` is the number of rows before any were left out.
    """

    rows: list[str]
    columns: list[str]
    values: Floats
    shade: Floats
    total: int


def count_matrix(rows: list[str], columns: list[str], counts: Floats, total: int) -> Matrix:
    """Counts, shaded by their share of the row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Matrix(rows, columns, np.where(counts > 0, counts, np.nan), shares, total)


def worst_places(trouble: Floats) -> list[int]:
    """The places of the `MOST_ROWS` largest values, in their own order."""
    return sorted(np.argsort(-trouble, kind="stable")[:MOST_ROWS].tolist())
