"""The genetic engine and sensor screening, compared with other searches and with a rival."""

import random
import time
from dataclasses import replace
from importlib.util import find_spec
from itertools import combinations

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bench.figures import data_folder, figure
from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data import read_data
from enose_trainer.data.dataset import Channel, Dataset, Sample
from enose_trainer.evaluation import predict
from enose_trainer.genetic import SIMPLE, Binary, Search, Subset, evolve
from enose_trainer.recipe import Recipe
from enose_trainer.screening import select_sensors
from enose_trainer.screening.folds import Folds
from enose_trainer.screening.fronts import SENSOR_SEARCH
from enose_trainer.screening.quick_models import LEAST_SHRINKAGE, Linear
from enose_trainer.screening.request import pose_problem
from enose_trainer.simulation import simulate
from enose_trainer.training import prepare
from enose_trainer.training.splits import Split, inner_split, outer_split

SEEDS = range(20)
SIZE = 4
NEAR = 0.005


def main() -> None:
    drift = read_data(data_folder() / "drift", [str(batch) for batch in range(1, 7)])
    example()
    against_exhaustive_search(drift)
    simulated_arrays()
    strange_odours()
    against_rival(drift)


def example() -> None:
    print("The maximum of x·sin(10πx) + 2 in 22 bits")
    low, high = np.array([-1.0]), np.array([2.0])
    for name, search, gray in (("simple GA", SIMPLE, False), ("default, Gray", Search(), True)):
        coding = Binary(low, high, 22, gray)
        found = [
            evolve(lambda x: x[0] * np.sin(10 * np.pi * x[0]) + 2, coding, search, seed).fitness
            for seed in SEEDS
        ]
        figure(f"{name}: seed 0", found[0], "{:.6f}", at_least=3.85027)
        figure(f"{name}: seeds of 20 that reach it", sum(f >= 3.85027 for f in found), "{}")


def against_exhaustive_search(drift: Dataset) -> None:
    print("Four of 16 sensors on drift batches 1–6, with one fitness")
    table = prepare(drift, Recipe())
    names, problem = pose_problem(table)
    model = Linear(Folds(problem, outer_split(table, 0).pairs, seed=0))
    sets = map(frozenset, combinations(range(len(names)), SIZE))
    by_set = {sensors: model.score(sensors).fitness for sensors in sets}
    values = np.array(list(by_set.values()))

    def fitness(bits: Floats) -> float:
        return by_set[frozenset(np.flatnonzero(bits).tolist())]

    runs = [evolve(fitness, Subset(len(names), SIZE), SENSOR_SEARCH, seed) for seed in SEEDS]
    genetic = values.max() - [run.fitness for run in runs]
    draws = [np.random.default_rng(seed).permutation(values) for seed in SEEDS]
    blind = values.max() - [draw[: SENSOR_SEARCH.budget].max() for draw in draws]
    figure(f"exhaustive: the best fitness of {len(by_set):,} sets", values.max())
    figure("genetic: most sets scored", max(r.evaluations for r in runs), "{}", at_most=200)
    figure("genetic: seeds of 20 within 0.5 points", sum(genetic <= NEAR), "{}", at_least=18)
    figure("random, 200 sets: seeds of 20 within 0.5 points", sum(blind <= NEAR), "{}")
    figure("genetic: mean shortfall", genetic.mean(), "{:.2%}", at_most=blind.mean())
    figure("random, 200 sets: mean shortfall", blind.mean(), "{:.2%}")


def simulated_array(seed: int) -> tuple[Dataset, set[str]]:
    """Five odours on 32 sensors, and the four useful sensors. Each responds to one odour."""
    rng = np.random.default_rng(seed)
    informative = rng.choice(32, 4, replace=False)
    classes = np.arange(500) % 5
    levels = rng.normal(size=(len(classes), 32))
    levels[:, informative] += 3.5 * np.eye(5, 4)[classes]
    samples = [
        Sample(1000 * np.exp(-0.1 * row[None]), None, "simulated", n, f"odour {n % 5}")
        for n, row in enumerate(levels)
    ]
    channels = tuple(Channel(f"s{n}", f"s{n}") for n in range(32))
    return Dataset("simulated", "table", channels, tuple(samples)), {f"s{n}" for n in informative}


def simulated_arrays() -> None:
    print("Simulated arrays of 32 sensors, 4 of them informative, with no limit on the size")
    found, exact, shuffled = 0, 0, []
    for seed in range(5):
        dataset, informative = simulated_array(seed)
        screening = select_sensors(dataset)
        found += set(screening.front[3].sensors) == informative
        exact += set(screening.sensors) == informative
        labels = np.random.default_rng(seed).permutation(len(dataset.samples))
        samples = [
            replace(sample, label=dataset.samples[other].label)
            for sample, other in zip(dataset.samples, labels, strict=True)
        ]
        shuffled.append(select_sensors(replace(dataset, samples=tuple(samples))))
    figure("arrays of 5 in which the front's set of 4 is those 4", found, "{}", at_least=5)
    figure("arrays of 5 in which those 4 and no others are chosen", exact, "{}", at_least=5)
    reported = np.mean([s.training.held_out.accuracy or 0 for s in shuffled])
    own = np.mean([max(point.search_score for point in s.front) for s in shuffled])
    figure("shuffled labels: reported accuracy (chance is 20%)", float(reported), at_most=0.22)
    figure("shuffled labels: the search's own best score", float(own))


