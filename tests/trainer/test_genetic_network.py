import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import check_estimator

from enose_trainer.errors import EnoseError
from enose_trainer.models import genetic_network_genomes as genomes
from enose_trainer.models.descent import Descent
from enose_trainer.models.genetic_network import (
    GeneticClassifier,
    GeneticRegressor,
    _train_in_full,
    _without_idle_units,
)
from enose_trainer.models.perceptron import Perceptron
from enose_trainer.nose.layers import Dense, run_layers
from enose_trainer.nose.size import table_bytes

X, Y = make_moons(300, noise=0.1, random_state=0)
SMALL = {"population": 6, "generations": 3}
PLAN = genomes.Plan(Perceptron((3, 4, 2)), Descent())


@pytest.mark.parametrize(
    ("estimator", "evolve"), [(GeneticClassifier, "weights"), (GeneticRegressor, "parametric")]
)
def test_scikit_learn_accepts_the_estimator(estimator, evolve):
    check_estimator(estimator(evolve=evolve, population=2, generations=1), on_skip=None)


@pytest.mark.parametrize("evolve", genomes.GENOMES)
def test_each_genome_learns_a_curved_boundary_and_lowers(evolve):
    model = GeneticClassifier(evolve=evolve, **SMALL).fit(50 * X[:200] + 7, Y[:200])
    assert model.score(50 * X[200:] + 7, Y[200:]) >= 0.95
    layers = [Dense(0, 50 * np.eye(2), np.full(2, 7.0))]
    scores = model.lower(layers, 1)
    assert (run_layers(layers, X)[scores].argmax(axis=1) == model.predict(50 * X + 7)).all()
    assert evolve in model.describe()


@pytest.mark.parametrize("coding", ["real", "binary", "gray"])
def test_evolution_alone_learns_exclusive_or(coding):
    x, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [0, 1, 1, 0]
    model = GeneticClassifier(hidden=4, epochs=0, decay=0.0, coding=coding).fit(x, y)
    assert model.predict(x).tolist() == y
    assert model.history_[-1] > model.history_[0]


def test_polishing_goes_on_from_the_evolved_weights():
    raw, touched, polished = (GeneticClassifier(epochs=n).fit(X, Y) for n in (0, 1, "auto"))
    assert touched.layers_[-1].weights == pytest.approx(raw.layers_[-1].weights, abs=0.05)
    assert polished.score(X, Y) > raw.score(X, Y)


def test_the_evolved_rule_is_the_one_that_trains():
    model = GeneticRegressor(evolve="rule", rule="momentum", **SMALL).fit(X, X[:, 0] * X[:, 1])
    assert model.descent_.rule == "momentum"
    assert 0.001 <= model.descent_.rate <= 0.32
    assert model.descent_.momentum != Descent().momentum


def test_an_evolved_rate_that_diverges_on_all_the_rows_is_lowered():
    reckless = genomes.Plan(Perceptron((2, 1), output="linear"), Descent("momentum", rate=64.0))
    plan, weights = _train_in_full(reckless, X, X[:, :1], seed=0)
    assert plan.descent.rate < 4
    assert weights == pytest.approx([1, 0, 0], abs=0.01)


@pytest.mark.parametrize("evolve", ["connections", "neurons", "growth"])
def test_pruned_connections_stay_absent(evolve):
    model = GeneticClassifier(evolve=evolve, **SMALL).fit(np.c_[X, X[::-1]], Y)
    present = sum(np.count_nonzero(layer.weights) for layer in model.layers_[::2])
    assert present <= model.connections_ < (4 + 2) * 24


def test_a_neuron_bit_switches_all_of_its_connections():
    plan = genomes.neurons(PLAN, "real").express(np.array([1, 0, 1, 1, 1, 0, 0.0]))
    (first, _), (second, _) = plan.network.split(plan.mask)
    assert first.tolist() == [[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 0, 0]]
    assert second.tolist() == [[1, 1], [1, 1], [0, 0], [0, 0]]
    weights = plan.mask * np.random.default_rng(0).normal(size=plan.network.size)
    smaller, kept = _without_idle_units(plan.network, weights)
    assert smaller.widths == (3, 2, 2)
    assert smaller.forward(kept, np.eye(3)) == pytest.approx(
        plan.network.forward(weights, np.eye(3))
    )


def test_parametric_genes_give_depth_activation_and_widths():
    express = genomes.parametric(PLAN, "real").express
    assert express(np.zeros(5)).network.widths == (3, 2)
    assert express(np.array([0.6, 1, 1, 0.3, 0])).network == Perceptron((3, 4, 2, 2), "relu")


def test_two_rewriting_rules_grow_a_sierpinski_triangle():
    rules = np.array([[[1, 2], [1, 1]], [[1, 2], [1, 1]], [[2, 2], [2, 2]]])
    block = np.array([[1, 0], [1, 1]])
    assert (genomes.grow(rules, 7) == np.kron(block, np.kron(block, block))).all()


@pytest.mark.parametrize("evolve", ["weights", "parametric"])
def test_max_bytes_holds(evolve):
    model = GeneticClassifier(evolve=evolve, max_bytes=800, **SMALL).fit(X, Y)
    assert table_bytes(model.layers_) <= 800


def test_workers_do_not_change_the_network():
    one, two = (GeneticClassifier(evolve="growth", workers=n, **SMALL).fit(X, Y) for n in (1, 2))
    assert one.decision_function(X).tolist() == two.decision_function(X).tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evolve": "wings"}, "'wings'"),
        ({"selection": "lottery"}, "'lottery'"),
        ({"evolve": "growth", "epochs": 0}, "epochs above 0"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(EnoseError, match=message):
        GeneticClassifier(**settings).fit(X, Y)
