"""Putting a network together from its branches."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.fitting.amounts import AmountLines
from enose_trainer.fitting.unknowns import distance_layers, fit_embedding, prototypes
from enose_trainer.nose.layers import Dense, Layer, Network, Output, Select, Softmax, append
from enose_trainer.nose.model import ClassStatistics


class Lowerable(Protocol):
    def lower(self, layers: list[Layer], source: int) -> int: ...


@dataclass
class Assembly:
    """A network in the making.

    Branches are fitted on compensated features. The `compensation` matrix, if there is one, is
    folded into each branch's first layer, so it costs the board almost nothing.
    """

    compensation: Floats | None = None
    layers: list[Layer] = field(default_factory=list)
    outputs: dict[Output, int] = field(default_factory=dict)
    amounts: list[int] = field(default_factory=list)

    def network(self) -> Network:
        return Network(tuple(self.layers), dict(self.outputs), tuple(self.amounts))

    def project(self, matrix: Floats | None, bias: Floats | None = None) -> int:
        """The buffer that holds the compensated features times `matrix` [features, outputs]."""
        if self.compensation is not None:
            matrix = self.compensation if matrix is None else self.compensation @ matrix
        if matrix is None:
            return 0
        bias = np.zeros(matrix.shape[1]) if bias is None else bias
        return append(self.layers, Dense(0, matrix.T, bias))

    def add_unknown_test(
        self, statistics: ClassStatistics, features: Floats, classes: Ints, seed: int
    ) -> None:
        matrix = fit_embedding(statistics)
        self.outputs["embedding"] = self.project(matrix)
        centres = prototypes(features @ matrix, classes, seed)
        self.layers.extend(distance_layers(self.outputs["embedding"], centres))
        self.outputs["distances"] = len(self.layers)

    def add_classifier(
        self, classifier: Lowerable, source: int, inverse_temperature: float
    ) -> None:
        scores = self.outputs["scores"] = classifier.lower(self.layers, source)
        self.outputs["probabilities"] = append(self.layers, Softmax(scores, inverse_temperature))

    def add_amount_lines(self, lines: AmountLines) -> None:
        """Estimate the amount with the line of the class that wins."""
        estimates = self.project(lines.weights.T, lines.bias)
        if "scores" in self.outputs:
            estimates = append(self.layers, Select(estimates, self.outputs["scores"]))
        self.amounts.append(lines.scale.lower(self.layers, estimates))
