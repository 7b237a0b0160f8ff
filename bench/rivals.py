"""Three models of scikit-learn with their default settings, on the features and folds of enose."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.svm import SVC, SVR

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.threads import one_thread
from enose_trainer.features.table import FeatureTable
from enose_trainer.training.trials import Pairs

CLASSIFIERS: tuple[Callable[[int], Any], ...] = (
    lambda seed: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    lambda seed: SVC(),
    lambda seed: RandomForestClassifier(random_state=seed, n_jobs=-1),
)
REGRESSORS: tuple[Callable[[int], Any], ...] = (
    lambda seed: RidgeCV(np.logspace(-3, 3, 13)),
    lambda seed: SVR(),
    lambda seed: RandomForestRegressor(random_state=seed, n_jobs=-1),
)
CLASSIFIER_NAMES = "shrinkage LDA, SVM, forest"
REGRESSOR_NAMES = "ridge, SVM, forest"


@one_thread()
def rival_labels(table: FeatureTable, pairs: Pairs, seed: int = 0) -> Ints:
    """The class [classifiers, windows] that each tested window gets. Other windows get -1."""
    found = np.full((len(CLASSIFIERS), len(table.rows)), -1)
    for train, test in pairs:
        features = table.scaled_frontend(train).features(table.levels)
        for classes, make in zip(found, CLASSIFIERS, strict=True):
            model = make(seed).fit(features[train], table.classes[train])
            classes[test] = model.predict(features[test])
    return found


def rival_accuracies(table: FeatureTable, pairs: Pairs, seed: int = 0) -> Floats:
    """The accuracy of each classifier. The windows of one verdict vote on it."""
    first, accuracies = table.cuts.first, []
    for classes in rival_labels(table, pairs, seed):
        votes = np.add.reduceat(np.eye(len(table.labels))[classes], first)
        accuracies.append(np.mean(votes.argmax(axis=1) == table.classes[first]))
    return np.array(accuracies)


@one_thread()
def rival_r2(table: FeatureTable, pairs: Pairs, seed: int = 0) -> Floats:
    """The R² [amounts, regressors] of the tested windows. Labels are not used."""
    assert table.amount_values is not None
    scores = np.zeros((table.amount_values.shape[1], len(REGRESSORS)))
    for row, amounts in zip(scores, table.amount_values.T, strict=True):
        estimates = np.full((len(REGRESSORS), len(amounts)), np.nan)
        for train, test in pairs:
            known = train[~np.isnan(amounts[train])]
            features = table.scaled_frontend(train).features(table.levels)
            mean, spread = amounts[known].mean(), amounts[known].std()
            for own, make in zip(estimates, REGRESSORS, strict=True):
                model = make(seed).fit(features[known], (amounts[known] - mean) / spread)
                own[test] = model.predict(features[test]) * spread + mean
        scored = ~np.isnan(amounts + estimates[0])
        row[:] = [r2_score(amounts[scored], own[scored]) for own in estimates]
    return scores
