"""The settings of a genetic search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from enose_trainer.common.settings import Count, Share, check_own_settings, check_settings
from enose_trainer.errors import EnoseError


@dataclass(frozen=True)
class Search:
    """Which operators and strategies a search combines, and when it stops.

    Attributes:
        population: The number of individuals in a generation.
        generations: The search stops after this many generations.
        selection: How parents are chosen.
        crossover: How two parents exchange genes.
        mutation: How a child's genes change at random.
        crossover_rate: The chance that a pair of parents exchanges genes.
        mutation_rate: The chance that a gene mutates. None means one gene in each chromosome.
        adaptive: Lower both rates for fit individuals, as in Srinivas and Patnaik (1994).
        elite: This many of the best individuals pass to the next generation unchanged.
        hybrid: Improve the best individual by a local search.
        niching: Similar individuals share their chance of being a parent.
        immune: Suppress crowded individuals, and keep a memory of good ones that differ.
        single_parent: Use only swaps within one parent, which keep the number of set bits.
        budget: The search stops after scoring this many distinct chromosomes.
        patience: The search stops after this many generations without an improvement.
        workers: The number of processes that score chromosomes. It never changes the result.

    >>> Search(selection="roulette", niching=True).population
    40
    """

    population: Annotated[int, Field(ge=2, le=10_000)] = 40
    generations: Count = 100
    selection: Literal["roulette", "rank", "tournament"] = "rank"
    crossover: Literal["single_point", "uniform"] = "uniform"
    mutation: Literal["point", "inversion", "swap"] = "point"
    crossover_rate: Share = 0.8
    mutation_rate: Share | None = None
    adaptive: bool = False
    elite: Count = 1
    hybrid: bool = False
    niching: bool = False
    immune: bool = False
    single_parent: bool = False
    budget: Count | None = None
    patience: Count | None = None
    workers: Annotated[int, Field(ge=1, le=256)] = 1

    def __post_init__(self) -> None:
        check_own_settings(self, "the search")
        if self.elite >= self.population:
            raise EnoseError(
                f"elite={self.elite} leaves no room for children in population={self.population}"
            )

    def changed(self, settings: Mapping[str, Any]) -> "Search":
        """A copy with `settings` applied."""
        check_settings(settings, Search, "the search")
        return replace(self, **settings)


SIMPLE = Search(
    population=80,
    generations=200,
    selection="roulette",
    crossover="single_point",
    crossover_rate=0.6,
)
"""The textbook's simple genetic algorithm."""
