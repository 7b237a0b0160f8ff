"""Estimating amounts: a ridge regression for each class, on a linear or logarithmic scale."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.nose.layers import Activation, Layer, append
from enose_trainer.nose.model import Examples

PENALTIES = np.logspace(-3, 3, 13)
RANGE_MARGIN = 0.05


@dataclass(frozen=True)
class AmountScale:
    """`log(1 + amount / knee)`, or the amount itself without a knee.

    Estimates stop at 0 unless the amounts are `signed`.
    """

    knee: float | None = None
    signed: bool = False

    def forward(self, amounts: Floats) -> Floats:
        return amounts if self.knee is None else np.log1p(amounts / self.knee)

    def lower(self, layers: list[Layer], source: int) -> int:
        """Append the way back to the user's unit."""
        if self.knee is None:
            return source if self.signed else append(layers, Activation(source, "relu"))
        return append(layers, Activation(source, "expm1", self.knee))


@dataclass(frozen=True, eq=False)
class AmountLines:
    """`weights` [classes, features] and `bias` [classes] that give each class's scaled amount."""

    weights: Floats
    bias: Floats
    scale: AmountScale


def fit_lines(
    features: Floats, classes: Ints, amounts: Floats, importance: Floats | None = None
) -> AmountLines:
    """Fit on both scales, and keep the one with the smaller leave-one-out error in the user's unit.

    Rows whose amount is NaN are passed over, and a class with none estimates 0.
    """
    amounts = amounts.ravel()  # TEMPORARY
    known = amounts[~np.isnan(amounts)]
    scales = [AmountScale(signed=bool((known < 0).any()))]
    if len(known) and known.min() >= 0 and known.max() > 0:
        # Far below the smallest amount, the knee leaves a power law straight.
        knee = known.min() / 10 if known.min() else known[known > 0].min()
        scales.append(AmountScale(float(max(knee, known.max() / 10_000))))
    importance = np.ones(len(amounts)) if importance is None else importance
    fits = [_fit_on_scale(features, classes, amounts, importance, scale) for scale in scales]
    return min(fits, key=lambda fit: fit[0])[1]


def trained_range(examples: Examples) -> Floats | None:
    """The lowest and highest amounts [classes, amounts, 2], with a margin for small errors."""
    classes, amounts = examples.classes, examples.amounts
    if amounts is None:
        return None
    ranges = np.zeros((classes.max() + 1, amounts.shape[1], 2))
    for number, column in np.ndindex(ranges.shape[:2]):
        known = amounts[(classes == number) & ~np.isnan(amounts[:, column]), column]
        if len(known):
            ends = np.array([known.min(), known.max()])
            ranges[number, column] = ends + RANGE_MARGIN * np.abs(ends) * [-1, 1]
    return ranges


def _fit_on_scale(
    features: Floats, classes: Ints, amounts: Floats, importance: Floats, scale: AmountScale
) -> tuple[float, AmountLines]:
    weights = np.zeros((classes.max() + 1, features.shape[1]))
    bias = np.zeros(len(weights))
    error = 0.0
    for number in range(len(weights)):
        rows = (classes == number) & ~np.isnan(amounts)
        targets = scale.forward(amounts[rows])
        if len(np.unique(targets)) < 2 or len(targets) < 3:
            bias[number] = targets.mean() if len(targets) else 0.0
            continue
        ridge = RidgeCV(PENALTIES, store_cv_results=True)
        ridge.fit(features[rows], targets, sample_weight=importance[rows])
        weights[number], bias[number] = ridge.coef_, ridge.intercept_
        squared = ridge.cv_results_[:, np.flatnonzero(ridge.alpha_ == PENALTIES)[0]]
        slope = 1.0 if scale.knee is None else amounts[rows] + scale.knee
        error += float((squared * slope**2).sum())
    return error, AmountLines(weights, bias, scale)
