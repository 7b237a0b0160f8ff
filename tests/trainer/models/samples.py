"""Small simulated problems for the models' tests."""

import numpy as np

XOR = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]]), np.array([0, 1, 1, 0])


def blobs(rows=30, classes=3, inputs=8, seed=0, gap=3.0):
    """Round classes, `rows` each. The seed draws the samples; the classes stay where they are."""
    means = gap * np.random.default_rng(1).normal(size=(classes, inputs))
    y = np.repeat(np.arange(classes), rows)
    return means[y] + np.random.default_rng(seed).normal(size=(len(y), inputs)), y


def curve(rows=80, seed=0):
    """Three saturating sensors, and the standardised amount that they respond to."""
    rng = np.random.default_rng(seed)
    amount = rng.uniform(0, 1, rows)
    x = np.log1p(amount[:, None] * [2, 6, 20]) + rng.normal(0, 0.02, (rows, 3))
    return x, (amount - 0.5) * np.sqrt(12)
