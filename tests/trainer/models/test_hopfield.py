import numpy as np
import pytest
from scipy.linalg import hadamard

from enose_trainer.models import HopfieldClassifier
from enose_trainer.nose.layers import run_layers
from tests.trainer.models.samples import blobs

ORTHOGONAL = hadamard(32)[[1, 2, 4]].astype(float)


def memory_of(patterns, **settings):
    return HopfieldClassifier(coding="signs", **settings).fit(patterns, np.arange(len(patterns)))


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize(("factor", "damaged"), [(-1, 4), (0, 12)], ids=["noisy", "incomplete"])
def test_settles_to_the_stored_pattern(rule, factor, damaged):
    memory = memory_of(ORTHOGONAL, rule=rule)
    probes = memory.patterns_.copy()
    probes[:, np.random.default_rng(0).permutation(32)[:damaged]] *= factor
    np.testing.assert_array_equal(memory.recall(probes), memory.patterns_)


def test_hebbs_weights_are_the_summed_outer_products():
    memory = memory_of(ORTHOGONAL, rule="hebb")
    expected = sum(np.outer(pattern, pattern) for pattern in memory.patterns_) / 32
    np.testing.assert_allclose(memory.weights_, expected)


def test_the_projection_rule_holds_more_patterns_than_hebbs():
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (16, 32))
    assert np.array_equal(memory_of(patterns).recall(patterns), patterns)
    assert not np.array_equal(memory_of(patterns, rule="hebb").recall(patterns), patterns)


@pytest.mark.parametrize("rule", ["hebb", "projection"])
def test_layers_settle_as_recall_does_and_never_tie(rule):
    x, y = blobs(classes=4, gap=1)
    memory = HopfieldClassifier(rule=rule, sweeps=3).fit(x, y)
    buffers = run_layers(memory.layers_, x)
    np.testing.assert_array_equal(buffers[-2], memory.recall(buffers[2]))
    assert np.diff(np.sort(buffers[-1]), axis=1).min() >= 0.25
