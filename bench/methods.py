"""BP, RBF and PNN against their definitions, on the drift data, and BP against scikit-learn."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from bench.figures import figure
from bench.oracles import brute_force_selection, gradient_error, parzen_posteriors
from bench.subsets import drift_batches, joined, subset
from enose_export.quantiser import quantise
from enose_export.table import write_table
from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.dataset import Dataset
from enose_trainer.evaluation import evaluate
from enose_trainer.models import BPClassifier, PNNClassifier
from enose_trainer.models.gaussians import Gaussians, responses
from enose_trainer.models.least_squares import forward_selection
from enose_trainer.models.losses import LOSSES
from enose_trainer.models.perceptron import Perceptron, Unit
from enose_trainer.nose.model import Nose
from enose_trainer.recipe import Projection, Recipe
from enose_trainer.training import fit

PNN_BYTES = 20_000
SEEDS = 3
PROJECTIONS: tuple[Projection, ...] = ("lda", "whiten", "none")
SMOOTH: tuple[Unit, ...] = ("tanh", "logistic", "relu", "linear")


def main() -> None:
    definitions()
    drift = joined(drift_batches())
    # The split is at random, so the choices made within the training rows should be too.
    training, test = _split(subset(drift, (replace(s, group=None) for s in drift.samples)))
    against_scikit_learn(random_rows(training, test), training, test)


def definitions() -> None:
    rng = np.random.default_rng(0)
    classes = np.arange(60) % 3
    x, targets = rng.normal(size=(60, 4)) + np.eye(4)[classes], np.eye(3)[classes]

    errors = []
    for activation, output in product(SMOOTH, LOSSES):
        bp = Perceptron((4, 5, 4, 3), activation, output, decay=0.1)
        errors.append(gradient_error(partial(bp.gradient, x=x, targets=targets), bp.start(rng)))
    for widths, output in product((1, 4), LOSSES):
        rbf = Gaussians(4, 3, rng.uniform(0.1, 0.3, (5, widths)), True, output, decay=0.1)
        start = rbf.join(x[:5], rng.normal(size=(5, 3)), np.zeros(3))
        errors.append(gradient_error(partial(rbf.gradient, x=x, targets=targets), start))
    figure("BP and RBF gradients against finite differences", max(errors), "{:.0e}", at_most=1e-6)

    queries, priors = rng.normal(size=(200, 4)), [0.5, 0.3, 0.2]
    pnn = PNNClassifier(patterns="all", spread=0.6, priors=priors).fit(x, classes)
    gaps = np.abs(pnn.predict_proba(queries) - parzen_posteriors(x, classes, queries, 0.6, priors))
    figure("PNN posteriors against a direct Parzen sum", gaps.max(), "{:.0e}", at_most=1e-9)

    units = responses(x, x, np.full((60, 1), 0.3))
    same = np.equal(
        forward_selection(units, targets, 20), brute_force_selection(units, targets, 20)
    )
    figure("OLS centres that brute-force selection picks too, in order", same.mean(), at_least=1)


def random_rows(training: Dataset, test: Dataset) -> Nose:
    """Score each kind's best recipe on `test`, and return the PNN."""
    for models, target in ((("bp", "bp-relu", "bp-deep"), 0.993), (("rbf", "rbf-full"), 0.99)):
        recipe = _best(training, [Recipe(*pair) for pair in product(models, PROJECTIONS)])
        figure(_name(recipe), _accuracy(fit(training, recipe), test), "{:.2%}", at_least=target)

    recipe = _best(training, [Recipe("pnn", p, max_bytes=PNN_BYTES) for p in PROJECTIONS])
    nose = fit(training, recipe)
    model = quantise(nose)
    readings, classes = _arrays(nose, test)
    accuracy = float(np.mean(model.predict(readings) == classes))
    figure(f"{_name(recipe)}, in fixed point", accuracy, "{:.2%}", at_least=0.98)
    figure("the bytes of its model.bin", len(write_table(model)), "{:,}", at_most=PNN_BYTES)
    return nose


def against_scikit_learn(nose: Nose, training: Dataset, test: Dataset) -> None:
    """On one thread and the features of `nose`; each figure is a mean over `SEEDS` fits."""
    frontend = nose.frontend
    learned, held_out = (
        (frontend.features(frontend.levels(readings)), classes)
        for readings, classes in (_arrays(nose, training), _arrays(nose, test))
    )

    def measure(make: Callable[..., Any]) -> tuple[float, float]:
        started = time.process_time()
        with threadpool_limits(1):
            models = [make(random_state=seed).fit(*learned) for seed in range(SEEDS)]
        seconds = (time.process_time() - started) / SEEDS
        return float(np.mean([model.score(*held_out) for model in models])), seconds

    mlp_accuracy, mlp_seconds = measure(MLPClassifier)
    figure("scikit-learn's MLP (100 ReLU units), on the same split", mlp_accuracy, "{:.2%}")
    figure("its CPU seconds to fit", mlp_seconds, "{:.2f}")
    accuracy, seconds = measure(partial(BPClassifier, hidden=100, activation="relu"))
    figure("BP with the same units", accuracy, "{:.2%}", at_least=mlp_accuracy)
    figure("its CPU seconds to fit", seconds, "{:.2f}", at_most=mlp_seconds)
    accuracy, seconds = measure(BPClassifier)
    figure("BP with its default 32 tanh units", accuracy, "{:.2%}")
    figure("its CPU seconds to fit", seconds, "{:.2f}")


def _best(training: Dataset, recipes: list[Recipe]) -> Recipe:
    """The recipe that scores best on a part of the training rows."""
    inner, validation = _split(training)
    return max(recipes, key=lambda recipe: _accuracy(fit(inner, recipe), validation))


def _split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    most, rest = train_test_split(dataset.samples, test_size=0.3, random_state=0)
    return subset(dataset, most), subset(dataset, rest)


def _accuracy(nose: Nose, dataset: Dataset) -> float:
    return evaluate(nose, dataset).accuracy or 0


def _arrays(nose: Nose, dataset: Dataset) -> tuple[Floats, Ints]:
    readings = np.stack([sample.readings for sample in dataset.samples])
    return readings, np.array([nose.labels.index(str(s.label)) for s in dataset.samples])


def _name(recipe: Recipe) -> str:
    return f"drift, random 30%: {recipe.model}, projection {recipe.projection}"


if __name__ == "__main__":
    main()
