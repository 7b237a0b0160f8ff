"""The generation loop that joins codings, operators and strategies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.genetic import strategies
from enose_trainer.genetic.cache import Fitness, FitnessCache
from enose_trainer.genetic.codings import Coding
from enose_trainer.genetic.operators import CROSSOVERS, MUTATIONS, SELECTIONS, adaptive_share
from enose_trainer.genetic.search import Search


@dataclass(frozen=True, eq=False)
class Evolution:
    """The `best` solution, decoded, and its `fitness`.

    `history` is the best fitness in the first population and after each generation. `solutions` is
    the last population, decoded, best first. `evaluations` counts calls of the fitness function.
    """

    solutions: Floats
    history: tuple[float, ...]
    evaluations: int

    @property
    def best(self) -> Floats:
        result: Floats = self.solutions[0]
        return result

    @property
    def fitness(self) -> float:
        return self.history[-1]


def evolve(
    fitness: Fitness, coding: Coding, search: Search, seed: int = 0, start: Sequence[Floats] = ()
) -> Evolution:
    """Search for the solution with the highest fitness.

    Args:
        fitness: Takes a decoded solution and returns its fitness. It must depend on nothing else.
        coding: How a chromosome stands for a solution.
        search: The operators, the strategies and the rule for stopping.
        seed: The seed of every random choice.
        start: Chromosomes that join the first population. The rest of that population is random.

    >>> from enose_trainer.genetic import Subset
    >>> evolve(lambda bits: bits @ [1, -1, 2, -2], Subset(4), Search()).best
    array([1., 0., 1., 0.])
    """
    rng = np.random.default_rng(seed)
    cache = FitnessCache(fitness, coding, search.budget, search.workers)
    newcomers = coding.random(search.population, rng)
    radius = strategies.niche_radius(newcomers) if search.niching or search.immune else 0.0
    population, scores = cache.score(np.vstack([*start, newcomers])[: search.population])
    history = [float(scores.max())]
    while len(history) <= search.generations and not cache.spent and not _stale(history, search):
        kept = _survivors(population, scores, radius, search)
        chances = _chances(population, scores, radius, search)
        children = _breed(population, scores, chances, coding, search, rng)
        population, scores = cache.score(
            np.vstack([population[kept], children])[: search.population]
        )
        if search.hybrid:
            best = scores.argmax()
            population[best], scores[best] = strategies.climb(
                population[best], scores[best], coding, cache, search.population, rng
            )
        history.append(float(scores.max()))
    ranked = population[np.argsort(-scores, kind="stable")]
    return Evolution(np.array([coding.decode(c) for c in ranked]), tuple(history), len(cache))


def _stale(history: list[float], search: Search) -> bool:
    return search.patience is not None and history.count(history[-1]) > search.patience


def _survivors(population: Floats, scores: Floats, radius: float, search: Search) -> Ints:
    """The individuals that stay unchanged: the best distinct ones, and the immune memory."""
    distinct = np.array(list({c.tobytes(): place for place, c in enumerate(population)}.values()))
    elite: Ints = distinct[np.argsort(-scores[distinct], kind="stable")[: search.elite]]
    if not search.immune:
        return elite
    memory = strategies.memory_cells(population, scores, radius)
    return np.concatenate([elite, np.setdiff1d(memory, elite)])[: search.population - 1]


def _chances(population: Floats, scores: Floats, radius: float, search: Search) -> Floats:
    chances = SELECTIONS[search.selection](scores)
    if search.niching:
        chances = strategies.shared(chances, population, radius)
    if search.immune:
        chances = strategies.suppressed(chances, population, radius)
    result: Floats = chances / chances.sum()
    return result


def _breed(
    population: Floats,
    scores: Floats,
    chances: Floats,
    coding: Coding,
    search: Search,
    rng: Generator,
) -> Floats:
    """Breed enough children to fill a population. Each pair of parents has two."""
    pairs = (search.population + 1) // 2
    parents = rng.choice(len(population), size=(2, pairs), p=chances)
    children = population[parents]
    share = adaptive_share(scores[parents], scores) if search.adaptive else np.ones((2, pairs))
    if not search.single_parent:
        # The fitter parent has the smaller factor, and it sets the rate for the pair.
        crossed = rng.random(pairs) < search.crossover_rate * share.min(axis=0)
        exchanged = CROSSOVERS[search.crossover](pairs, coding.genes, rng) & crossed[:, None]
        children = np.where(exchanged, children[::-1], children)
    children = children.reshape(-1, coding.genes)
    rate = 1 / coding.genes if search.mutation_rate is None else search.mutation_rate
    hits = rng.random(children.shape) < rate * share.reshape(-1, 1)
    mutate = MUTATIONS["swap" if search.single_parent else search.mutation]
    return coding.repair(mutate(children, hits, coding, rng), rng)
