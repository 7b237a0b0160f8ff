"""Controls: how well the label or amount follows from inputs that hold no odour."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeClassifierCV, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.features.table import FeatureTable
from enose_trainer.stats.near_copies import Runs
from enose_trainer.stats.order import DAY_S, means_by, progress_within
from enose_trainer.training.hidden_sniffs import HiddenSniffs
from enose_trainer.training.results import Controls
from enose_trainer.training.splits import Split

# A control raises an alarm when it gets this share of the way from chance to a perfect score, and
# is this many standard errors above chance. A nearly perfect one raises it however small the set.
ALARM_GAIN = 0.25
ALARM_ERRORS = 3.0
CERTAIN_GAIN = 0.9
# Even in sound rounds such as A B A B A B, the place in the day names the first and the last label.
ALARM_GAIN_IN_TURNS = 0.5
TREES = 40
NEIGHBOURS = 3

Attempt: TypeAlias = tuple[Any, Floats]
"""A scikit-learn model, and the inputs [rows, columns] from which it tries to predict."""


def run_controls(
    table: FeatureTable,
    split: Split,
    runs: Runs,
    hidden: HiddenSniffs | None,
    *,
    in_order: bool,
    in_turns: bool,
) -> Controls:
    """Try to predict the label, or without classes each amount, from inputs that hold no odour.

    Args:
        table: The windows.
        split: The model's own split, with one window for each verdict.
        runs: The order and the runs of all the windows.
        hidden: The clean air of `split.rows`, if they are clips that look like sniffs.
        in_order: Whether `runs.order` can be tested. Dates are tested even if it cannot.
        in_turns: Whether the labels were interleaved.
    """
    rows, classes = split.rows, bool(table.labels)
    amounts = np.zeros((len(rows), 0)) if table.amount_values is None else table.amount_values[rows]
    targets = table.classes[rows, None].astype(float) if classes else amounts
    attempts: dict[str, list[Attempt]] = {}
    if table.frontend.relative.any():
        attempts["clean_air"] = _any_model(
            table.levels[rows, 0][:, table.frontend.relative], classes
        )
    elif hidden:
        attempts["clean_air"] = _any_model(hidden.clean_air, classes)
    if environment := [c for c in table.dataset.channels if c.role == "environment"]:
        levels = table.with_channels(environment, gaps=True).levels
        attempts["environment"] = _any_model(levels[rows, 0], classes)
    if models := list(_order_models(runs, rows, in_order, classes)):
        attempts["order"] = models

    test = _Test(Split(np.arange(len(rows)), split.fold, split.unit, split.forward))
    scores = {name: test.best(tried, targets, classes) for name, tried in attempts.items()}
    tested = np.concatenate([part for _, part in split.pairs])
    chance = float(np.bincount(table.classes[tested]).max() / len(tested)) if classes else 0.0
    count = len(set(runs.recording[tested]))
    limits = dict.fromkeys(scores, _alarm_score(chance, count))
    if in_turns and classes:
        turns = len(set(runs.run[tested]))
        limits["order"] = _alarm_score(chance, turns, ALARM_GAIN_IN_TURNS)
    alarms = [name for name, value in scores.items() if value > limits[name]]
    if classes and "order" in attempts and amounts.size:
        within = _within_classes(amounts, table.classes[rows])
        models = list(_order_models(runs, rows, in_order, classes=False))
        scores["order_of_amounts"] = test.best(models, within, classes=False)
        if scores["order_of_amounts"] > _alarm_score(0.0, count):
            alarms.append("order_of_amounts")
    return Controls(
        scores.get("clean_air"),
        scores.get("environment"),
        chance,
        tuple(alarms),
        scores.get("order"),
        scores.get("order_of_amounts"),
    )


def _alarm_score(chance: float, count: int, gain: float = ALARM_GAIN) -> float:
    """The score above which a control on `count` recordings raises an alarm."""
    variance = chance * (1 - chance) if chance else 0.25
    luck = ALARM_ERRORS * float(np.sqrt(variance / count))
    return chance + min(max(gain * (1 - chance), luck), CERTAIN_GAIN * (1 - chance))


def _any_model(inputs: Floats, classes: bool) -> list[Attempt]:
    """A linear model and a forest, because a control should find a leak of any form."""
    linear = RidgeClassifierCV() if classes else RidgeCV()
    forest = (ExtraTreesClassifier if classes else ExtraTreesRegressor)(TREES, random_state=0)
    filled = SimpleImputer(add_indicator=True, keep_empty_features=True)
    return [(make_pipeline(filled, StandardScaler(), model), inputs) for model in (linear, forest)]


def _order_models(runs: Runs, rows: Ints, in_order: bool, classes: bool) -> Iterator[Attempt]:
    """Models that predict from when a sample was recorded.

    The first asks the samples that were recorded just before and after. The others use the place
    within the group, the file or the day. They are smooth, as drift is, so they find blocks but
    do not object to many rounds in a fixed order.
    """
    order, places = runs.order, []
    if in_order:
        parts = (order.timeline, runs.group, runs.file)
        places = [progress_within(order, np.column_stack([order.timeline, p])) for p in parts]
    if order.clock_s is not None and np.ptp(order.clock_s) > DAY_S:
        places.append(order.clock_s % DAY_S / DAY_S)
    time = order.time if in_order and not order.timeline.any() else order.clock_s
    if time is not None:
        nearest = KNeighborsClassifier if classes else KNeighborsRegressor
        yield nearest(NEIGHBOURS), time[rows, None]
    for place in {place.tobytes(): place for place in places}.values():
        curve = make_pipeline(PolynomialFeatures(2), LinearRegression())
        yield GaussianNB(var_smoothing=0.01) if classes else curve, place[rows, None]


def _within_classes(amounts: Floats, classes: Ints) -> Floats:
    """Each amount in standard deviations from the mean of its class. NaN stays NaN."""
    known = ~np.isnan(amounts)
    share = np.maximum(means_by(classes, known * 1.0), 1e-12)
    centred = amounts - (means_by(classes, np.nan_to_num(amounts)) / share)[classes]
    spread = np.sqrt(means_by(classes, np.nan_to_num(centred**2)) / share)[classes]
    is_steady = spread <= 1e-9 * np.abs(np.nan_to_num(amounts))
    result: Floats = centred / np.where(is_steady, np.nan, spread)
    return result


@dataclass(frozen=True)
class _Test:
    """Scores models on the held-out rows of one split."""

    split: Split

    def best(self, attempts: list[Attempt], targets: Floats, classes: bool) -> float:
        """The highest accuracy or R² of any attempt on any column of `targets`."""
        return max(
            self._score(*tried, target, classes) for tried in attempts for target in targets.T
        )

    def _score(self, model: Any, inputs: Floats, target: Floats, classes: bool) -> float:
        guesses = np.full_like(target, np.nan)
        for rows, test in self.split.pairs:
            train = rows[~np.isnan(target[rows])]
            if len(train) < NEIGHBOURS or not np.ptp(target[train]) or _is_constant(inputs[train]):
                guesses[test] = _usual(target[train], classes)
            else:
                guesses[test] = model.fit(inputs[train], target[train]).predict(inputs[test])
        scored = ~np.isnan(guesses - target)
        guesses, target = guesses[scored], target[scored]
        if classes:
            return float(np.mean(guesses == target))
        if not len(target) or not np.ptp(target):
            return 0.0
        return float(1 - np.mean((guesses - target) ** 2) / target.var())


def _is_constant(inputs: Floats) -> bool:
    return bool((inputs == inputs[0]).all())


def _usual(target: Floats, classes: bool) -> float:
    if not len(target):
        return np.nan
    return float(np.bincount(target.astype(int)).argmax() if classes else target.mean())
