"""Folds laid out so that one array operation scores a set of sensors in all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.features.frontend import FEATURE_LIMIT
from enose_trainer.features.table import LEAST_SPREAD
from enose_trainer.fitting.amounts import AmountScale, fit_lines
from enose_trainer.nose.layers import Layer, run_layers

Pairs: TypeAlias = Sequence[tuple[Ints, Ints]]
Sensors: TypeAlias = frozenset[int]

TEST_ROWS = 400
"""The most rows that the search scores in one fold."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Unscaled `features` [rows, features], the sensor that `owns` each, and `targets`.

    `targets` is one-hot [rows, classes], or [rows, 1] for amounts.
    """

    features: Floats
    owns: Ints
    targets: Floats

    @property
    def has_classes(self) -> bool:
        return len(self.targets.T) > 1

    def columns(self, sensors: Sensors) -> Ints:
        chosen = np.zeros(len(self.owns), dtype=bool)
        chosen[list(sensors)] = True
        return np.flatnonzero(chosen[self.owns])


@dataclass(frozen=True)
class Score:
    """The accuracy or R², its standard error over the scored `rows`, and the smooth `fitness`."""

    mean: float
    error: float
    rows: int
    fitness: float


class Folds:
    """Each fold's rows, scaled by its training rows.

    `training` holds each fold's features and targets. `features` is [folds, features, rows]: up to
    `most_rows` test rows, padded to one length.
    """

    def __init__(self, problem: Problem, pairs: Pairs, seed: int, most_rows: int = TEST_ROWS):
        self.problem = problem
        self.training: list[tuple[Floats, Floats]] = []
        rng = np.random.default_rng(seed)
        scale = _amount_scale(problem, pairs)
        counts = np.array([min(len(test), most_rows) for _, test in pairs])
        features, targets = [], []
        for train, test in pairs:
            x = problem.features[train]
            mean, spread = x.mean(axis=0), np.maximum(x.std(axis=0), LEAST_SPREAD)
            self.training.append(((x - mean) / spread, scale.forward(problem.targets[train])))
            rows = np.resize(rng.permutation(test), counts.max())
            features.append(((problem.features[rows] - mean) / spread).T)
            targets.append(problem.targets[rows].T)
        self.features = np.array(features, order="C").clip(-FEATURE_LIMIT, FEATURE_LIMIT)
        self._targets = np.array(targets, order="C")
        self._not_true = np.where(self._targets > 0, -np.inf, 0.0)
        self._real = np.arange(counts.max()) < counts[:, None]
        self._variance = float(problem.targets.var())
        self._to_amounts: list[Layer] = []
        scale.lower(self._to_amounts, 0)

    def score(self, outputs: Floats) -> Score:
        """Judge `outputs` [folds, classes or 1, rows]: log odds, or scaled amounts."""
        if self.problem.has_classes:
            rival = (outputs + self._not_true).max(axis=1)
            margin = (outputs * self._targets).sum(axis=1) - rival
            marks = margin > 0
            # A step that is rounded off and never flat: sets do not tie, and one cannot win by
            # nudging a few doubtful rows over the line.
            smooth = 0.5 + 0.5 * margin / (1 + np.abs(margin))
        else:
            errors = run_layers(self._to_amounts, outputs)[-1] - self._targets
            marks = smooth = 1 - errors[:, 0] ** 2 / self._variance
        marks = marks[self._real]
        error = marks.std() / np.sqrt(len(marks))
        return Score(
            float(marks.mean()), float(error), len(marks), float(smooth[self._real].mean())
        )


def _amount_scale(problem: Problem, pairs: Pairs) -> AmountScale:
    """The scale, linear or logarithmic, that suits the amounts in the training rows."""
    if problem.has_classes:
        return AmountScale()
    rows = np.unique(np.concatenate([train for train, _ in pairs]))
    x = problem.features[rows]
    x = x / np.maximum(x.std(axis=0), LEAST_SPREAD)
    return fit_lines(x, np.zeros_like(rows), problem.targets[rows, 0]).scale
