"""Every method on the same folds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from enose_trainer.common.progress import track
from enose_trainer.common.threads import one_thread
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.fitting.method import LINEAR, Method
from enose_trainer.models.catalogue import KINDS, VARIANTS, find_variant
from enose_trainer.recipe import Recipe
from enose_trainer.training import prepare
from enose_trainer.training.model_choice import Trials
from enose_trainer.training.results import Candidate
from enose_trainer.training.splits import Split, outer_split

log = logging.getLogger("enose")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each model's figures by its name. Scores are accuracies, or R² if `measure` says so."""

    candidates: dict[str, Candidate]
    measure: str
    projection: str
    split: Split


@one_thread()
def compare(
    dataset: Dataset, recipe: Recipe = Recipe(), models: Sequence[str] | None = None
) -> Comparison:
    """Cross-validate `models`, by default every variant, behind one projection.

    The best of many scores flatters its model; `train` gives the figure to report.
    """
    table = prepare(dataset, recipe)
    split = outer_split(table, recipe.seed, recipe.split)
    if models is None:
        models = [n for n, v in VARIANTS.items() if table.labels or KINDS[v.kind].regressor]
        models = models if table.labels else [LINEAR, *models]
    for name in set(models) - ({LINEAR} if not table.labels else set()):
        find_variant(name)
    projection = recipe.projection
    if projection == "auto":
        projection = "whiten" if table.labels else "pca"
    common = Method("", projection, recipe.settings, recipe.max_bytes, recipe.seed)
    candidates, trials = {}, Trials(table)
    for name in track(models, "Comparing methods"):
        try:
            candidates[name] = trials.candidate(replace(common, model=name), split.pairs)
        except EnoseError as refusal:
            log.warning("%s is left out: %s", name, refusal)
    if not candidates:
        raise EnoseError("none of the models could be fitted")
    return Comparison(candidates, "accuracy" if table.labels else "r2", projection, split)
