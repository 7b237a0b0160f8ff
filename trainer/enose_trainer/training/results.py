"""What training found out, for the command line and the report."""

from dataclasses import dataclass

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.dataset import Dataset
from enose_trainer.nose.model import Nose, Verdicts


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


@dataclass(frozen=True)
class Candidate:
    """One model tried: its score over all folds, that score's standard error, and each fold's."""

    method: str
    score: float
    error: float
    table_bytes: int
    seconds: float
    chosen: bool = False
    folds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Controls:
    """Held-out scores of inputs that should say nothing about the label; None where absent.

    Scores are accuracies, or R² for a nose without classes. `chance` is the score of always giving
    the commonest label, or 0 for R². `alarms` names the controls that are far above it.
    """

    clean_air: float | None
    environment: float | None
    chance: float
    alarms: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Training:
    """A nose fitted on all of `dataset`, and how the same procedure did on held-out samples.

    `split` says in words what was held out, and `grouped` whether that was whole groups.
    """

    nose: Nose
    dataset: Dataset
    held_out: Evaluation
    split: str
    grouped: bool
    candidates: tuple[Candidate, ...]
    controls: Controls
    warnings: tuple[str, ...]
