"""A trained nose: everything from raw readings to a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from enose_trainer.common.arrays import Bools, Floats, Ints
from enose_trainer.features.frontend import FrontEnd
from enose_trainer.nose.layers import Network


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One entry per window or sample.

    `best` indexes the nose's labels, and `probabilities` is [samples, classes]; a nose without
    classes has one nameless class. `novelty` is the squared distance to the nearest prototype
    over the threshold. `outside_range` marks amounts beyond those trained on, and `drifted`
    baselines beyond those trained on.
    """

    best: Ints
    probabilities: Floats
    novelty: Floats
    drifted: Bools
    amount: Floats | None = None
    outside_range: Bools | None = None

    @property
    def unknown(self) -> Bools:
        return self.novelty > 1

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.best)), self.best]


@dataclass(frozen=True, eq=False)
class Examples:
    """Training windows, kept as levels [windows, steps, channels] with their class and amount.

    The exporter checks fixed point against them, through `FrontEnd.steady_windows`. Once the
    nose is calibrated, `rounds` says which calibration brought each one, or 0 for training.
    """

    levels: Floats
    classes: Ints
    amounts: Floats | None = None
    rounds: Ints | None = None


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """Counts [classes], means [classes, features] and the within-class covariance of features."""

    counts: Floats
    means: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Nose:
    """A front end, a network, and what calibration and deployment need to know.

    `labels` is empty for a nose that only estimates amounts. A verdict is unknown when the least
    of the network's `distances` exceeds `threshold`. `amount_range` is [classes or 1, 2], the
    lowest and highest amount that count as trained. `method` describes the model in words.
    `layout` and `rig` are the training data's. `compensation`, if any, is the matrix that takes
    the environment out of the features; the network has it built in, and `statistics` follow it.
    `max_bytes` is the most that `model.bin` may take, if the user set a limit.
    """

    frontend: FrontEnd
    network: Network
    labels: tuple[str, ...]
    threshold: float
    examples: Examples
    statistics: ClassStatistics
    method: str
    amount_range: Floats | None = None
    amount_unit: str = ""
    layout: Mapping[str, Any] = field(default_factory=dict)
    rig: Mapping[str, Any] = field(default_factory=dict)
    compensation: Floats | None = None
    max_bytes: int | None = None

    @property
    def sensors(self) -> tuple[str, ...]:
        """The gas sensors that the nose reads."""
        channels = self.frontend.channels
        return tuple(dict.fromkeys(c.sensor for c in channels if c.role == "sensor"))

    def judge(self, windows: Floats) -> Verdicts:
        """A verdict for each window of raw readings [windows, time, channels]."""
        return self.judge_levels(self.frontend.levels(windows))

    def judge_levels(self, levels: Floats) -> Verdicts:
        """A verdict for each window's levels [windows, steps, channels]."""
        outputs = self.network.run(self.frontend.features(levels))
        certain = np.ones((len(levels), 1))
        best = outputs.get("scores", certain).argmax(axis=1)
        amount = outputs["amount"][:, 0] if "amount" in outputs else None
        return Verdicts(
            best=best,
            probabilities=outputs.get("probabilities", certain),
            novelty=outputs["distances"].min(axis=1) / self.threshold,
            drifted=np.asarray(self.frontend.drifted(levels).any(axis=1)),
            amount=amount,
            outside_range=self.outside_range(best, amount),
        )

    def outside_range(self, best: Ints, amount: Floats | None) -> Bools | None:
        """Whether each amount lies beyond those that its class was trained on."""
        if amount is None or self.amount_range is None:
            return None
        low, high = self.amount_range[best].T
        result: Bools = (amount < low) | (amount > high)
        return result
