"""What training found out, for the command line and the report."""

from dataclasses import dataclass

from enose_trainer.data.dataset import Dataset
from enose_trainer.evaluation import Evaluation
from enose_trainer.nose.model import Nose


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
