"""Bringing a nose up to date from a few new labelled samples, without its training data."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.common.threads import one_thread
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import label_numbers
from enose_trainer.features.table import baseline_range, with_answers
from enose_trainer.features.windows import cut_windows
from enose_trainer.fitting.amounts import fit_lines, trained_range
from enose_trainer.fitting.assembly import Assembly
from enose_trainer.fitting.method import keep_examples
from enose_trainer.fitting.projection import class_statistics
from enose_trainer.fitting.tuning import HeldOutFold, Tuning, tune
from enose_trainer.health import numbered_labels
from enose_trainer.nose.layers import ClassSum, Layer, append
from enose_trainer.nose.model import ClassStatistics, Examples, Nose

log = logging.getLogger("enose")

NEW_SHARE = 0.5  # Of the covariance, once there are enough new samples to estimate one.
ENOUGH_FREEDOM = 10
DRIFT_SHARE = 0.1  # Directions in which the classes have moved are trusted less from now on.
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """The new nose, and how the old and the new do on the calibration samples.

    `after` is measured with each sample held out. It is None where that cannot be done, and both
    are None for a nose without classes. `uncovered` are the labels that had no new sample.
    """

    nose: Nose
    samples: int
    before: float | None
    after: float | None
    added: tuple[str, ...]
    uncovered: tuple[str, ...]


@dataclass(frozen=True)
class _Nearest:
    """Scores that are minus the distance to each class's nearest prototype: sums of one term."""

    classes: int

    def lower(self, layers: list[Layer], source: int) -> int:
        return append(layers, ClassSum(source, (1,) * self.classes))


@one_thread()
def calibrate(nose: Nose, dataset: Dataset, seed: int = 0) -> Calibration:
    """Move each class to where its new samples lie, and renew the confidence and the threshold.

    A class without new samples moves with the others, and a new label becomes a new class.
    """
    dataset = with_answers(dataset, bool(nose.labels))
    if nose.labels and (doubt := next(numbered_labels(dataset, nose.labels), None)):
        raise EnoseError(f"{dataset.source}: {doubt}")
    added = tuple(label for label in dataset.labels if nose.labels and label not in nose.labels)
    labels = (*nose.labels, *added)
    if len(labels) > MAX_CLASSES:
        raise EnoseError(f"{dataset.source}: a model has at most {MAX_CLASSES} classes")
    windows = cut_windows(dataset, nose.frontend.channels, nose.frontend.timing)
    samples = [dataset.samples[index] for index in windows.sample]
    amounts = np.array([sample.amount for sample in samples], dtype=float)
    new = Examples(nose.frontend.levels(windows.readings), label_numbers(labels, samples), amounts)

    folds, right = [], []
    fold = _folds(dataset.recordings[windows.sample], new.classes)
    for test in (fold == number for number in np.unique(fold)):
        rest = Examples(new.levels[~test], new.classes[~test])
        known = np.union1d(np.arange(len(nose.statistics.counts)), rest.classes)
        test &= np.isin(new.classes, rest.classes)
        rest = replace(rest, classes=known.searchsorted(rest.classes))
        if test.any():
            network = _classify(nose, rest, seed, 1.0)[0].network()
            nearest = network.run(nose.frontend.features(new.levels[test]))["distances"]
            truth = known.searchsorted(new.classes[test])
            folds.append(HeldOutFold(truth, nearest, -nearest if nose.labels else None))
            right.extend(nearest.argmin(axis=1) == truth)

    # With nothing to hold out, the classes count as Gaussians and the threshold stays.
    tuning = tune(folds) if folds else Tuning(inverse_temperature=0.5, threshold=nose.threshold)
    assembly, statistics = _classify(nose, new, seed, tuning.inverse_temperature)
    examples = _merge(nose.examples, new)
    if examples.amounts is not None:
        _add_amounts(assembly, nose, examples, len(new.classes))
    frontend = replace(
        nose.frontend,
        peak=np.maximum(nose.frontend.peak, np.abs(windows.readings).max(axis=(0, 1))),
        baseline_range=baseline_range(nose.frontend, examples.levels),
    )
    updated = replace(
        nose,
        frontend=frontend,
        network=assembly.network(),
        labels=labels,
        threshold=tuning.threshold,
        examples=keep_examples(examples, seed),
        statistics=statistics,
        method="nearest prototype, calibrated" if labels else "ridge regression, calibrated",
        amount_range=trained_range(examples),
    )
    return Calibration(
        updated,
        len(dataset.samples),
        before=float(np.mean(nose.judge_levels(new.levels).best == new.classes))
        if labels
        else None,
        after=float(np.mean(right)) if labels and len(right) == len(new.classes) else None,
        added=added,
        uncovered=tuple(label for label in nose.labels if label not in dataset.labels),
    )


