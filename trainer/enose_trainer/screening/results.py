"""What screening found out, for the command line and the report."""

from collections.abc import Mapping
from dataclasses import dataclass

from enose_trainer.training.results import Training


@dataclass(frozen=True)
class SensorSet:
    """One point of a front. Scores are accuracies, or R² for data with amounts only.

    `search_score` is the quick model's score on the folds that guided the search, so it flatters.
    `held_out` is what searching under the same limit, of size or of cost, gave that quick model on
    folds that the search never saw. `error` is the standard error of its gap to the front's best.
    """

    sensors: tuple[str, ...]
    search_score: float
    error: float
    held_out: float
    cost: float | None = None
    chosen: bool = False


@dataclass(frozen=True, eq=False)
class Screening:
    """A nose that reads only the chosen sensors, and how they were chosen.

    `training.held_out` comes from folds that the search, the choice of size and the choice of model
    never saw. `front` has the best set of each size, smallest first. `cost_front` has the sets that
    no cheaper set beats, cheapest first, and is empty without costs. `frequency` gives, for every
    sensor searched, the share of those folds in which it was chosen. `evaluations` counts the sets
    scored by the search on all the data, and `quick_model` names the model that scored them.
    """

    training: Training
    front: tuple[SensorSet, ...]
    cost_front: tuple[SensorSet, ...]
    frequency: Mapping[str, float]
    evaluations: int
    quick_model: str = "linear"

    @property
    def sensors(self) -> tuple[str, ...]:
        """The chosen sensors."""
        return self.training.nose.sensors
