"""Noses built by hand from random weights, to reach every layer and any shape."""

from dataclasses import replace

import numpy as np

from enose_trainer.data.dataset import Channel
from enose_trainer.features.frontend import FrontEnd, Timing
from enose_trainer.nose import layers as real
from enose_trainer.nose.model import ClassStatistics, Examples, Nose

CLASSES = 3
ROW = Timing("table", None, (0, 1))
CLIP = Timing("clips", 2.0, (0, 1, 4))
SNIFF = Timing("sniffs", 10.0, (5, 8, 9, 16))


def dense(rng, source, inputs, outputs):
    weights = rng.normal(size=(outputs, inputs)) / np.sqrt(inputs)
    return real.Dense(source, weights, rng.normal(size=outputs) / 4)


def distance(rng, source, inputs, outputs, weighted=False):
    weights = rng.uniform(0.1, 3, (outputs, inputs)) if weighted else None
    gain = rng.uniform(0.5, 2, outputs) / inputs
    offset = rng.normal(size=outputs) / 4
    return real.Distance(source, rng.normal(size=(outputs, inputs)), gain, offset, weights)


def perceptron(function):
    return lambda rng, n, m: [
        dense(rng, 0, n, m),
        real.Activation(1, function),
        dense(rng, 2, m, 3),
    ]


def radial(weighted):
    return lambda rng, n, m: [
        distance(rng, 0, n, m, weighted),
        real.Activation(1, "gaussian"),
        real.Dense(2, rng.normal(size=(3, m)), np.zeros(3)),
    ]


CLASSIFIERS = {
    **{name: perceptron(name) for name in ("logistic", "tanh", "relu", "step")},
    "rbf": radial(weighted=False),
    "weighted": radial(weighted=True),
    "pnn": lambda rng, n, m: [distance(rng, 0, n, m + 3), real.ClassSum(1, (1, m, 2))],
    "unit": lambda rng, n, m: [real.UnitLength(0), dense(rng, 1, n, 3)],
    "narrowed": lambda rng, n, m: [distance(rng, 0, n, m), dense(rng, 1, m, 3)],
    "everything": lambda rng, n, m: [
        real.UnitLength(0),
        dense(rng, 1, n, m),
        real.Activation(2, "tanh"),
        distance(rng, 3, m, 5, weighted=True),
        real.ClassSum(4, (1, 2, 2)),
    ],
    "amounts only": lambda rng, n, m: [],
}


def windows(channels, timing, count, seed=0):
    """Simulated raw readings. Channel 1 takes both signs, and channel 2 is linear."""
    rng = np.random.default_rng(seed)
    steady = rng.normal(size=(count, len(timing.steps), channels))
    noisy = np.repeat(steady, [b - a for a, b in timing.steps], axis=1)
    noisy += 0.05 * rng.normal(size=noisy.shape)
    readings = np.exp(noisy / 2) * 10.0 ** (np.arange(channels) % 7 - 2)
    readings[..., 1:3] = 40 * noisy[..., 1:3]
    return readings


def random_nose(kind="tanh", channels=6, hidden=5, timing=ROW, seed=0):
    """A nose with a classifier of this `kind`, an unknown test and amounts."""
    rng = np.random.default_rng(seed)
    readings = windows(channels, timing, 200, seed)
    frontend, levels = _frontend(readings, timing)
    inputs = len(frontend.mean)

    layers = CLASSIFIERS[kind](rng, inputs, hidden)
    labels = ("gin", "白酒", 'say "<b>"') if layers else ()
    classes = max(len(labels), 1)
    outputs = {}
    if labels:
        outputs["scores"] = len(layers)
        outputs["probabilities"] = real.append(layers, real.Softmax(len(layers), 2.0))
    embedding = outputs["embedding"] = real.append(layers, dense(rng, 0, inputs, 5))
    centres = rng.normal(size=(2 * classes, 5))
    layers.append(real.Distance(embedding, centres, np.ones(len(centres)), np.zeros(len(centres))))
    outputs["distances"] = real.append(layers, real.ClassMin(len(layers), (2,) * classes))
    line = dense(rng, 0, inputs, classes)
    layers.append(real.Dense(0, line.weights, line.bias + 4))
    if labels:
        layers.append(real.Select(len(layers), outputs["scores"]))
    outputs["amount"] = real.append(layers, real.Activation(len(layers), "expm1", 0.5))
    return Nose(
        frontend=frontend,
        network=real.Network(tuple(layers), outputs),
        labels=labels,
        threshold=6.0,
        examples=Examples(levels, np.zeros(len(levels), dtype=np.int64)),
        statistics=ClassStatistics(np.ones(classes), np.zeros((classes, inputs)), np.eye(1)),
        method=kind,
        amount_range=np.tile([10.0, 60.0], (classes, 1)),
        amount_unit="ppm",
    )


def with_weights(nose, change):
    """`nose` with `change` applied to every matrix of weights or centres."""
    layers = []
    for layer in nose.network.layers:
        if isinstance(layer, real.Dense):
            layer = replace(layer, weights=change(layer.weights))
        elif isinstance(layer, real.Distance):
            layer = replace(layer, centres=change(layer.centres))
        layers.append(layer)
    return replace(nose, network=replace(nose.network, layers=tuple(layers)))


def _frontend(readings, timing):
    channels = tuple(
        Channel(
            f"c{i}", f"s{i}", "environment" if i == 2 else "sensor", "", "none" if i == 2 else "log"
        )
        for i in range(readings.shape[2])
    )
    size = np.abs(readings)
    knee, peak = np.median(size, axis=(0, 1)) / 10, size.max(axis=(0, 1))
    unscaled = FrontEnd(channels, timing, knee, peak, np.zeros(1), np.ones(1))
    levels = unscaled.levels(readings)
    responses = unscaled.responses(levels)
    trained = np.percentile(levels[:, 0], [2, 98], axis=0).T if timing.baseline_readings else None
    mean, spread = responses.mean(axis=0), responses.std(axis=0)
    return FrontEnd(channels, timing, knee, peak, mean, spread, trained), levels