def _classify(
    nose: Nose, new: Examples, seed: int, inverse_temperature: float
) -> tuple[Assembly, ClassStatistics]:
    """A network that gives the class of the nearest prototype in the updated embedding.

    The prototypes summarise the new samples and the stored ones, moved to their new class mean.
    Each round's samples move on their own, or an earlier drift would pass for part of a class.
    """
    fresh = _features(nose, new.levels)
    statistics = _blend(nose.statistics, fresh, new.classes)
    stored, classes = _features(nose, nose.examples.levels), nose.examples.classes
    batch = np.unique([classes, _rounds(nose.examples)], axis=1, return_inverse=True)[1].ravel()
    moved = stored - class_statistics(stored, batch).means[batch] + statistics.means[classes]
    assembly = Assembly(nose.compensation)
    assembly.add_unknown_test(
        statistics, np.vstack([moved, fresh]), np.concatenate([classes, new.classes]), seed
    )
    if nose.labels:
        nearest = _Nearest(len(statistics.counts))
        assembly.add_classifier(nearest, assembly.outputs["distances"], inverse_temperature)
    return assembly, statistics


def _blend(old: ClassStatistics, features: Floats, classes: Ints) -> ClassStatistics:
    covered, numbers = np.unique(classes, return_inverse=True)
    new = class_statistics(features, numbers)
    again = covered < len(old.counts)
    moves = new.means[again] - old.means[covered[again]]
    total = max(len(old.counts), covered.max() + 1)
    counts, means = np.zeros(total), np.zeros((total, features.shape[1]))
    counts[: len(old.counts)] = old.counts
    counts[covered] += new.counts
    # Part of a class's move is its own, so the fewer have been seen, the less the others follow.
    means[: len(old.counts)] = old.means + moves.sum(axis=0) / (len(moves) + 1)
    means[covered] = new.means
    share = NEW_SHARE * min(1.0, (len(features) - len(covered)) / ENOUGH_FREEDOM)
    drift = moves.T @ moves / max(1, len(moves))
    covariance = (1 - share) * old.covariance + share * new.covariance + DRIFT_SHARE * drift
    return ClassStatistics(counts, means, covariance)


def _add_amounts(assembly: Assembly, nose: Nose, examples: Examples, new_rows: int) -> None:
    """Refit the lines with the last `new_rows` examples counting as much as all the others."""
    assert examples.amounts is not None
    if np.isnan(examples.amounts[-new_rows:]).all():
        log.warning("the new samples have no amounts, so the amount estimates are not updated")
    importance = np.ones(len(examples.classes))
    importance[-new_rows:] = max(1.0, len(importance) / new_rows - 1)
    features = _features(nose, examples.levels)
    assembly.add_amount_lines(fit_lines(features, examples.classes, examples.amounts, importance))


def _features(nose: Nose, levels: Floats) -> Floats:
    features = nose.frontend.features(levels)
    return features if nose.compensation is None else features @ nose.compensation


def _rounds(examples: Examples) -> Ints:
    return np.zeros_like(examples.classes) if examples.rounds is None else examples.rounds


def _merge(old: Examples, new: Examples) -> Examples:
    levels, classes = np.vstack([old.levels, new.levels]), np.append(old.classes, new.classes)
    rounds = np.append(_rounds(old), np.full_like(new.classes, _rounds(old).max() + 1))
    if old.amounts is None or new.amounts is None:
        return Examples(levels, classes, rounds=rounds)
    return Examples(levels, classes, np.append(old.amounts, new.amounts), rounds)


def _folds(recording: Ints, classes: Ints) -> Ints:
    """A fold for each window, keeping recordings whole and spreading each class."""
    _, first, which = np.unique(recording, return_index=True, return_inverse=True)
    return (classes[first].argsort(kind="stable").argsort() % FOLDS)[which]
