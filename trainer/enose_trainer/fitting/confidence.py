"""Calibrating the confidence with one factor on the scores, fitted on held-out samples."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from enose_trainer.common.arrays import Floats, Ints

LOG_INVERSE_TEMPERATURE_RANGE = (-9.0, 4.0)


def fit_inverse_temperature(folds: Sequence[tuple[Floats, Ints]]) -> float:
    """The factor under which the softmax of each fold's scores best predicts its true classes.

    As in Platt scaling (Platt, 1999), each target is a little less than certain, as if there had
    been one more wrong answer. So a few dozen right answers do not give a confidence of 100%.
    """
    total = sum(len(truth) for _, truth in folds)
    doubt = 1 / (total + 2)

    def loss(log_inverse_temperature: float) -> float:
        result = 0.0
        for scores, truth in folds:
            logs = log_softmax(np.exp(log_inverse_temperature) * scores, axis=1)
            right = np.arange(scores.shape[1]) == truth[:, None]
            rival = np.where(right, -np.inf, logs).max(axis=1)
            result -= (1 - doubt) * logs[right].sum() + doubt * rival.sum()
        return result

    if not total:
        return 1.0
    return float(
        np.exp(minimize_scalar(loss, bounds=LOG_INVERSE_TEMPERATURE_RANGE, method="bounded").x)
    )
