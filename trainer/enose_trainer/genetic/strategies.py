"""Optional strategies of a genetic search: local search, niching and immunity."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.genetic.cache import FitnessCache
from enose_trainer.genetic.codings import Coding

NICHE_RADIUS = 0.5
"""Two chromosomes are similar if they are closer than this share of the first mean distance."""
MEMORY_SHARE = 0.2
LOCAL_STEP = 4
"""How many neighbours are scored at once. It is fixed, so workers cannot change the result."""


def niche_radius(population: Floats) -> float:
    return max(NICHE_RADIUS * float(_distances(population).mean()), np.finfo(float).eps)


def shared(chances: Floats, population: Floats, radius: float) -> Floats:
    """Niching: each individual shares its chance with those near it, most with the nearest."""
    crowd = np.maximum(1 - _distances(population) / radius, 0.0).sum(axis=1)
    result: Floats = chances / crowd
    return result


def suppressed(chances: Floats, population: Floats, radius: float) -> Floats:
    """Immunity: each chance is divided by the share of individuals that are similar."""
    result: Floats = chances / (_distances(population) < radius).mean(axis=1)
    return result


def memory_cells(population: Floats, fitness: Floats, radius: float) -> Ints:
    """Immunity: the best individuals that are not similar, at most `MEMORY_SHARE` of all."""
    alike = _distances(population) < radius
    cells: list[int] = []
    for individual in np.argsort(-fitness, kind="stable"):
        if not alike[individual, cells].any():
            cells.append(int(individual))
    return np.array(cells[: max(1, round(MEMORY_SHARE * len(population)))])


def climb(
    chromosome: Floats,
    fitness: float,
    coding: Coding,
    cache: FitnessCache,
    tries: int,
    rng: Generator,
) -> tuple[Floats, float]:
    """Hybrid search: keep moving to a better neighbour. At most `tries` new ones are scored."""
    for _ in range(max(1, tries // LOCAL_STEP)):
        neighbours = coding.neighbours(chromosome, rng)[: LOCAL_STEP * tries]
        tried, scores = cache.score(neighbours[cache.is_new(neighbours)][:LOCAL_STEP])
        if not len(tried):
            break
        if scores.max() > fitness:
            chromosome, fitness = tried[scores.argmax()], float(scores.max())
    return chromosome, fitness


def _distances(population: Floats) -> Floats:
    result: Floats = cdist(population, population, "cityblock")
    return result
