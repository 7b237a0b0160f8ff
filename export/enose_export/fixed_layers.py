"""The layers in integer arithmetic. Every kernel equals this reference bit for bit.

Buffer 0 holds the front end's responses and layer `i` writes buffer `i + 1`. Arrays are
[samples, width]. A `limit` is the magnitude at which a layer's output saturates.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from enose_export.arithmetic import NARROW, WIDE, Curve, Scales, sum_of_squares
from enose_trainer.common.arrays import Ints


@dataclass(frozen=True, eq=False)
class Standardise:
    """Subtracts `mean` from each value, and scales it."""

    source: int
    mean: Ints
    scales: Scales
    limit: int

    def apply(self, buffers: list[Ints]) -> Ints:
        reach = WIDE >> self.scales.up
        raised = np.clip(buffers[self.source] - self.mean, -reach, reach) << self.scales.up
        return np.clip(self.scales.apply(raised), -self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Dense:
    """Multiplies the source by the weights, and scales each row.

    `weights` is [outputs, 1 or 2, inputs], in signed bytes. A 16-bit weight has a second byte,
    which is worth 1/256 of the first. Each byte has its own sum, so one loop serves both widths.
    """

    source: int
    weights: Ints
    bias: Ints
    scales: Scales
    limit: int

    def apply(self, buffers: list[Ints]) -> Ints:
        # Doubles hold these sums exactly, and NumPy has a fast matrix product only for floats.
        x = buffers[self.source].astype(float)
        first, *second = ((x @ plane.T).astype(np.int64) for plane in self.weights.swapaxes(0, 1))
        raised = first << self.scales.up
        if second:
            raised += second[0] >> (8 - self.scales.up)
        return np.clip(self.scales.apply(raised, self.bias), -self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Distance:
    """Squared distances as `|x|**2 + (|c|**2 - 2 x.c)`, at least `lowest`, times `gains`.

    `cross` gives the bracket, with any offset in its bias.
    """

    cross: Dense
    shift: int
    lowest: int
    gains: Scales

    @property
    def source(self) -> int:
        return self.cross.source

    def apply(self, buffers: list[Ints]) -> Ints:
        length = sum_of_squares(buffers[self.source], self.shift)[:, None]
        return self.gains.apply(np.clip(length + self.cross.apply(buffers), self.lowest, WIDE))


@dataclass(frozen=True, eq=False)
class WeightedDistance:
    """The sum of squares of `|x - centre| * root >> 15`, scaled row by row.

    `centres` and `roots` are [outputs, inputs]. If `weight_bytes` is 1, each is stored in a byte:
    centres are then multiples of `step`, and roots of 128.
    """

    source: int
    centres: Ints
    roots: Ints
    weight_bytes: int
    step: int
    shift: int
    bias: Ints
    scales: Scales

    def apply(self, buffers: list[Ints]) -> Ints:
        x = buffers[self.source]
        sums = [
            sum_of_squares(np.minimum(np.abs(x - centre), NARROW) * root >> 15, self.shift)
            for centre, root in zip(self.centres, self.roots, strict=True)
        ]
        return np.clip(self.scales.apply(np.column_stack(sums), self.bias), -WIDE, WIDE)


@dataclass(frozen=True, eq=False)
class Activation:
    """Applies `curve` to each value."""

    source: int
    curve: Curve

    def apply(self, buffers: list[Ints]) -> Ints:
        return self.curve.apply(buffers[self.source])


@dataclass(frozen=True, eq=False)
class ClassSum:
    """`log(sum(exp(-x)))` over each consecutive run of `counts` values.

    The values are added one at a time. `curve` is `log(1 + exp(-gap))`, where the gap is the
    difference between the total so far and the next value.
    """

    source: int
    counts: tuple[int, ...]
    curve: Curve

    def apply(self, buffers: list[Ints]) -> Ints:
        sums = []
        for run in _runs(-buffers[self.source], self.counts):
            total = run[:, 0]
            for value in run.T[1:]:
                gain = self.curve.apply(np.abs(total - value))
                total = np.minimum(np.maximum(total, value) + gain, WIDE)
            sums.append(total)
        return np.column_stack(sums)


@dataclass(frozen=True, eq=False)
class ClassMin:
    """The least of each consecutive run of `counts` values."""

    source: int
    counts: tuple[int, ...]

    def apply(self, buffers: list[Ints]) -> Ints:
        runs = _runs(buffers[self.source], self.counts)
        return np.column_stack([run.min(axis=1) for run in runs])


@dataclass(frozen=True, eq=False)
class Softmax:
    """Probabilities that sum to `ONE`. `curve` is `exp(-gap)`, for the gap to the largest value."""

    source: int
    curve: Curve

    def apply(self, buffers: list[Ints]) -> Ints:
        x = buffers[self.source]
        terms = self.curve.apply(x.max(axis=1, keepdims=True) - x)
        shares: Ints = (terms << 15) // np.maximum(terms.sum(axis=1, keepdims=True), 1)
        return shares


@dataclass(frozen=True, eq=False)
class UnitLength:
    """The source, scaled to the length `limit`. It is first doubled until it fills 15 bits."""

    source: int
    shift: int
    limit: int

    def apply(self, buffers: list[Ints]) -> Ints:
        x = buffers[self.source]
        raised = x << np.array([[15 - int(peak).bit_length()] for peak in np.abs(x).max(axis=1)])
        totals = sum_of_squares(raised, 2 * self.shift)
        roots = np.array([[max(math.isqrt(total), 1)] for total in totals])
        scaled: Ints = raised * self.limit // roots >> self.shift
        return np.clip(scaled, -self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Select:
    """The one value of the source at the place where buffer `by` is first largest."""

    source: int
    by: int

    def apply(self, buffers: list[Ints]) -> Ints:
        best = buffers[self.by].argmax(axis=1)[:, None]
        return np.take_along_axis(buffers[self.source], best, axis=1)


Layer: TypeAlias = (
    Standardise
    | Dense
    | Distance
    | WeightedDistance
    | Activation
    | ClassSum
    | ClassMin
    | Softmax
    | UnitLength
    | Select
)


def run_layers(layers: tuple[Layer, ...], responses: Ints) -> list[Ints]:
    """Every buffer's values for `responses` [samples, inputs]."""
    buffers = [responses]
    for layer in layers:
        buffers.append(layer.apply(buffers))
    return buffers


def _runs(values: Ints, counts: tuple[int, ...]) -> list[Ints]:
    return np.split(values, np.cumsum(counts)[:-1], axis=1)
