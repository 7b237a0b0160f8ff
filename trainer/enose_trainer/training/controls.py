"""Controls: how well the label follows from inputs that hold no odour."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from enose_trainer.common.arrays import Floats
from enose_trainer.features.table import FeatureTable, measure_features
from enose_trainer.training.results import Controls
from enose_trainer.training.splits import Split

ALARM_GAIN = 0.25  # The share of the way from chance to perfect at which a control is "far above".
ALARM_ERRORS = 3.0  # And the standard errors, so that a small set does not raise it by luck.
TREES = 40


def run_controls(table: FeatureTable, split: Split) -> Controls:
    """Predict the label, or the amount without classes, under the model's own `split`."""
    inputs: dict[str, Floats] = {}
    if table.frontend.timing.baseline_readings:
        inputs["clean_air"] = table.levels[:, 0, table.frontend.relative]
    environment = tuple(c for c in table.dataset.channels if c.role == "environment")
    if environment:
        inputs["environment"] = measure_features(table.dataset, environment, gaps=True).levels[:, 0]
    scores = {name: _best_score(table, split, values) for name, values in inputs.items()}
    chance = float(np.bincount(table.classes).max() / len(table.classes)) if table.labels else 0.0
    variance = chance * (1 - chance) if table.labels else 0.25
    luck = ALARM_ERRORS * np.sqrt(variance / len(set(table.dataset.recordings[table.sample])))
    bar = chance + min(max(ALARM_GAIN * (1 - chance), luck), 0.9 * (1 - chance))
    alarms = tuple(name for name, value in scores.items() if value > bar)
    return Controls(scores.get("clean_air"), scores.get("environment"), chance, alarms)


def _best_score(table: FeatureTable, split: Split, inputs: Floats) -> float:
    """The better of a linear model and a forest: a control should find a leak if it can."""
    if table.labels or table.amounts is None:
        targets = table.classes.astype(float)
        models = RidgeClassifierCV(), ExtraTreesClassifier(TREES, random_state=0)
    else:
        targets = table.amounts
        models = RidgeCV(), ExtraTreesRegressor(TREES, random_state=0)
    scores = []
    for model in models:
        filled = SimpleImputer(add_indicator=True, keep_empty_features=True)
        pipeline = make_pipeline(filled, StandardScaler(), model)
        guesses = np.empty_like(targets)
        for train, test in split.pairs:
            if len(set(targets[train])) < 2:
                guesses[test] = targets[train[0]]
            else:
                guesses[test] = pipeline.fit(inputs[train], targets[train]).predict(inputs[test])
        if table.labels:
            scores.append(np.mean(guesses == targets))
        else:
            scores.append(1 - np.mean((guesses - targets) ** 2) / targets.var())
    return float(max(scores))
