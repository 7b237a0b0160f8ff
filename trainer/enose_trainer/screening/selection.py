"""Selecting sensors, and measuring the whole procedure on samples that it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from enose_trainer.arrays import Ints
from enose_trainer.dataset import Dataset
from enose_trainer.genetic import Search
from enose_trainer.progress import track
from enose_trainer.recipe import Recipe
from enose_trainer.screening.folds import Folds, Problem, Score, Sensors
from enose_trainer.screening.fronts import SENSOR_SEARCH, Limits, find_fronts
from enose_trainer.screening.request import pose_problem, set_limits
from enose_trainer.screening.results import Screening, SensorSet
from enose_trainer.splits import Split, inner_split, outer_split
from enose_trainer.study import study_dataset
from enose_trainer.training import conclude, methods_for, prepare
from enose_trainer.trials import Trials


@dataclass(frozen=True)
class _Found:
    """One search's fronts and choice. `tested` has each set's score on rows that it never saw."""

    by_size: dict[Sensors, Score]
    by_cost: dict[Sensors, Score]
    chosen: Sensors
    tested: dict[Sensors, float]
    evaluations: int
    quick_model: str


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
    study = prepare(dataset, recipe)
    names, problem = pose_problem(study)
    limits = set_limits(dataset, names, max_sensors, keep, costs)
    methods = methods_for(study, recipe)
    split = outer_split(study, recipe.seed)
    parts = [(inner_split(study, split, rows, recipe.seed), test) for rows, test in split.pairs]
    # One score is too quick to send to a worker, so the workers take whole searches.
    searches = Parallel(search.workers, return_as="generator")(
        delayed(_search)(problem, *part, limits, replace(search, workers=1), errors, recipe.seed)
        for part in [*parts, (split, None)]
    )
    *in_folds, final = track(searches, "Searching sets of sensors", len(parts) + 1)

    @cache
    def trials_of(sensors: Sensors) -> Trials:
        dropped = set(names) - {names[sensor] for sensor in sensors}
        channels = tuple(
            c for c in study.frontend.channels if c.role != "sensor" or c.sensor not in dropped
        )
        if study.frontend.timing.find_onset:  # The nose will have only these to find it with.
            return Trials(study_dataset(dataset, channels))
        return Trials(study.narrow(channels))

    held_out = []
    for (inner, test), found in zip(
        track(parts, "Training on held-out folds"), in_folds, strict=True
    ):
        trials = trials_of(found.chosen)
        held_out.append((test, trials.judge(trials.best_nose(methods, inner)[0], test)))
    trials = trials_of(final.chosen)
    nose, candidates = trials.best_nose(methods, split)
    rows = [len(test) for _, test in parts]

    def point(sensors: Sensors, score: Score, counterparts: list[Sensors]) -> SensorSet:
        tested = [found.tested[s] for found, s in zip(in_folds, counterparts, strict=True)]
        return SensorSet(
            tuple(names[sensor] for sensor in sorted(sensors)),
            score.mean,
            score.error,
            held_out=float(np.average(tested, weights=rows)),
            cost=None if costs is None else limits.cost(sensors),
            chosen=sensors == final.chosen,
        )

    def of_size(found: _Found, size: int) -> Sensors:
        return next(sensors for sensors in found.by_size if len(sensors) == size)

    def within(found: _Found, cost: float) -> Sensors:
        return [sensors for sensors in found.by_cost if limits.cost(sensors) <= cost][-1]

    return Screening(
        conclude(trials.study, split, nose, candidates, held_out, recipe),
        front=tuple(
            point(sensors, score, [of_size(found, len(sensors)) for found in in_folds])
            for sensors, score in final.by_size.items()
        ),
        cost_front=tuple(
            point(sensors, score, [within(found, limits.cost(sensors)) for found in in_folds])
            for sensors, score in final.by_cost.items()
        ),
        frequency={
            name: sum(number in found.chosen for found in in_folds) / len(in_folds)
            for number, name in enumerate(names)
        },
        evaluations=final.evaluations,
        quick_model=final.quick_model,
    )


def _search(
    problem: Problem,
    split: Split,
    test: Ints | None,
    limits: Limits,
    search: Search,
    errors: float,
    seed: int,
) -> _Found:
    """Search on the folds of `split`; only then look at the `test` rows."""
    # Sums come out alike in every worker only if each uses the same number of threads.
    with threadpool_limits(1):
        pairs = [pair for pair in split.pairs if len(pair[0])] or [(split.rows, split.rows)]
        fronts = find_fronts(Folds(problem, pairs, seed), limits, search, seed)
        by_size = fronts.by_size()
        by_cost = [] if limits.costs is None else fronts.by_cost()
        tested = {}
        if test is not None:
            model = type(fronts.model)(Folds(problem, [(split.rows, test)], seed, len(test)))
            tested = {sensors: model.score(sensors).mean for sensors in by_size + by_cost}
    return _Found(
        {sensors: fronts.scores[sensors] for sensors in by_size},
        {sensors: fronts.scores[sensors] for sensors in by_cost},
        fronts.choose(errors),
        tested,
        len(fronts.scores),
        fronts.model.name,
    )
