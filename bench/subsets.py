"""Parts of a data set for the benchmarks to train and test on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bench.figures import data_folder
from enose_trainer.data import read_data
from enose_trainer.data.dataset import Dataset, Sample


def subset(dataset: Dataset, samples: Iterable[Sample]) -> Dataset:
    return replace(dataset, samples=tuple(samples))


def drift_batches() -> list[Dataset]:
    """The ten batches, oldest first."""
    drift = read_data(data_folder() / "drift")
    return [subset(drift, (s for s in drift.samples if s.group == str(k))) for k in range(1, 11)]


def joined(datasets: Sequence[Dataset]) -> Dataset:
    return subset(datasets[0], (sample for dataset in datasets for sample in dataset.samples))


def random_split(dataset: Dataset, test_share: float, seed: int = 0) -> tuple[Dataset, Dataset]:
    """The samples to train on, and a random `test_share` to test on."""
    order = np.random.default_rng(seed).permutation(len(dataset.samples))
    return _parted(dataset, set(order[round(test_share * len(order)) :]))


def few_per_label(dataset: Dataset, count: int, seed: int) -> tuple[Dataset, Dataset]:
    """`count` random samples of each label, and the others."""
    rng = np.random.default_rng(seed)
    labels = np.array([sample.label for sample in dataset.samples])
    picks = [rng.permutation(np.flatnonzero(labels == label))[:count] for label in dataset.labels]
    return _parted(dataset, set(np.concatenate(picks)))


def _parted(dataset: Dataset, places: set[int]) -> tuple[Dataset, Dataset]:
    inside = (sample for i, sample in enumerate(dataset.samples) if i in places)
    outside = (sample for i, sample in enumerate(dataset.samples) if i not in places)
    return subset(dataset, inside), subset(dataset, outside)
