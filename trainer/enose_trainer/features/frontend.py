"""From a window of raw readings to scaled features.

A **window** is the fixed block of readings [time, channels] that gives one verdict: a table row,
a clip, or a sniff with its clean air in front. ONNX and the board take the same windows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from enose_trainer.common.arrays import Bools, Floats
from enose_trainer.data.dataset import Channel, Shape

FEATURE_LIMIT = 32.0
"""Scaled features are clipped here, in standard deviations, on the desktop and the board alike."""


@dataclass(frozen=True)
class Timing:
    """How a window is laid out, in readings at `rate_hz`.

    Segment `k` is readings `edges[k]` up to `edges[k + 1]`. The readings before `edges[0]` are the
    baseline, which only sniffs have. A table has `edges == (0, 1)` and no rate. With `find_onset`,
    a recording is cut so that its onset falls on `edges[0]`.
    """

    shape: Shape
    rate_hz: float | None
    edges: tuple[int, ...]
    find_onset: bool = False

    @property
    def baseline_readings(self) -> int:
        return self.edges[0]

    @property
    def readings(self) -> int:
        return self.edges[-1]

    @property
    def segments(self) -> int:
        return len(self.edges) - 1

    @property
    def steps(self) -> list[tuple[int, int]]:
        """The start and stop of the baseline, if there is one, and of each segment."""
        return list(pairwise((0, *self.edges) if self.baseline_readings else self.edges))


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Transform each reading, average over each step, subtract the baseline, and scale.

    The log transform is `sign(x) * log(1 + |x| / knee)`; the other is `x / knee`. A **level** is
    the mean of a channel's transformed readings over one step. Feature `k * channels + c` comes
    from segment `k` of channel `c`. Environment channels keep their absolute level.

    `knee` and `peak`, the largest magnitude in training, are [channels]. `mean` and `spread` are
    [features]. `baseline_range` is [channels, 2]: the lowest and highest baseline level that count
    as trained, or None without a baseline.
    """

    channels: tuple[Channel, ...]
    timing: Timing
    knee: Floats
    peak: Floats
    mean: Floats
    spread: Floats
    baseline_range: Floats | None = None

    @property
    def logarithmic(self) -> Bools:
        return np.array([channel.transform == "log" for channel in self.channels])

    @property
    def relative(self) -> Bools:
        """Which channels have their baseline subtracted."""
        has_baseline = self.timing.baseline_readings > 0
        return np.array([has_baseline and channel.role == "sensor" for channel in self.channels])

    def transform(self, readings: Floats) -> Floats:
        """Transform readings [..., channels]."""
        ratio = readings / self.knee
        return np.where(self.logarithmic, np.sign(ratio) * np.log1p(np.abs(ratio)), ratio)

    def untransform(self, levels: Floats) -> Floats:
        """The steady readings that give `levels` [..., channels]."""
        grown = np.sign(levels) * np.expm1(np.abs(levels) * self.logarithmic)
        result: Floats = np.where(self.logarithmic, grown, levels) * self.knee
        return result

    def levels(self, windows: Floats) -> Floats:
        """Levels [windows, steps, channels] of `windows` [windows, time, channels]."""
        means = [self.transform(windows[:, a:b]).mean(axis=1) for a, b in self.timing.steps]
        return np.stack(means, axis=1)

    def steady_windows(self, levels: Floats) -> Floats:
        """Windows that are constant within each step and have these `levels`."""
        lengths = [stop - start for start, stop in self.timing.steps]
        return np.repeat(self.untransform(levels), lengths, axis=1)

    def responses(self, levels: Floats) -> Floats:
        """Unscaled features [windows, features]."""
        if self.timing.baseline_readings:
            levels = levels[:, 1:] - levels[:, :1] * self.relative
        return levels.reshape(len(levels), -1)

    def features(self, levels: Floats) -> Floats:
        """What the network takes: [windows, features]."""
        scaled = (self.responses(levels) - self.mean) / self.spread
        return np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT)

    def drifted(self, levels: Floats) -> Bools:
        """Whether each baseline [windows, channels] has left the trained range."""
        if self.baseline_range is None:
            return np.zeros((len(levels), len(self.channels)), dtype=bool)
        low, high = self.baseline_range.T
        result: Bools = (levels[:, 0] < low) | (levels[:, 0] > high)
        return result
