"""Small signals on a large offset, as quartz sensors give. All of the data is simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from enose_deploy.emulate import emulate
from enose_export.bundle import export_bundle, load_bundle
from enose_export.onnx_model import input_type, onnx_agreement, run_onnx, to_onnx
from enose_export.table import read_table
from enose_trainer.data import read_data
from enose_trainer.errors import EnoseError
from enose_trainer.recipe import Recipe
from enose_trainer.simulation import simulate
from enose_trainer.training import fit
from tests.noses import table

QUICK = Recipe("pnn", "lda")


def quartz_table(offset, signal, decimals, rows=36, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    patterns = np.random.default_rng(9).normal(size=(3, 4))
    classes, strengths = np.arange(rows) % 3, rng.uniform(0.7, 1.3, rows)
    shifts = 0.6 * patterns[classes] * strengths[:, None] + noise / 6 * rng.normal(size=(rows, 4))
    days = [f"day{row // 3 % 3}" for row in range(rows)]
    values = np.round(offset + signal * shifts, decimals)
    return table(values, ["abc"[number] for number in classes], days, 10 * strengths)


def quartz_sniffs(offset, decimals):
    rng, recorded, samples = np.random.default_rng(0), simulate(days=3, repeats=2, sensors=4), []
    for sample in recorded.samples:
        readings = sample.readings.copy()
        response = 30 * np.log(readings[:, :4] / readings[:10, :4].mean(axis=0))
        resting = offset + 2000 * rng.normal(size=4)
        readings[:, :4] = np.round(resting + response + rng.normal(size=response.shape), decimals)
        samples.append(replace(sample, readings=readings))
    return replace(recorded, samples=tuple(samples))


def first_windows(data, nose):
    return np.stack([s.readings[: nose.frontend.timing.readings, :4] for s in data.samples])


@pytest.mark.parametrize(
    ("offset", "signal", "decimals", "onnx_takes"),
    [
        (1e5, 30, 1, "float32"),
        (1e7, 30, 0, "float32"),
        (1e7, 30, 3, "float64"),
        (1e7, 5, 0, "float32"),
        (10, 3e-5, 7, "float64"),
        (-5e6, 30, 0, "float32"),
        (4.33e8, 30, 0, "float64"),
    ],
)
def test_new_rows_get_the_float_models_verdict(offset, signal, decimals, onnx_takes, tmp_path):
    nose = fit(quartz_table(offset, signal, decimals), QUICK)
    summary = export_bundle(nose, tmp_path)
    assert (summary.agreement, summary.onnx_agreement, input_type(nose)) == (1, 1, onnx_takes)

    new = quartz_table(offset, signal, decimals, rows=400, noise=3, seed=1)
    rows = np.stack([sample.readings for sample in new.samples])
    expected = nose.judge(rows)
    assert 0.1 < expected.unknown.mean() < 0.9
    fixed = read_table(load_bundle(tmp_path).table).judge(rows)
    onnx = run_onnx((tmp_path / "model.onnx").read_bytes(), rows[:, 0])
    assert np.mean((fixed.best == expected.best) & (fixed.unknown == expected.unknown)) >= 0.99
    same_label = onnx["label"] == np.array(nose.labels)[expected.best]
    assert np.mean(same_label & (onnx["unknown"] == expected.unknown)) == 1


def test_onnx_agreement_counts_the_rounding_of_the_readings(monkeypatch):
    nose = fit(quartz_table(1e7, 2, 1), QUICK)
    assert onnx_agreement(nose, to_onnx(nose)) == 1
    monkeypatch.setattr("enose_export.onnx_model.input_type", lambda nose: "float32")
    assert onnx_agreement(nose, to_onnx(nose)) < 0.9


def test_a_linear_channel_that_only_flickers_leaves_onnx_at_float32():
    rows = quartz_table(100, 30, 2).samples
    values = [np.append(row.readings[0], 101_325.7 + 0.1 * (i % 2)) for i, row in enumerate(rows)]
    data = table(np.stack(values), [row.label for row in rows], [row.group for row in rows])
    linear = tuple(replace(channel, transform="none") for channel in data.channels)
    nose = fit(replace(data, channels=linear), QUICK)
    assert (len(nose.frontend.channels), input_type(nose)) == (5, "float32")


@pytest.mark.parametrize(("decimals", "onnx_takes"), [(0, "float32"), (1, "float64")])
def test_onnx_takes_doubles_for_sniffs_at_10_mhz_only_if_they_have_decimals(decimals, onnx_takes):
    data = quartz_sniffs(1e7, decimals)
    nose = fit(data, QUICK)
    model = to_onnx(nose)
    assert (input_type(nose), onnx_agreement(nose, model)) == (onnx_takes, 1)
    windows = first_windows(data, nose)
    found = run_onnx(model, windows)["probabilities"]
    np.testing.assert_allclose(found, nose.judge(windows).probabilities, atol=1e-4)


@pytest.mark.parametrize("model", ["bp", "rbf", "pnn"])
def test_a_file_of_quartz_frequencies_exports_and_agrees(model, tmp_path):
    data = read_data(Path(__file__).with_name("quartz-offset.csv"))
    summary = export_bundle(fit(data, Recipe(model, "lda")), tmp_path)
    result = emulate(load_bundle(tmp_path), data)
    assert (summary.agreement, summary.onnx_agreement, summary.onnx_input) == (1, 1, "float32")
    assert (result.mismatches, result.agreement, result.accuracy) == (0, 1, 1)


@pytest.mark.parametrize("baseline_s", [5.0, "auto"])
def test_sniffs_keep_the_fraction_of_a_mean(baseline_s, tmp_path):
    """At 433 MHz the board reads whole hertz, and the baseline wanders more than it responds."""
    data = replace(quartz_sniffs(4.33e8, 0), baseline_s=baseline_s)
    nose = fit(data, QUICK)
    export_bundle(nose, tmp_path)
    bundle = load_bundle(tmp_path)
    result = emulate(bundle, data)
    assert (result.mismatches, result.agreement) == (0, 1)
    windows = first_windows(data, nose)
    fixed = read_table(bundle.table).judge(windows)
    np.testing.assert_allclose(fixed.novelty, nose.judge(windows).novelty, rtol=0.01, atol=0.002)


@pytest.mark.parametrize(("offset", "signal", "decimals"), [(1e9, 30, 0), (1e7, 0.1, 4)])
def test_a_signal_beyond_the_boards_digits_is_refused(offset, signal, decimals, tmp_path):
    nose = fit(quartz_table(offset, signal, decimals), QUICK)
    with pytest.raises(EnoseError, match=r"too few digits.*Subtract a fixed resting value"):
        export_bundle(nose, tmp_path)
