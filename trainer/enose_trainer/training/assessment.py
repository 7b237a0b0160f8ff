"""From the verdicts on held-out folds to the figures and warnings that a user reads."""

from collections.abc import Sequence

import numpy as np

from enose_trainer.common.arrays import Ints
from enose_trainer.evaluation import pool, score
from enose_trainer.features.table import (
    FeatureTable,
)
from enose_trainer.nose.model import Nose, Verdicts
from enose_trainer.recipe import Recipe
from enose_trainer.training.controls import run_controls
from enose_trainer.training.model_choice import join_verdicts
from enose_trainer.training.results import Candidate, Training
from enose_trainer.training.splits import Split
from enose_trainer.training.warnings import find_warnings


def conclude(
    table: FeatureTable,
    split: Split,
    nose: Nose,
    candidates: tuple[Candidate, ...],
    held_out: Sequence[tuple[Ints, Verdicts]],
    recipe: Recipe,
) -> Training:
    """Score the verdicts for each fold's `held_out` rows, run the controls and gather warnings."""
    # A recording cut into stretches is judged in each of its folds, so those are pooled apart.
    opens = (np.diff(table.verdict, prepend=-1) != 0) | (np.diff(split.fold, prepend=-1) != 0)
    verdicts = pool(nose, join_verdicts(held_out), np.cumsum(opens) - 1)
    samples = [table.dataset.samples[index] for index in table.sample[opens]]
    evaluation = score(table.labels, verdicts, samples)
    controls = run_controls(table, split)
    return Training(
        nose,
        table.dataset,
        evaluation,
        str(split),
        split.grouped,
        candidates,
        controls,
        find_warnings(table, split, evaluation, controls),
    )
