"""The genetic algorithm. Sensor screening and the genetic networks both use it."""

from enose_trainer.genetic.codings import Binary, Coding, Real, Subset, number_coding
from enose_trainer.genetic.engine import Evolution, evolve
from enose_trainer.genetic.search import SIMPLE, Search

__all__ = [
    "SIMPLE",
    "Binary",
    "Coding",
    "Evolution",
    "Real",
    "Search",
    "Subset",
    "evolve",
    "number_coding",
]
