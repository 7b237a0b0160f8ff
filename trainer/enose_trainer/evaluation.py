"""Verdicts for a data set, and how they compare with its labels and amounts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import r2_score, root_mean_squared_error

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.dataset import Dataset, Sample
from enose_trainer.features.table import with_answers
from enose_trainer.features.windows import Windows, cut_windows
from enose_trainer.nose.model import Nose, Verdicts

log = logging.getLogger("enose")

MIXED_SHARE = 0.75  # A file whose commonest label takes less of its windows is worth a closer look.
MIXED_WINDOWS = 8


@dataclass(frozen=True)
class AmountScores:
    """R², and the root mean square error in the user's unit and median error as a share."""

    r2: float
    rmse: float
    median_relative_error: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Verdicts beside the truth, one entry per sample.

    `truth` indexes the nose's labels, with -1 for a label that it never saw. Accuracies are None
    for a nose without classes, and `amount_scores` is None without amounts.
    """

    verdicts: Verdicts
    truth: Ints
    amounts: Floats | None
    groups: tuple[str | None, ...]
    accuracy: float | None
    verdict_accuracy: float | None
    unknown_rate: float
    amount_scores: AmountScores | None


@dataclass(frozen=True, eq=False)
class Prediction:
    """The sample that each verdict is about, and where in it the verdict's windows start."""

    verdicts: Verdicts
    samples: tuple[Sample, ...]
    start_s: Floats


def predict(nose: Nose, dataset: Dataset, *, each_window: bool = False) -> Prediction:
    """Verdicts in input order. A file with one label gets one, unless `each_window` is set."""
    windows = cut_windows(dataset, nose.frontend.channels, nose.frontend.timing)
    verdicts = nose.judge(windows.readings)
    if not each_window:
        _warn_of_mixed_files(dataset, windows, verdicts.best)
    first = np.arange(len(windows.sample)) if each_window else windows.first
    return Prediction(
        verdicts if each_window else pool(nose, verdicts, windows.verdict),
        tuple(dataset.samples[index] for index in windows.sample[first]),
        windows.start_s[first],
    )


def _warn_of_mixed_files(dataset: Dataset, windows: Windows, best: Ints) -> None:
    for start, labels in zip(windows.first, np.split(best, windows.first[1:]), strict=True):
        if len(labels) >= MIXED_WINDOWS and np.bincount(labels).max() < MIXED_SHARE * len(labels):
            log.warning(
                "%s gets one verdict, but its windows disagree; `predict --windows` lists them",
                dataset.samples[windows.sample[start]].source,
            )
            return


def prediction_rows(nose: Nose, prediction: Prediction) -> list[dict[str, object]]:
    """Each verdict as plain values, with None for what the nose does not give."""
    verdicts = prediction.verdicts
    absent = [None] * len(prediction.samples)
    columns = {
        "label": [nose.labels[best] for best in verdicts.best] if nose.labels else absent,
        "unknown": verdicts.unknown.tolist(),
        "confidence": verdicts.confidence.tolist() if nose.labels else absent,
        "amount": absent if verdicts.amount is None else verdicts.amount.tolist(),
        "outside_range": (
            absent if verdicts.outside_range is None else verdicts.outside_range.tolist()
        ),
        "drifted": verdicts.drifted.tolist(),
        "source": [sample.source for sample in prediction.samples],
        "start_s": prediction.start_s.tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def evaluate(nose: Nose, dataset: Dataset) -> Evaluation:
    """Score `nose` on labelled data. A label that it never saw counts as wrong."""
    prediction = predict(nose, with_answers(dataset, bool(nose.labels)))
    return score(nose.labels, prediction.verdicts, prediction.samples)


def pool(nose: Nose, verdicts: Verdicts, verdict: Ints) -> Verdicts:
    """Pool windows that share a number in `verdict`, which never falls.

    Probabilities and amounts are averaged. The pool is unknown if more than half its windows are.
    """
    first = np.flatnonzero(np.diff(verdict, prepend=-1))
    if len(first) == len(verdict):
        return verdicts
    counts = np.diff(first, append=len(verdict))
    probabilities = np.add.reduceat(verdicts.probabilities, first) / counts[:, None]
    best = probabilities.argmax(axis=1)
    novelty = verdicts.novelty[np.lexsort((verdicts.novelty, verdict))][first + (counts - 1) // 2]
    amount = None if verdicts.amount is None else np.add.reduceat(verdicts.amount, first) / counts
    drifted = np.logical_or.reduceat(verdicts.drifted, first)
    return Verdicts(best, probabilities, novelty, drifted, amount, nose.outside_range(best, amount))


def score(labels: tuple[str, ...], verdicts: Verdicts, samples: Sequence[Sample]) -> Evaluation:
    """Set `verdicts` over `labels` beside the samples that they are about."""
    truth = label_numbers(labels, samples)
    right = verdicts.best == truth
    amounts = np.array([sample.amount for sample in samples], dtype=float)
    scores = None if verdicts.amount is None else score_amounts(amounts, verdicts.amount)
    # For an odour that was never trained, `unknown` is the right verdict.
    verdict_right = np.where(truth < 0, verdicts.unknown, right & ~verdicts.unknown)
    return Evaluation(
        verdicts,
        truth,
        amounts=None if scores is None else amounts,
        groups=tuple(sample.group for sample in samples),
        accuracy=float(right.mean()) if labels else None,
        verdict_accuracy=float(verdict_right.mean()) if labels else None,
        unknown_rate=float(verdicts.unknown.mean()),
        amount_scores=scores,
    )


def label_numbers(labels: tuple[str, ...], samples: Sequence[Sample]) -> Ints:
    """Each sample's place in `labels`, or -1; 0 if there are no labels."""
    number = {label: index for index, label in enumerate(labels)}
    return np.array([number.get(sample.label or "", -1 if labels else 0) for sample in samples])


def score_amounts(truth: Floats, estimates: Floats) -> AmountScores | None:
    """Scores over the samples whose amount is known; None if there are none."""
    known = ~np.isnan(truth)
    truth, estimates = truth[known], estimates[known]
    if not len(truth):
        return None
    relative = np.abs(estimates - truth)[truth != 0] / np.abs(truth[truth != 0])
    return AmountScores(
        r2=float(r2_score(truth, estimates)) if len(truth) > 1 else 0.0,
        rmse=float(root_mean_squared_error(truth, estimates)),
        median_relative_error=float(np.median(relative)) if len(relative) else 0.0,
    )
