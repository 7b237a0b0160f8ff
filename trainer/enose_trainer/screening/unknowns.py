"""How well a set of sensors rejects odours that the nose was not trained on.

Two sensors may separate three labels perfectly, and still give a strange odour the same response
as one of them. Leaving out a label cannot show this, because the search chose the sensors to
separate that very label. So each set also gets made-up odours. In a made-up odour every sensor
takes its response from a different sample: each response is familiar, but the pattern is new.
Sensors of one kind take theirs from the same sample, because no real odour makes them disagree.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from enose_trainer.features.table import FeatureTable
from enose_trainer.fitting.assembly import Assembly
from enose_trainer.fitting.method import thin
from enose_trainer.fitting.projection import class_statistics
from enose_trainer.fitting.tuning import HeldOutFold, tune
from enose_trainer.screening.request import pose_problem
from enose_trainer.screening.searches import usable_pairs
from enose_trainer.training.results import UnknownTest
from enose_trainer.training.splits import Split
from enose_trainer.training.unknown_test import measure_unknowns

MOST_FOLDS = 3
ROWS_PER_LABEL = 100
FEWEST_ROWS = 400
MADE_UP_ODOURS = 300  # In each fold.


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
        gas = (c for c in channels if c.role == "sensor" and c.sensor in sensors)
        return self._table.narrow(tuple(gas))

    def _left_out(self, sensors: tuple[str, ...]) -> UnknownTest | None:
        if len(set(self._split.fold)) < 2:
            return None
        return measure_unknowns(self._narrowed(sensors), self._split, self._seed)

    def _made_up(self, sensors: tuple[str, ...]) -> float:
        table, rng = self._narrowed(sensors), np.random.default_rng(self._seed)
        folds, nearest = [], []
        for train, test in usable_pairs(self._split):
            frontend = table.scaled_frontend(train)
            trained, classes = np.unique(table.classes[train], return_inverse=True)
            features, assembly = frontend.features(table.levels[train]), Assembly()
            statistics = class_statistics(features, classes)
            assembly.add_unknown_test(statistics, features, classes, self._seed)
            network, real = assembly.network(), frontend.features(table.levels[test])
            known = np.isin(table.classes[test], trained)
            truth = trained.searchsorted(table.classes[test][known])
            folds.append(HeldOutFold(truth, network.run(real)["distances"][known], None))
            # Every set draws the same samples, so the sets are compared on the same odours.
            donors = rng.integers(len(test), size=(MADE_UP_ODOURS, len(self.everything)))
            kinds = np.array([self._kind[c.sensor] for c in frontend.channels])
            mixed = np.take_along_axis(real, donors[:, kinds[frontend.feature_channels]], axis=0)
            nearest.append(network.run(mixed)["distances"].min(axis=1))
        return float(np.mean(np.concatenate(nearest) > tune(folds).threshold))


def _smaller(table: FeatureTable, split: Split, seed: int) -> Split:
    """`split` with fewer rows, and with neighbouring folds joined, so that a measure is quick."""
    most = max(FEWEST_ROWS, ROWS_PER_LABEL * len(table.labels))
    split = split.only(split.rows[thin(table.classes[split.rows], most, seed)])
    numbers, place = np.unique(split.fold, return_inverse=True)
    return replace(split, fold=place * min(MOST_FOLDS, len(numbers)) // len(numbers))