def strange_odours() -> None:
    print("select on three simulated liquors and 8 sensors, then 100 other odours; mean of 5 seeds")
    strange = simulate([f"odour {number}" for number in range(100)], days=1, repeats=1, seed=99)
    for name, loss in (("default", None), ("--unknown-loss 1", 1.0)):
        liquors = (simulate(("gin", "rum", "whisky"), days=3, seed=seed) for seed in range(10, 15))
        runs = [select_sensors(dataset, unknown_loss=loss).training for dataset in liquors]
        rejected = [predict(run.nose, strange).verdicts.unknown.mean() for run in runs]
        figure(f"{name}: sensors", float(np.mean([len(r.nose.sensors) for r in runs])), "{:.1f}")
        figure(f"{name}: other odours called unknown", float(np.mean(rejected)))


def against_rival(drift: Dataset) -> None:
    print("select on drift batches 1–6, at most 4 sensors")
    started = time.perf_counter()
    usual = select_sensors(drift, max_sensors=SIZE)
    figure("defaults: seconds", time.perf_counter() - started, "{:.1f}", at_most=120)
    accuracy = usual.training.held_out.accuracy or 0
    figure(f"defaults: held-out accuracy, {len(usual.sensors)} sensors", accuracy)
    if find_spec("sklearn_genetic") is None:
        print("  sklearn-genetic-opt is not installed; it comes with the `bench` extra.")
        return
    print("  sklearn-genetic-opt takes several minutes.", flush=True)
    rival_seconds, rival_accuracy = time_rival(drift)
    figure("sklearn-genetic-opt, one discriminant: seconds", rival_seconds, "{:.1f}")
    figure("sklearn-genetic-opt, one discriminant: held-out accuracy", rival_accuracy)
    # As the rival does, run every generation and take the best set that was found.
    search = {"budget": None, "patience": None}
    for name, recipe in (("one model", Recipe("pnn", "lda")), ("--model auto", Recipe())):
        started = time.perf_counter()
        best = select_sensors(drift, replace(recipe, search=search), max_sensors=SIZE, errors=0)
        faster = rival_seconds / (time.perf_counter() - started)
        accuracy = best.training.held_out.accuracy or 0
        figure(f"select --best, {name}: times faster", faster, "{:.1f}", at_least=10)
        figure(f"select --best, {name}: held-out accuracy", accuracy, at_least=rival_accuracy)
    # Those models differ from the rival's. This compares the sensors alone.
    same_model = best.front[-1].held_out
    figure(
        "select's sets of 4, one discriminant: held-out accuracy",
        same_model,
        at_least=rival_accuracy,
    )


def time_rival(drift: Dataset) -> tuple[float, float]:
    """The seconds and the held-out accuracy of a search in each outer fold, and one on all."""
    from sklearn_genetic import GAFeatureSelectionCV

    table = prepare(drift, Recipe())
    names, problem = pose_problem(table)
    blocks = np.stack(
        [problem.features[:, problem.sensor_of == n] for n in range(len(names))], axis=1
    )
    # The rival's genes are columns. Each column here points to all features of one sensor, so
    # that the rival also searches among whole sensors.
    pointers = np.arange(len(blocks) * len(names)).reshape(len(blocks), -1)
    blocks = blocks.reshape(pointers.size, -1)

    def features(chosen: Ints) -> Floats:
        return np.reshape(blocks[chosen.astype(int)], (len(chosen), -1))

    def search(split: Split) -> GAFeatureSelectionCV:
        random.seed(0)
        np.random.seed(0)
        discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=LEAST_SHRINKAGE)
        return GAFeatureSelectionCV(
            make_pipeline(FunctionTransformer(features), StandardScaler(), discriminant),
            cv=[tuple(split.rows.searchsorted(rows) for rows in pair) for pair in split.pairs],
            scoring="accuracy",
            population_size=SENSOR_SEARCH.population,
            generations=SENSOR_SEARCH.generations,
            max_features=SIZE,
            verbose=False,
        ).fit(pointers[split.rows], table.classes[split.rows])

    started = time.perf_counter()
    outer, right = outer_split(table, 0), 0
    for rows, test in outer.pairs:
        found = search(inner_split(table, outer, rows, 0))
        right += int((found.predict(pointers[test]) == table.classes[test]).sum())
    search(outer)
    return time.perf_counter() - started, right / len(table.rows)


if __name__ == "__main__":
    main()
