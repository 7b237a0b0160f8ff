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
    """The finest structure worth fitting, as a share of the radius; 1 for amounts.

    That is the gap between the closest two classes, unless the scatter within classes is larger.
    One far class, such as clean air, sets the radius, and a model regularised on that scale alone
    would blur all the others together.
    """
    if targets.shape[1] == 1:
        return 1.0
    means = targets.T @ x / targets.sum(axis=0)[:, None]
    scatter = np.sqrt((x - targets @ means).var(axis=0).sum())
    return float(np.clip(max(pdist(means).min(), scatter) / radius(x), FINEST, 1.0))
