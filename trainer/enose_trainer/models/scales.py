"""Lengths measured on the data, so that no setting depends on the inputs' unit."""

import numpy as np
from scipy.spatial.distance import pdist

from enose_trainer.common.arrays import Floats

FINEST = 0.01


def radius(x: Floats) -> float:
    """The root mean square distance of the rows from their mean, or 1 if they are all alike."""
    spread = float(np.sqrt(x.var(axis=0).sum()))
    return spread if spread > 1e-9 else 1.0


def detail(x: Floats, targets: Floats) -> float:
    """The size of the smallest structure that a model must fit, as a share of the radius.

    It is the gap between the two closest classes, or the scatter within classes if that is larger.
    For amounts it is 1. One far class, such as clean air, makes the radius large. A model that was
    regularised on that scale could not separate the other classes.
    """
    if targets.shape[1] == 1:
        return 1.0
    means = targets.T @ x / targets.sum(axis=0)[:, None]
    scatter = np.sqrt((x - targets @ means).var(axis=0).sum())
    return float(np.clip(max(pdist(means).min(), scatter) / radius(x), FINEST, 1.0))
