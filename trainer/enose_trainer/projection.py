"""Linear maps of the features: whitening, discriminant and principal directions."""

import numpy as np
from sklearn.covariance import shrunk_covariance

from enose_trainer.arrays import Floats, Ints
from enose_trainer.nose import ClassStatistics

DISCRIMINANT_SHRINKAGE = 0.1
WHITENING_SHRINKAGE = 0.01
MOST_COMPONENTS = 32
PCA_VARIANCE = 0.99
LEAST_VARIANCE = 1e-4


def class_statistics(features: Floats, classes: Ints) -> ClassStatistics:
    """The statistics of `features` [rows, features], for `classes` numbered from 0 with no gap."""
    counts = np.bincount(classes).astype(float)
    means = np.array([features[classes == number].mean(axis=0) for number in range(len(counts))])
    scatter = features - means[classes]
    return ClassStatistics(counts, means, scatter.T @ scatter / len(features))


def fit_projection(name: str, statistics: ClassStatistics) -> Floats | None:
    """The matrix [features, outputs] of a projection, or None for `none`.

    `lda` keeps the directions that part the class means, `whiten` adds the largest others, and
    `pca` keeps the directions of most variance, whatever the class.
    """
    if name == "lda":
        return discriminant(statistics, DISCRIMINANT_SHRINKAGE, others=0)
    if name == "whiten":
        others = max(0, MOST_COMPONENTS - (len(statistics.counts) - 1))
        return discriminant(statistics, WHITENING_SHRINKAGE, others)
    if name == "pca":
        variances, directions = _principal(_total_covariance(statistics))
        enough = np.searchsorted(np.cumsum(variances), PCA_VARIANCE * variances.sum()) + 1
        return directions[:, : min(int(enough), MOST_COMPONENTS)]
    return None


def discriminant(
    statistics: ClassStatistics, shrinkage: float, others: int, other_weight: float = 1.0
) -> Floats:
    """Discriminant directions [features, outputs], then up to `others` principal ones of the rest.

    Distances are in within-class standard deviations. The covariance is shrunk towards a sphere
    by at least `shrinkage`, and by more where few rows stand behind it.
    """
    classes, width = statistics.means.shape
    freedom = max(statistics.counts.sum() - classes, 0)
    shrinkage = max(shrinkage, 0.1 * width / (0.1 * width + freedom))
    variances, directions = _principal(shrunk_covariance(statistics.covariance, shrinkage))
    whitening = directions / np.sqrt(np.maximum(variances, LEAST_VARIANCE))
    offsets = (statistics.means - statistics.means.mean(axis=0)) @ whitening
    axes = _principal(offsets.T @ offsets)[1]
    between, rest = whitening @ axes[:, : classes - 1], whitening @ axes[:, classes - 1 :]
    largest = _principal(rest.T @ statistics.covariance @ rest)[1][:, :others]
    return _upright(np.hstack([between, other_weight * rest @ largest]))


def _total_covariance(statistics: ClassStatistics) -> Floats:
    shares = statistics.counts / statistics.counts.sum()
    offsets = statistics.means - shares @ statistics.means
    total: Floats = statistics.covariance + (offsets.T * shares) @ offsets
    return total


def _principal(covariance: Floats) -> tuple[Floats, Floats]:
    """Variances and directions, largest first."""
    variances, directions = np.linalg.eigh(covariance)
    return variances[::-1], _upright(directions[:, ::-1])


def _upright(directions: Floats) -> Floats:
    """Give each direction a definite sign, so that rounding cannot flip it."""
    if not directions.size:
        return directions
    largest = np.abs(directions).argmax(axis=0)[None]
    result: Floats = directions * np.sign(np.take_along_axis(directions, largest, axis=0))
    return result
