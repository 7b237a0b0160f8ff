import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from bench.oracles import gradient_error, parzen_posteriors
from enose_trainer.errors import EnoseError
from enose_trainer.models import PNNClassifier, PNNRegressor
from enose_trainer.models.parzen import condense
from tests.trainer.models.samples import blobs, curve


@pytest.fixture
def uneven():
    """Overlapping classes of 10, 30 and 30 samples."""
    x, y = blobs(inputs=3, gap=1)
    return x[20:], y[20:]


@pytest.mark.parametrize(
    ("priors", "shares"), [("equal", [1, 1, 1]), ("frequency", [1, 3, 3]), ([5, 1, 2], [5, 1, 2])]
)
def test_matches_a_direct_parzen_sum(uneven, priors, shares):
    queries, _ = blobs(inputs=3, gap=1, seed=1)
    model = PNNClassifier(patterns="all", spread=0.7, priors=priors).fit(*uneven)
    expected = parzen_posteriors(*uneven, queries, 0.7, shares)
    np.testing.assert_allclose(model.predict_proba(queries), expected, rtol=1e-9)


def test_dot_form_is_the_textbook_formula(uneven):
    x, y = uneven
    model = PNNClassifier(form="dot", patterns="all", spread=0.3).fit(x, y)
    kernels = np.exp((normalize(x) @ normalize(x).T - 1) / 0.3**2)
    sums = np.column_stack([kernels[:, y == c].mean(axis=1) for c in range(3)])
    np.testing.assert_allclose(model.predict_proba(40 * x), normalize(sums, "l1"), rtol=1e-9)


def test_far_from_the_data_the_nearest_pattern_wins(uneven):
    x, y = uneven
    far = 1e4 * np.random.default_rng(0).normal(size=(50, 3))
    model = PNNClassifier(spread=0.1).fit(x, y)
    assert np.isfinite(model.predict_proba(far)).all()
    np.testing.assert_array_equal(model.predict(far), y[cdist(far, x).argmin(axis=1)])


def test_automatic_spread_follows_the_classes_grain():
    x = np.random.default_rng(0).uniform(0, 8, (120, 1))
    halves = PNNClassifier().fit(x, x[:, 0] > 4)
    stripes = PNNClassifier().fit(x, x[:, 0].astype(int) % 2)
    noise = PNNClassifier().fit(x, np.arange(120) % 2)
    assert stripes.spread_ < halves.spread_ < noise.spread_


def test_condensing_keeps_each_classs_mass_and_mean(uneven):
    x, y = uneven
    patterns = condense(x, np.eye(3)[y], np.ones(70), y, 9, np.random.default_rng(0))
    masses = patterns.masses * patterns.targets.T
    assert masses.sum(axis=1).tolist() == [10, 30, 30]
    np.testing.assert_allclose(masses @ patterns.centres, np.eye(3)[y].T @ x)


def test_tuning_gradient_matches_finite_differences(uneven):
    x, y = uneven
    patterns = condense(x, np.eye(3)[y], np.ones(70), y, 6, np.random.default_rng(0))
    targets = np.diag([3.0, 1, 0.5])[y]
    assert gradient_error(lambda c: patterns.gradient(c, x, targets, 1.5), patterns.centres) < 1e-6


def test_tuning_mends_what_condensing_loses():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    x = rng.normal(size=(4000, 1)) * [3, 3] + rng.normal(0, 0.2, (4000, 2)) + np.outer(y, [2, 0])
    plain, tuned = (PNNClassifier(patterns=2, epochs=n).fit(x, y).score(x, y) for n in (0, 5))
    assert plain < 0.8
    assert tuned > 0.95


def test_regressor_is_the_kernel_weighted_mean():
    (x, y), (queries, _) = curve(), curve(seed=1)
    kernels = np.exp(-cdist(queries, x, "sqeuclidean") / (2 * 0.2**2))
    model = PNNRegressor(spread=0.2).fit(x, y)
    np.testing.assert_allclose(model.predict(queries), kernels @ y / kernels.sum(axis=1))


def test_needs_a_prior_for_each_class(uneven):
    with pytest.raises(EnoseError, match=r"priors is \[1, 2\].*each of the 3 classes"):
        PNNClassifier(priors=[1, 2]).fit(*uneven)
