"""Choosing the size of a model so that its table fits in a number of bytes."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from enose_trainer.errors import EnoseError
from enose_trainer.nose.layers import Dense, Distance, Layer
from enose_trainer.nose.size import table_bytes


def most_units(
    least: int, wanted: int, max_bytes: int | None, outline: Callable[[int], list[Layer]]
) -> int:
    """The largest count from `least` to `wanted` at which the layers of `outline(count)` fit."""
    counts = range(least, max(least, wanted) + 1)
    if max_bytes is None:
        return counts[-1]
    fitting = bisect_right(counts, max_bytes, key=lambda count: table_bytes(outline(count)))
    if not fitting:
        raise EnoseError(
            f"The smallest such model needs {table_bytes(outline(least))} bytes, "
            f"and max_bytes leaves it {max_bytes}."
        )
    return counts[fitting - 1]


def blank_dense(inputs: int, outputs: int) -> Dense:
    """A layer of zeros, which is used only to work out a size."""
    return Dense(0, np.broadcast_to(0.0, (outputs, inputs)), np.zeros(outputs))


def blank_distance(inputs: int, units: int, *, weighted: bool = False) -> Distance:
    centres = np.broadcast_to(0.0, (units, inputs))
    return Distance(0, centres, np.ones(units), np.zeros(units), centres if weighted else None)
