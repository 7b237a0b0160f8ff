import numpy as np
import pytest

from enose_trainer.evaluation import evaluate, predict, score_amounts
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit, train
from tests.noses import table

EXPONENTS = {"a": [0.3, 0.6, 0.5], "b": [0.7, 0.2, 0.4]}


def power_law(labels, low=10, high=300, rows=60, seed=0):
    """A simulated table whose responses grow as a power of the amount."""
    rng = np.random.default_rng(seed)
    names = list(labels) * rows
    amounts = np.exp(rng.uniform(np.log(low), np.log(high), len(names)))
    values = amounts[:, None] ** [EXPONENTS[name] for name in names]
    values *= rng.lognormal(0, 0.01, values.shape)
    return table(values, names if len(labels) > 1 else None, amounts=amounts.tolist())


def test_each_class_has_its_own_estimator():
    found = evaluate(fit(power_law("ab"), Recipe("pnn", "lda")), power_law("ab", seed=1))
    assert found.accuracy == 1
    assert found.amount_scores.r2 > 0.99
    assert found.amount_scores.median_relative_error < 0.03


@pytest.mark.parametrize("model", ["auto", "bp", "rbf", "pnn"])
def test_amounts_alone(model):
    training = train(power_law("a"), Recipe(model, "none"))
    assert training.nose.labels == ()
    assert training.held_out.accuracy is None
    assert training.held_out.amount_scores.r2 > 0.95


def test_an_estimate_beyond_the_trained_amounts_is_marked():
    nose = fit(power_law("a"), Recipe("linear"))
    assert not predict(nose, power_law("a", 20, 200)).verdicts.outside_range.any()
    assert predict(nose, power_law("a", 500, 900)).verdicts.outside_range.all()
    assert predict(nose, power_law("a", 2, 5)).verdicts.outside_range.all()


@pytest.mark.parametrize(("lowest", "expected"), [(0, 0), (-10, -30)])
def test_an_estimate_is_negative_only_if_a_trained_amount_was(lowest, expected):
    amounts = np.linspace(lowest, 100, 30)
    nose = fit(table(np.exp(10 + amounts[:, None] / 100), amounts=amounts), Recipe("linear"))
    weak = predict(nose, table([[np.exp(10 - 0.3)]]))
    assert weak.verdicts.amount[0] == pytest.approx(expected, abs=3)


def test_amounts_that_cannot_be_estimated_get_a_warning():
    rng = np.random.default_rng(0)
    noise = table(rng.lognormal(size=(30, 3)), amounts=rng.uniform(size=30))
    assert any("the mean amount" in w for w in train(noise, Recipe("linear")).warnings)
    assert not any("the mean amount" in w for w in train(power_law("a"), Recipe("linear")).warnings)


def test_scores_against_a_worked_example():
    scores = score_amounts(np.array([0, 10, 20, np.nan]), np.array([1.0, 12, 18, 99]))
    assert scores.r2 == pytest.approx(1 - 9 / 200)
    assert scores.rmse == pytest.approx(np.sqrt(3))
    assert scores.median_relative_error == pytest.approx(0.15)
