"""Samples on which the integer model is compared with the float model."""

import numpy as np

from enose_export.fixed_model import FixedModel
from enose_trainer.common.arrays import Bools, Floats, Ints
from enose_trainer.nose.model import Nose, Verdicts

PERTURBED_SAMPLES = 4000
DRIFT = (0.03, 3.0)
"""The least and the most that a perturbed sample is offset, in standard deviations of a feature."""

AMOUNT_SLACK = 0.02


def perturbed_samples(nose: Nose) -> Floats:
    """Levels of copies of the training examples, changed in the ways that later samples differ.

    Training examples lie far from any decision and would flatter a coarse model. A copy moves up
    to halfway to another example, and each channel gains an offset of its own.
    """
    levels = nose.examples.levels
    random = np.random.default_rng(0)
    start, towards = levels[random.integers(len(levels), size=(2, PERTURBED_SAMPLES))]
    moved: Floats = start + random.uniform(0, 0.5, (PERTURBED_SAMPLES, 1, 1)) * (towards - start)
    spread = nose.frontend.spread.reshape(nose.frontend.timing.segments, -1)
    size = np.exp(random.uniform(np.log(DRIFT[0]), np.log(DRIFT[1]), (PERTURBED_SAMPLES, 1, 1)))
    moved[:, -len(spread) :] += (
        size * random.normal(size=(PERTURBED_SAMPLES, 1, levels.shape[2])) * spread
    )
    return moved


def integer_levels(nose: Nose, model: FixedModel, levels: Floats) -> Ints:
    """The board's levels for steady windows, in which a step's mean is any of its readings."""
    return model.frontend.transform(model.to_integers(nose.frontend.untransform(levels)))


def judge_levels(nose: Nose, model: FixedModel, levels: Floats) -> Verdicts:
    """What `model` says of the steady windows that have these float `levels`."""
    return model.verdicts(model.run_levels(integer_levels(nose, model, levels)))


def other_answer(found: Verdicts, expected: Verdicts) -> Bools:
    """Where the label differs, or the amount by more than 2% of itself or of a typical one."""
    differs: Bools = found.best != expected.best
    if found.amount is not None and expected.amount is not None:
        size = np.abs(expected.amount)
        slack = AMOUNT_SLACK * np.maximum(size, max(np.median(size), size.max() / 100))
        differs |= np.abs(found.amount - expected.amount) > slack
    return differs
