"""A nose in integer arithmetic: what model.bin holds, and what the board must answer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from enose_export.arithmetic import ONE, sum_of_squares
from enose_export.fixed_frontend import FixedFrontEnd, saturate
from enose_export.fixed_layers import Layer, run_layers
from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.errors import EnoseError
from enose_trainer.nose.layers import Output
from enose_trainer.nose.model import Verdicts

_BATCH_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Outputs:
    """The board's attributes after `decide()`, with one row per window. Flags are 0 or 1."""

    label: Ints
    unknown: Ints
    confidence: Ints
    amount: Ints
    outside_range: Ints
    drifted: Ints
    scores: Ints
    probabilities: Ints
    embedding: Ints
    distances: Ints


@dataclass(frozen=True, eq=False)
class FixedModel:
    """The integer reference, from raw readings to a verdict.

    A reading becomes `round(reading * 10**exponent)`. `outputs` names buffers, as in `Network`.
    `amount_range` is [classes or 1, 2]; an amount times `amount_scale` is in `amount_unit`.
    `embedding_shift` puts squares of embedding values in the units of `threshold`, and
    `embedding_id` is equal for models that compute the same embedding.
    """

    labels: tuple[str, ...]
    channels: tuple[str, ...]
    exponents: tuple[int, ...]
    rate_hz: float | None
    frontend: FixedFrontEnd
    layers: tuple[Layer, ...]
    outputs: Mapping[Output, int]
    threshold: int
    embedding_shift: int
    embedding_id: int
    amount_range: Ints
    amount_scale: float
    amount_unit: str

    @property
    def baseline_readings(self) -> int:
        return self.frontend.edges[0]

    @property
    def readings(self) -> int:
        return self.frontend.edges[-1]

    @property
    def has_amount(self) -> bool:
        return "amount" in self.outputs

    def to_integers(self, readings: Floats) -> Ints:
        """Raw readings [..., channels] as the board takes them, saturating."""
        if np.isnan(readings).any():
            channel = self.channels[np.argwhere(np.isnan(readings))[0, -1]]
            raise EnoseError(
                f"channel {channel!r} has a missing reading, which a board cannot take"
            )
        return saturate(readings * 10.0 ** np.array(self.exponents))

    def run(self, windows: Ints) -> Outputs:
        """Everything that the board gives for integer `windows` [windows, time, channels]."""
        shape = (self.readings, len(self.channels))
        if windows.shape[1:] != shape:
            raise EnoseError(
                f"the model takes windows of {shape[0]} readings of {shape[1]} channels,"
                f" not an array of shape {windows.shape}"
            )
        batches = np.array_split(windows.astype(np.int64), 1 + windows.size // _BATCH_VALUES)
        return self.run_levels(np.concatenate([self.frontend.levels(part) for part in batches]))

    def run_levels(self, levels: Ints) -> Outputs:
        """The same for integer levels [windows, steps, channels]."""
        buffers = run_layers(self.layers, self.frontend.responses(levels))
        named = {name: buffers[number] for name, number in self.outputs.items()}
        zeros = np.zeros((len(levels), 1), dtype=np.int64)
        scores = named.get("scores", zeros)
        probabilities = named.get("probabilities", zeros + ONE)
        label = scores.argmax(axis=1)
        amount = named.get("amount", zeros)[:, 0]
        low, high = self.amount_range[label].T
        return Outputs(
            label=label,
            unknown=(named["distances"].min(axis=1) > self.threshold).astype(np.int64),
            confidence=probabilities[np.arange(len(label)), label],
            amount=amount,
            outside_range=((amount < low) | (amount > high)).astype(np.int64),
            drifted=self.frontend.drifted(levels),
            scores=scores,
            probabilities=probabilities,
            embedding=named["embedding"],
            distances=named["distances"],
        )

    def distance_between(self, embedding: Ints, stored: Ints) -> Ints:
        """The board's `distance_to`, over the last axis."""
        return sum_of_squares(embedding - stored, self.embedding_shift)

    def verdicts(self, outputs: Outputs) -> Verdicts:
        """`outputs` in the float model's terms."""
        return Verdicts(
            best=outputs.label,
            probabilities=outputs.probabilities / ONE,
            novelty=outputs.distances.min(axis=1) / self.threshold,
            drifted=outputs.drifted >= 0,
            amount=outputs.amount * np.float64(self.amount_scale) if self.has_amount else None,
            outside_range=outputs.outside_range > 0 if self.has_amount else None,
        )

    def judge(self, windows: Floats) -> Verdicts:
        """A verdict for each window of raw readings [windows, time, channels]."""
        return self.verdicts(self.run(self.to_integers(windows)))

    def predict(self, windows: Floats) -> Ints:
        """The index of the best label for each window of raw readings."""
        return self.judge(windows).best
