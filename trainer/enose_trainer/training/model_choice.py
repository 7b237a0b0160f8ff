"""Trying methods on held-out folds, and choosing among them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable
from enose_trainer.fitting.method import Method, fit_nose, thin
from enose_trainer.fitting.tuning import HeldOutFold, Tuning, tune
from enose_trainer.nose.model import Nose, Verdicts
from enose_trainer.nose.size import nose_bytes
from enose_trainer.training.results import Candidate
from enose_trainer.training.splits import Split

MOST_TRIAL_ROWS = 3000
GROUPED_TIE = 0.005
UNGROUPED_TIE = 0.02  # Without groups, small differences say nothing about another day.


@dataclass
class Trials:
    """Fits methods on parts of a feature table, each part only once."""

    table: FeatureTable
    _fits: dict[tuple[Method, bytes], tuple[Nose, float]] = field(default_factory=dict)

    def best_nose(
        self, methods: Sequence[Method], split: Split
    ) -> tuple[Nose, tuple[Candidate, ...]]:
        """Choose and tune a method on `split`, then fit it on all rows of the split.

        `methods` go from most to least regularised. The first is chosen that trails the best by no
        more than a near-tie plus the standard error of their difference over the folds.
        """
        pairs = [(train, test) for train, test in split.pairs if len(train)]
        tried = pairs or [(split.rows, split.rows)]
        candidates: dict[Method, Candidate] = {}
        refusals = []
        for method in methods:
            try:
                candidates[method] = self.candidate(method, tried)
            except EnoseError as refusal:  # Such as a model that cannot be made to fit.
                refusals.append(refusal)
        if not candidates:
            raise refusals[0]
        tie = GROUPED_TIE if split.grouped else UNGROUPED_TIE
        chosen = list(candidates)[first_as_good(list(candidates.values()), tie)]
        nose = fit_nose(self._view(chosen), split.rows, chosen, self._tune(chosen, pairs))
        return nose, tuple(replace(c, chosen=m is chosen) for m, c in candidates.items())

    def candidate(self, method: Method, pairs: Sequence[tuple[Ints, Ints]]) -> Candidate:
        """The accuracy of `method`, or its R² without classes, over (train, test) `pairs`."""
        fits = [self._fit(method, train) for train, _ in pairs]
        scores = [
            self._row_scores(nose, test) for (nose, _), (_, test) in zip(fits, pairs, strict=True)
        ]
        folds = np.array([score.mean() for score in scores])
        return Candidate(
            method=fits[0][0].method,
            score=float(np.concatenate(scores).mean()),
            error=_error(folds),
            table_bytes=max(nose_bytes(nose) for nose, _ in fits),
            seconds=float(np.mean([seconds for _, seconds in fits])),
            folds=tuple(folds.tolist()),
        )

    def judge(self, nose: Nose, rows: Ints) -> Verdicts:
        """Verdicts for `rows`, with the label numbers of the table; the nose may know fewer."""
        verdicts = nose.judge_levels(self._levels(nose, rows))
        known = self._known(nose)
        probabilities = np.zeros((len(rows), max(1, len(self.table.labels))))
        probabilities[:, known] = verdicts.probabilities
        return replace(verdicts, best=known[verdicts.best], probabilities=probabilities)

    def _view(self, method: Method) -> FeatureTable:
        """The feature table with the channels that `method` reads."""
        channels = self.table.frontend.channels
        return self.table.narrow(tuple(c for c in channels if c.name not in method.unread))

    def _fit(self, method: Method, rows: Ints) -> tuple[Nose, float]:
        key = (method, rows.tobytes())
        if key not in self._fits:
            started = time.perf_counter()
            some = rows[thin(self.table.classes[rows], MOST_TRIAL_ROWS, method.seed)]
            nose = fit_nose(self._view(method), some, method)
            bare = replace(nose.examples, levels=nose.examples.levels[:0].copy())
            self._fits[key] = replace(nose, examples=bare), time.perf_counter() - started
        return self._fits[key]

    def _row_scores(self, nose: Nose, rows: Ints) -> Floats:
        """A score for each row, whose mean is the accuracy or R²."""
        verdicts = self.judge(nose, rows)
        amounts = self.table.amounts
        if self.table.labels or amounts is None or verdicts.amount is None:
            return np.asarray(verdicts.best == self.table.classes[rows], dtype=float)
        scores: Floats = 1 - (verdicts.amount - amounts[rows]) ** 2 / amounts.var()
        return scores

    def _tune(self, method: Method, pairs: Sequence[tuple[Ints, Ints]]) -> Tuning:
        """Tune on the held-out rows of those classes that each fold was trained on."""
        folds = []
        for train, test in pairs:
            nose, _ = self._fit(method, train)
            known = self._known(nose)
            rows = test[np.isin(self.table.classes[test], known)]
            if len(rows):
                outputs = nose.network.run(nose.frontend.features(self._levels(nose, rows)))
                truth = known.searchsorted(self.table.classes[rows])
                folds.append(HeldOutFold(truth, outputs["distances"], outputs.get("scores")))
        return tune(folds)

    def _levels(self, nose: Nose, rows: Ints) -> Floats:
        columns = [self.table.frontend.channels.index(c) for c in nose.frontend.channels]
        return self.table.levels[rows][:, :, columns]

    def _known(self, nose: Nose) -> Ints:
        return np.array([self.table.labels.index(label) for label in nose.labels] or [0])


def first_as_good(candidates: Sequence[Candidate], tie: float) -> int:
    """The index of the first candidate that is about as good as the best one.

    It may be worse by `tie`, plus the standard error of the difference over the folds. This is the
    one-standard-error rule (Breiman et al., 1984).
    """
    best = max(candidates, key=lambda candidate: candidate.score)
    return next(
        index
        for index, other in enumerate(candidates)
        if best.score - other.score <= tie + _error(np.subtract(best.folds, other.folds))
    )


def _error(folds: Floats) -> float:
    """The standard error of the mean of `folds`."""
    return float(folds.std() / np.sqrt(max(1, len(folds) - 1)))


def join_verdicts(parts: Sequence[tuple[Ints, Verdicts]]) -> Verdicts:
    """Put the verdicts for several sets of rows back in the order of the rows."""
    order = np.concatenate([rows for rows, _ in parts]).argsort()
    joined = {}
    for name in (column.name for column in fields(Verdicts)):
        values = [getattr(verdicts, name) for _, verdicts in parts]
        if values[0] is not None:
            joined[name] = np.concatenate(values)[order]
    return Verdicts(**joined)
