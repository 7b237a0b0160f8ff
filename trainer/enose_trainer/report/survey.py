"""A data set as the report looks at it: scaled features, principal components and clusters."""

import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.channels import choose_channels
from enose_trainer.data.dataset import Dataset
from enose_trainer.features.table import FeatureTable, measure_features

MOST_COMPONENTS = 64
MOST_CLUSTERS = 8
MOST_AMOUNTS = 8
MOST_DRAWN = 20
SILHOUETTE_ROWS = 1000

Basis: TypeAlias = Literal["label", "amount", "cluster", "group"]


@dataclass(frozen=True, eq=False)
class Sorting:
    """Windows sorted by `basis`: `numbers` [windows] indexes `names`."""

    basis: Basis
    names: tuple[str, ...]
    numbers: Ints

    @property
    def drawn(self) -> list[int]:
        """The numbers that get a colour: all of them, or the commonest `MOST_DRAWN`."""
        return sorted(np.argsort(-np.bincount(self.numbers), kind="stable")[:MOST_DRAWN].tolist())


@dataclass(frozen=True, eq=False)
class Survey:
    """One entry per window. `features` is [windows, segments, channels], in standard deviations.

    `points` [windows, 2 or more] are the principal components, which explain the shares in
    `variance`. `classes` are the labels; without them the amounts, and without those the clusters.
    """

    table: FeatureTable
    features: Floats
    points: Floats
    variance: Floats
    classes: Sorting
    clusters: Sorting
    groups: Sorting | None

    @property
    def dataset(self) -> Dataset:
        return self.table.dataset

    @property
    def noun(self) -> str:
        """What a reader would call one window."""
        return {"sniffs": "sniff", "clips": "window", "table": "row"}[self.dataset.shape]


def survey_dataset(dataset: Dataset) -> Survey:
    """Measure every gas channel of `dataset` with the trainer's own front end."""
    channels = choose_channels(dataset, None)
    table = measure_features(dataset, channels)
    features = table.scaled_frontend(table.rows).features(table.levels)
    points, variance = _principal_components(features)
    samples = [dataset.samples[index] for index in table.sample]
    classes = groups = None
    if table.labels:
        classes = _sorted_by("label", [sample.label for sample in samples], table.labels)
    elif table.amounts is not None:
        classes = _sorted_by_amount(table.amounts, dataset.amount_unit)
    if len({sample.group for sample in samples}) > 1:
        groups = _sorted_by("group", [sample.group for sample in samples], dataset.groups)
    clusters = _cluster(points, None if classes is None else len(classes.names))
    by_channel = features.reshape(len(features), -1, len(channels))
    return Survey(table, by_channel, points, variance, classes or clusters, clusters, groups)


def _principal_components(features: Floats) -> tuple[Floats, Floats]:
    """Zeros stand in for the first two components where the data has fewer."""
    if not features.std(axis=0).any():
        return np.zeros((len(features), 2)), np.zeros(2)
    pca = PCA(min(MOST_COMPONENTS, *features.shape), random_state=0)
    points = pca.fit_transform(features)
    missing = (0, max(0, 2 - points.shape[1]))
    return np.pad(points, ((0, 0), missing)), np.pad(pca.explained_variance_ratio_, missing)


def _sorted_by(basis: Basis, values: list[str | None], order: tuple[str, ...]) -> Sorting:
    present = set(values)
    kept = [value for value in (*order, None) if value in present]
    number = {value: index for index, value in enumerate(kept)}
    names = tuple(f"(no {basis})" if value is None else value for value in kept)
    return Sorting(basis, names, np.array([number[value] for value in values]))


def _sorted_by_amount(amounts: Floats, unit: str) -> Sorting:
    """Each amount by itself, or runs of neighbouring amounts where there are many."""
    distinct = np.unique(amounts[~np.isnan(amounts)])
    names: dict[float, str] = {}
    for run in np.array_split(distinct, min(len(distinct), MOST_AMOUNTS)):
        span = f"{run[0]:g}" if len(run) == 1 else f"{run[0]:g} to {run[-1]:g}"
        names |= dict.fromkeys(run, f"{span} {unit}".strip())
    order = tuple(dict.fromkeys(names.values()))
    return _sorted_by("amount", [names.get(amount) for amount in amounts], order)


def _cluster(points: Floats, count: int | None) -> Sorting:
    """K-means with `count` clusters, or with as many as give the best silhouette."""

    def k_means(clusters: int) -> Ints:
        with warnings.catch_warnings(action="ignore"):  # Copies can leave a cluster empty.
            found = KMeans(clusters, n_init=3, random_state=0).fit_predict(points)
        return np.unique(found, return_inverse=True)[1]

    def silhouette(numbers: Ints) -> float:
        rows = np.random.default_rng(0).permutation(len(points))[:SILHOUETTE_ROWS]
        if len(set(numbers[rows])) < 2:
            return -1.0
        return float(silhouette_score(points[rows], numbers[rows]))

    if count is None:
        counts = range(2, min(MOST_CLUSTERS, len(points) // 2) + 1) or [1]
        numbers = max(map(k_means, counts), key=silhouette)
    else:
        numbers = k_means(count)
    names = tuple(f"cluster {number + 1}" for number in range(numbers.max() + 1))
    return Sorting("cluster", names, numbers)
