"""Held-out verdicts, broken down by class, by group and by confidence."""

from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.evaluation import Evaluation
from enose_trainer.report.matrix import Matrix, count_matrix, worst_places

CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 0.99)


@dataclass(frozen=True)
class GroupScore:
    """`score` is the accuracy or, without classes, the root mean square error."""

    name: str
    samples: int
    score: float
    unknown_rate: float


@dataclass(frozen=True)
class ConfidenceBand:
    """Verdicts with a confidence from `low` to `high`: its mean, and the share that was right."""

    low: float
    high: float
    samples: int
    claimed: float
    right: float


def confusion(labels: tuple[str, ...], held_out: Evaluation) -> Matrix:
    """True labels down and named labels across; of many classes, those most often confused."""
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (held_out.truth, held_out.verdicts.best), 1)
    mistakes = counts - np.diag(counts.diagonal())
    shown = worst_places(mistakes.sum(axis=0) + mistakes.sum(axis=1))
    names = [labels[number] for number in shown]
    return count_matrix(names, names, counts[shown][:, shown], len(labels))


def group_scores(held_out: Evaluation) -> list[GroupScore]:
    """Each group's score in order of appearance; empty with fewer than two groups."""
    members: dict[str, list[int]] = {}
    for row, group in enumerate(held_out.groups):
        members.setdefault(group or "(no group)", []).append(row)
    verdicts, unknown = held_out.verdicts, held_out.verdicts.unknown

    def score(rows: list[int]) -> float:
        if held_out.accuracy is not None or held_out.amounts is None or verdicts.amount is None:
            return float(np.mean(verdicts.best[rows] == held_out.truth[rows]))
        return float(np.sqrt(np.mean((verdicts.amount[rows] - held_out.amounts[rows]) ** 2)))

    scores = [
        GroupScore(name, len(rows), score(rows), float(unknown[rows].mean()))
        for name, rows in members.items()
    ]
    return scores if len(scores) > 1 else []


def confidence_bands(held_out: Evaluation) -> list[ConfidenceBand]:
    """The bands of confidence that hold any verdict, least confident first."""
    confidence: Floats = held_out.verdicts.confidence
    right = held_out.verdicts.best == held_out.truth
    band, edges = np.digitize(confidence, CONFIDENCE_EDGES), (0.0, *CONFIDENCE_EDGES, 1.0)
    return [
        ConfidenceBand(
            edges[number],
            edges[number + 1],
            samples=int((band == number).sum()),
            claimed=float(confidence[band == number].mean()),
            right=float(right[band == number].mean()),
        )
        for number in np.unique(band)
    ]
