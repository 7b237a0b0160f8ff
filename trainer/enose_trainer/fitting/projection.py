"""Linear maps of the features: whitening, discriminant and principal directions."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.nose.model import ClassStatistics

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


def fit_projection(name: str, statistics: ClassStatistics, groups: int) -> Floats | None:
    """The matrix [features, outputs] of a projection, or None for `none`.

    `lda` keeps the directions that part the class means, `whiten` adds the largest others, and
    `pca` keeps the directions of most variance, whatever the class.

    With one group, the discriminant's shrinkage stands in for drift that was never seen. The more
    `groups` there are, the more of that drift is in the covariance, and the less is needed.
    """
    if name == "lda":
        return discriminant(statistics, DISCRIMINANT_SHRINKAGE / groups**2, others=0)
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
    sphere = shrinkage * np.trace(statistics.covariance) / width
    offsets = statistics.means - statistics.means.mean(axis=0)
    variances, directions = _spanned(statistics.covariance, offsets, others)
    shrunk = np.maximum((1 - shrinkage) * variances + sphere, LEAST_VARIANCE)
    whitening = directions / np.sqrt(shrunk)
    axes = np.linalg.svd(offsets @ whitening)[2].T
    between, rest = axes[:, : classes - 1], axes[:, classes - 1 :]
    if others:
        largest = _principal((rest.T * variances / shrunk) @ rest)[1][:, :others]
        between = np.hstack([between, other_weight * rest @ largest])
    return _upright(whitening @ between)


def _spanned(covariance: Floats, offsets: Floats, spare: int) -> tuple[Floats, Floats]:
    """`_principal`, but only where the rows vary or the class means differ, and `spare` more.

    With more features than rows that is a small part of the space, and far quicker to search.
    """
    width = len(covariance)
    factor, pivots, rank, _ = dpstrf(covariance)
    if rank + len(offsets) + spare >= width:
        return _principal(covariance)
    scatter = np.triu(factor[:rank])[:, pivots.argsort()]
    basis = np.linalg.qr(np.vstack([scatter, offsets, np.eye(spare, width)]).T)[0]
    variances, directions = _principal(basis.T @ covariance @ basis)
    return variances, basis @ directions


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
