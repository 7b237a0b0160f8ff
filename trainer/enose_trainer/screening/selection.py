"""Selecting sensors, and measuring the whole procedure on samples that it never saw."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain

from enose_trainer.common.progress import track
from enose_trainer.common.threads import one_thread
from enose_trainer.data.dataset import Dataset
from enose_trainer.features.table import FeatureTable, measure_features
from enose_trainer.recipe import Recipe
from enose_trainer.screening.choice import choose
from enose_trainer.screening.fronts import SENSOR_SEARCH
from enose_trainer.screening.request import pose_problem, set_limits
from enose_trainer.screening.results import Screening
from enose_trainer.screening.searches import Part, search_parts, usable_pairs
from enose_trainer.training import methods_for, prepare
from enose_trainer.training.assessment import conclude
from enose_trainer.training.model_choice import Trials
from enose_trainer.training.splits import Split, inner_split, outer_split


@one_thread()
def select_sensors(
    dataset: Dataset,
    recipe: Recipe = Recipe(),
    max_sensors: int | None = None,
    keep: Sequence[str] = (),
    costs: Mapping[str, float] | None = None,
    errors: float = 1.0,
) -> Screening:
    """Find the fewest sensors that do nearly as well as any, and train a nose on those alone.

    The choice is the smallest set, or the cheapest given `costs`, within that many standard
    `errors` of the best. It holds the sensors in `keep`, and at most `max_sensors` in all. For the
    held-out figures, the search, that choice and the model's are made afresh in each outer fold.

    >>> from enose_trainer.simulation import simulate
    >>> "s3" in select_sensors(simulate(), Recipe("pnn"), max_sensors=3, keep=["s3"]).sensors
    True
    """
    search = SENSOR_SEARCH.changed(recipe.search)
    table = prepare(dataset, recipe)
    names, problem = pose_problem(table)
    limits = set_limits(dataset, names, max_sensors, keep, costs)
    methods = methods_for(table, recipe)
    split = outer_split(table, recipe.seed)

    # A choice of size rests on searches one level down: the final choice on those in the outer
    # folds, and each outer fold's choice on those in its inner folds.
    outer = _parts(table, split, recipe.seed)
    inner = [_parts(table, part, recipe.seed) for part, _ in outer]
    parts = [(split, split.rows[:0]), *outer, *chain(*inner)]
    found = iter(search_parts(problem, parts, limits, search, recipe.seed))
    on_all, on_outer = next(found), [next(found) for _ in outer]
    final = choose(on_all, on_outer, limits, errors)
    in_folds = [
        choose(on_fold, [next(found) for _ in below], limits, errors).sensors
        for on_fold, below in zip(on_outer, inner, strict=True)
    ]

    trials_of = cache(lambda sensors: Trials(_with_only(table, sensors)))
    held_out = []
    for (part, test), sensors in zip(
        track(outer, "Training on held-out folds"), in_folds, strict=True
    ):
        trials = trials_of(sensors)
        held_out.append((test, trials.judge(trials.best_nose(methods, part)[0], test)))
    trials = trials_of(final.sensors)
    nose, candidates = trials.best_nose(methods, split)
    return Screening(
        conclude(trials.table, split, nose, candidates, held_out, recipe),
        final.front,
        final.cost_front,
        {name: sum(name in sensors for sensors in in_folds) / len(in_folds) for name in names},
        on_all.evaluations,
        on_all.quick_model,
    )


def _parts(table: FeatureTable, split: Split, seed: int) -> list[Part]:
    return [(inner_split(table, split, rows, seed), test) for rows, test in usable_pairs(split)]


def _with_only(table: FeatureTable, sensors: Sequence[str]) -> FeatureTable:
    """The feature table without its other gas sensors."""
    channels = tuple(
        c for c in table.frontend.channels if c.role != "sensor" or c.sensor in sensors
    )
    if table.frontend.timing.find_onset:  # The nose will have only these to find the onset with.
        return measure_features(table.dataset, channels)
    return table.narrow(channels)
