"""How well a set of sensors rejects odours that the nose was not trained on.

Leaving out a label is too kind to a small set, because the search chose its sensors to separate
that very label. So each set is also tested on made-up odours; see `measure_made_up`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from enose_trainer.features.table import FeatureTable
from enose_trainer.fitting.method import thin
from enose_trainer.screening.request import pose_problem
from enose_trainer.training.results import UnknownTest
from enose_trainer.training.splits import FOLDS, Split
from enose_trainer.training.unknown_test import measure_made_up, measure_unknowns

ROWS_PER_LABEL = 100
FEWEST_ROWS = 400


class UnknownScores:
    """The unknown test of any set of sensors, measured quickly on the rows of `split`.

    Attributes:
        everything: The names of all candidate sensors.
        left_out: Gives `measure_unknowns` for a set of sensors.
        made_up: Gives the share of made-up odours that a set of sensors rejects.
    """

    def __init__(self, table: FeatureTable, split: Split, seed: int) -> None:
        self.everything, problem = pose_problem(table)
        self.left_out = cache(self._left_out)
        self.made_up = cache(self._made_up)
        self._table, self._seed = table, seed
        self._split = _smaller(table, split, seed)
        kinds = problem.kinds(self._split.rows)
        self._kind = dict(zip(self.everything, kinds.tolist(), strict=True))

    def losses(self, sensors: tuple[str, ...]) -> Iterator[float]:
        """How much less `sensors` reject than all sensors do, by each measure, quickest first."""
        yield self.made_up(self.everything) - self.made_up(sensors)
        own, full = self.left_out(sensors), self.left_out(self.everything)
        if own and full:
            yield full.rejected - own.rejected

    def _narrowed(self, sensors: tuple[str, ...]) -> FeatureTable:
        channels = self._table.frontend.channels
        gas = [c for c in channels if c.role == "sensor" and c.sensor in sensors]
        return self._table.narrow(gas, realign=False)

    def _left_out(self, sensors: tuple[str, ...]) -> UnknownTest | None:
        if len(set(self._split.fold)) < 2:
            return None
        test = measure_unknowns(self._narrowed(sensors), self._split, self._seed)
        return test and replace(test, made_up=self.made_up(sensors))

    def _made_up(self, sensors: tuple[str, ...]) -> float:
        """Sensors of one kind take the same sample, because no real odour makes them disagree."""
        table = self._narrowed(sensors)
        kinds = [self._kind[channel.sensor] for channel in table.frontend.channels]
        return measure_made_up(table, self._split, self._seed, kinds)


def _smaller(table: FeatureTable, split: Split, seed: int) -> Split:
    """`split` with fewer rows, so that a measure is quick. Many folds are joined into `FOLDS`."""
    most = max(FEWEST_ROWS, ROWS_PER_LABEL * len(table.labels))
    split = split.only(split.rows[thin(table.classes[split.rows], most, seed)])
    numbers, place = np.unique(split.fold, return_inverse=True)
    return replace(split, fold=place * min(FOLDS, len(numbers)) // len(numbers))
