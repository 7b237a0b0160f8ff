"""Trying methods on held-out folds, and choosing among them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import Study
from enose_trainer.fitting.confidence import fit_sharpness
from enose_trainer.fitting.method import Method, fit_nose, thin
from enose_trainer.fitting.unknowns import unknown_threshold
from enose_trainer.nose.model import Nose, Verdicts
from enose_trainer.nose.size import nose_bytes
from enose_trainer.training.results import Candidate
from enose_trainer.training.splits import Split

MOST_TRIAL_ROWS = 3000
GROUPED_TIE = 0.005
UNGROUPED_TIE = 0.02  # Without groups, small differences say nothing about another day.


@dataclass
class Trials:
    """Fits methods on parts of a study, each part only once."""

    study: Study
    _fits: dict[tuple[Method, bytes], tuple[Nose, float]] = field(default_factory=dict)

    def best_nose(
        self, methods: Sequence[Method], split: Split
    ) -> tuple[Nose, tuple[Candidate, ...]]:
        """Choose a method, a sharpness and a threshold on `split`, then fit on all of its rows.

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
        best = max(candidates.values(), key=lambda candidate: candidate.score)
        tie = GROUPED_TIE if split.grouped else UNGROUPED_TIE
        chosen = next(
            method
            for method, other in candidates.items()
            if best.score - other.score <= tie + _error(np.subtract(best.folds, other.folds))
        )
        nose = fit_nose(self._view(chosen), split.rows, chosen, *self._tune(chosen, pairs))
        return nose, tuple(replace(c, chosen=m is chosen) for m, c in candidates.items())

    def candidate(self, method: Method, pairs: Sequence[tuple[Ints, Ints]]) -> Candidate:
        """The accuracy of `method`, or its R² without classes, over (train, test) `pairs`."""
        fits = [self._fit(method, train) for train, _ in pairs]
        marks = [self._marks(nose, test) for (nose, _), (_, test) in zip(fits, pairs, strict=True)]
        folds = np.array([mark.mean() for mark in marks])
        return Candidate(
            method=fits[0][0].method,
            score=float(np.concatenate(marks).mean()),
            error=_error(folds),
            table_bytes=max(nose_bytes(nose) for nose, _ in fits),
            seconds=float(np.mean([seconds for _, seconds in fits])),
            folds=tuple(folds.tolist()),
        )

    def judge(self, nose: Nose, rows: Ints) -> Verdicts:
        """Verdicts for `rows`, in terms of the study's labels even if the nose knows fewer."""
        verdicts = nose.judge_levels(self._levels(nose, rows))
        known = self._known(nose)
        probabilities = np.zeros((len(rows), max(1, len(self.study.labels))))
        probabilities[:, known] = verdicts.probabilities
        return replace(verdicts, best=known[verdicts.best], probabilities=probabilities)

    def _view(self, method: Method) -> Study:
        """The study with the channels that `method` reads."""
        channels = self.study.frontend.channels
        return self.study.narrow(tuple(c for c in channels if c.name not in method.unread))

    def _fit(self, method: Method, rows: Ints) -> tuple[Nose, float]:
        key = (method, rows.tobytes())
        if key not in self._fits:
            started = time.perf_counter()
            some = rows[thin(self.study.classes[rows], MOST_TRIAL_ROWS, method.seed)]
            nose = fit_nose(self._view(method), some, method)
            bare = replace(nose.examples, levels=nose.examples.levels[:0].copy())
            self._fits[key] = replace(nose, examples=bare), time.perf_counter() - started
        return self._fits[key]

    def _marks(self, nose: Nose, rows: Ints) -> Floats:
        """A mark for each row, whose mean is the accuracy or R²."""
        verdicts = self.judge(nose, rows)
        amounts = self.study.amounts
        if self.study.labels or amounts is None or verdicts.amount is None:
            return np.asarray(verdicts.best == self.study.classes[rows], dtype=float)
        marks: Floats = 1 - (verdicts.amount - amounts[rows]) ** 2 / amounts.var()
        return marks

    def _tune(self, method: Method, pairs: Sequence[tuple[Ints, Ints]]) -> tuple[float, float]:
        """The sharpness and threshold that suit held-out rows of the classes that were trained.

        A row that has drifted nearer to another class is better unknown, so it does not count
        towards the threshold.
        """
        folds, distances = [], [np.zeros(0)]
        for train, test in pairs:
            nose, _ = self._fit(method, train)
            known = self._known(nose)
            rows = test[np.isin(self.study.classes[test], known)]
            if len(rows):
                outputs = nose.network.run(nose.frontend.features(self._levels(nose, rows)))
                truth = known.searchsorted(self.study.classes[rows])
                nearest = outputs["distances"]
                distances.append(nearest.min(axis=1)[nearest.argmin(axis=1) == truth])
                if "scores" in outputs:
                    folds.append((outputs["scores"], truth))
        return fit_sharpness(folds), unknown_threshold(np.concatenate(distances))

    def _levels(self, nose: Nose, rows: Ints) -> Floats:
        columns = [self.study.frontend.channels.index(c) for c in nose.frontend.channels]
        return self.study.levels[rows][:, :, columns]

    def _known(self, nose: Nose) -> Ints:
        return np.array([self.study.labels.index(label) for label in nose.labels] or [0])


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
