from dataclasses import replace

import numpy as np
import pytest

from enose_trainer.calibration import calibrate
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import evaluate
from enose_trainer.nose.checks import check_nose
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit
from tests.noses import blobs, table, table_nose
from tests.trainer.test_amounts import power_law

DRIFT = np.exp([1.5, -2.0, 1.0, -1.5, 2.0, -1.0])


def aged(dataset, factors=DRIFT):
    samples = [replace(sample, readings=sample.readings * factors) for sample in dataset.samples]
    return replace(dataset, samples=tuple(samples))


@pytest.mark.parametrize("model", ["bp", "rbf", "pnn"])
def test_a_few_samples_mend_drift_and_the_threshold(model):
    nose, later = table_nose(model), aged(blobs(seed=1))
    assert evaluate(nose, later).verdict_accuracy < 0.1
    result = calibrate(nose, aged(blobs(rows=4, seed=2)))
    assert result.after == 1
    assert evaluate(check_nose(result.nose), later).verdict_accuracy > 0.93
    assert evaluate(result.nose, aged(blobs("xy"))).unknown_rate > 0.9


def test_classes_without_new_samples_move_with_the_others():
    result = calibrate(table_nose(), aged(blobs("ab", rows=4, seed=2)))
    assert result.uncovered == ("c",)
    assert evaluate(table_nose(), aged(blobs(seed=1))).accuracy < 0.9
    assert evaluate(result.nose, aged(blobs(seed=1))).accuracy > 0.97


def test_one_sample_a_class_is_enough_and_claims_no_held_out_figure():
    result = calibrate(table_nose(), aged(blobs(rows=1, seed=2)))
    assert result.after is None
    assert evaluate(result.nose, aged(blobs(seed=1))).accuracy > 0.97


def test_a_new_label_becomes_a_class():
    result = calibrate(table_nose(), blobs("z", rows=5))
    assert result.added == ("z",)
    assert evaluate(check_nose(result.nose), blobs("abcz", seed=1)).accuracy == 1


def test_a_calibrated_nose_can_be_calibrated_again():
    once = calibrate(table_nose(), aged(blobs(rows=4, seed=2))).nose
    twice = calibrate(once, aged(blobs(rows=4, seed=3), 1 / DRIFT)).nose
    assert evaluate(twice, aged(blobs(seed=1), 1 / DRIFT)).verdict_accuracy > 0.9


def test_earlier_drifts_leave_no_prototypes_behind():
    def batch(**options):
        return blobs("abcdef", noise=0.3, **options)

    nose = fit(batch(), Recipe("pnn", "lda"))
    drifts = np.exp(np.random.default_rng(1).normal(0, 0.7, (6, 6))).cumprod(axis=0)
    for seed, factors in enumerate(drifts, start=1):
        nose = calibrate(nose, aged(batch(rows=5, seed=seed), factors)).nose
    assert evaluate(check_nose(nose), aged(batch(seed=99), drifts[-1])).accuracy > 0.96


@pytest.mark.parametrize("labels", ["a", "ab"])
def test_amounts_follow_the_drift(labels):
    factors = [1.4, 1.7, 1.2]
    nose = fit(power_law(labels), Recipe("pnn" if labels == "ab" else "linear", "none"))
    later = aged(power_law(labels, seed=1), factors)
    updated = calibrate(nose, aged(power_law(labels, rows=6, seed=2), factors)).nose
    assert evaluate(nose, later).amount_scores.r2 < 0.7
    assert evaluate(check_nose(updated), later).amount_scores.r2 > 0.95


def test_unlabelled_samples_are_refused():
    with pytest.raises(EnoseError, match=r"table\.csv:2: has no label"):
        calibrate(table_nose(), table([[1] * 6]))


def test_numbered_file_names_do_not_become_classes():
    data = blobs(rows=1)
    named = [replace(s, file=f"rec{i}.csv", label=f"rec{i}") for i, s in enumerate(data.samples)]
    with pytest.raises(EnoseError, match="'rec0', 'rec1', 'rec2' are numbered file names"):
        calibrate(table_nose(), replace(data, samples=tuple(named)))
