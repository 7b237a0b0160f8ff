"""Known answers: a few windows, and what a board that runs the table must say about them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from enose_export.fixed_model import FixedModel, Outputs
from enose_trainer.common.arrays import Ints
from enose_trainer.fitting.method import thin
from enose_trainer.nose.model import Nose

MOST_ANSWERS = 8
MOST_VALUES = 4096
"""The readings of all windows together, which cross a serial link. One window is always kept."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Integer `readings` [answers, steps, channels], each held for its step's `repeats`."""

    readings: Ints
    repeats: Ints
    outputs: Outputs

    @property
    def windows(self) -> Ints:
        """What to feed the board: [answers, time, channels]."""
        return np.repeat(self.readings, self.repeats, axis=1)


def known_answers(nose: Nose, model: FixedModel) -> Answers:
    """Training examples, taken from the classes in turn, with the integer reference's outputs."""
    count = min(MOST_ANSWERS, max(1, MOST_VALUES // (model.readings * len(model.channels))))
    levels = nose.examples.levels[thin(nose.examples.classes, count, seed=0)]
    readings = model.to_integers(nose.frontend.untransform(levels))
    repeats = np.array([stop - start for start, stop in nose.frontend.timing.steps])
    return Answers(readings, repeats, model.run(np.repeat(readings, repeats, axis=1)))


def answers_to_json(answers: Answers) -> dict[str, Any]:
    outputs = {part.name: getattr(answers.outputs, part.name).tolist() for part in fields(Outputs)}
    return {"readings": answers.readings.tolist(), "repeats": answers.repeats.tolist(), **outputs}


def answers_from_json(content: dict[str, Any]) -> Answers:
    arrays = {name: np.array(values, dtype=np.int64) for name, values in content.items()}
    return Answers(arrays.pop("readings"), arrays.pop("repeats"), Outputs(**arrays))
