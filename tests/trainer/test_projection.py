import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.covariance import shrunk_covariance

from enose_trainer.fitting.projection import class_statistics, discriminant


@pytest.mark.parametrize(("rows", "width"), [(90, 12), (30, 120), (6, 120)])
def test_the_discriminant_solves_the_generalised_eigenproblem(rows, width):
    classes = np.arange(rows) % 3
    statistics = class_statistics(np.random.default_rng(0).normal(size=(rows, width)), classes)
    within = shrunk_covariance(statistics.covariance, 0.9)
    offsets = statistics.means - statistics.means.mean(axis=0)
    expected = eigh(offsets.T @ offsets, within)[1][:, :-3:-1]
    found = discriminant(statistics, 0.9, others=6)
    np.testing.assert_allclose(np.abs(found[:, :2]), np.abs(expected), atol=1e-8)
    np.testing.assert_allclose(found.T @ within @ found, np.eye(8), atol=1e-8)
