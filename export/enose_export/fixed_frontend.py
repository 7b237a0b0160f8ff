"""From a window of integer readings to responses, as the board computes them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from enose_export.arithmetic import WIDE
from enose_trainer.common.arrays import Bools, Floats, Ints
from enose_trainer.features.frontend import FrontEnd

OCTAVE = 2**24
"""A factor of two in a logarithmic level."""

LOG_SEGMENTS = 128
LOG_TABLE = np.rint(OCTAVE * np.log2(np.linspace(1, 2, LOG_SEGMENTS + 1))).astype(np.int64)

HEADROOM = (8, 1000)
"""How many times its peak in training a reading can be: at least, and where resolution allows."""

COUNTS_PER_SPREAD = 4000
MAX_EXPONENT = 60


@dataclass(frozen=True, eq=False)
class FixedFrontEnd:
    """Transform each reading, average over each step, and subtract the baseline.

    `edges` are those of `Timing`. The rest but `log_table` are [channels]: a `knee` of 0 marks a
    linear channel, `log_knee` is the knee's logarithm before rounding, and `lowest` and `highest`
    are the trained range of the baseline.
    """

    edges: tuple[int, ...]
    knee: Ints
    log_knee: Ints
    log_table: Ints
    relative: Bools
    lowest: Ints
    highest: Ints

    @property
    def width(self) -> int:
        """The number of responses."""
        return (len(self.edges) - 1) * len(self.knee)

    def transform(self, readings: Ints) -> Ints:
        """Transform readings [..., channels]."""
        x = np.clip(readings, -WIDE, WIDE)
        total = np.maximum(np.abs(x) + self.knee, 1)
        octave = np.frexp(total)[1].astype(np.int64) - 1
        mantissa = total << (29 - octave)
        index = mantissa >> 22 & (LOG_SEGMENTS - 1)
        rise = np.diff(self.log_table)[index] * (mantissa >> 10 & 0xFFF) >> 12
        log = octave * OCTAVE + self.log_table[index] + rise - self.log_knee
        return np.where(self.knee == 0, x, np.where(x < 0, -log, log))

    def levels(self, windows: Ints) -> Ints:
        """Levels [windows, steps, channels] of `windows` [windows, time, channels]."""
        steps = pairwise((0, *self.edges) if self.edges[0] else self.edges)
        means = [self.transform(windows[:, a:b]).sum(axis=1) // (b - a) for a, b in steps]
        return np.stack(means, axis=1)

    def responses(self, levels: Ints) -> Ints:
        """What the first layer takes: [windows, width]."""
        if self.edges[0]:
            levels = np.clip(levels[:, 1:] - levels[:, :1] * self.relative, -WIDE, WIDE)
        return levels.reshape(len(levels), self.width)

    def drifted(self, levels: Ints) -> Ints:
        """The first channel of each window whose baseline left the trained range, or -1."""
        outside = (levels[:, 0] < self.lowest) | (levels[:, 0] > self.highest)
        return np.where(outside.any(axis=1) & (self.edges[0] > 0), outside.argmax(axis=1), -1)


def saturate(values: Floats) -> Ints:
    """The nearest integers that a buffer can hold."""
    integers: Ints = np.rint(np.clip(values, -WIDE, WIDE)).astype(np.int64)
    return integers


def choose_exponents(frontend: FrontEnd, levels: Floats) -> Ints:
    """The power of ten that makes each channel's readings integers, given training `levels`.

    Headroom comes first, but gives way until one standard deviation of a feature is resolved
    finely even at the channel's smallest readings.
    """
    log = frontend.logarithmic
    peak = np.maximum(frontend.peak, frontend.knee)
    smallest = np.abs(frontend.untransform(levels)).min(axis=(0, 1))
    spread = frontend.spread.reshape(-1, len(peak)).min(axis=0) * (frontend.knee + smallest * log)
    tight, roomy = (np.floor(np.log10(WIDE / (peak * headroom))) for headroom in HEADROOM)
    exponents = np.clip(np.ceil(np.log10(COUNTS_PER_SPREAD / spread)), roomy, tight)
    return saturate(np.clip(exponents, -MAX_EXPONENT, MAX_EXPONENT))


def counts_per_level(frontend: FrontEnd, exponents: Ints) -> Floats:
    """What a level of 1.0 is in integers, for each channel."""
    return np.where(frontend.logarithmic, OCTAVE / np.log(2), frontend.knee * 10.0**exponents)


def quantise_frontend(frontend: FrontEnd, exponents: Ints) -> FixedFrontEnd:
    knee = np.clip(frontend.knee * 10.0**exponents, 1, WIDE)
    trained = frontend.baseline_range
    if trained is None:
        trained = np.array([[-np.inf, np.inf]])
    lowest, highest = trained.T * counts_per_level(frontend, exponents)
    return FixedFrontEnd(
        edges=frontend.timing.edges,
        knee=saturate(knee) * frontend.logarithmic,
        log_knee=saturate(OCTAVE * np.log2(knee)) * frontend.logarithmic,
        log_table=LOG_TABLE,
        relative=frontend.relative,
        lowest=saturate(lowest),
        highest=saturate(highest),
    )
