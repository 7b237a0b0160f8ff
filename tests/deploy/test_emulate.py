import json
from dataclasses import replace

import numpy as np
import pytest

from enose_deploy.emulate import emulate
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import evaluate
from enose_trainer.recipe import Recipe
from enose_trainer.simulation import simulate, write_recordings
from enose_trainer.training import fit
from tests.deploy.bundles import OFF_BY_ONE, bundle_in, nose_of, spoil
from tests.noses import blobs, table_nose
from tests.pico import firmware

OUTPUTS = ["label", "unknown", "confidence", "amount", "outside_range", "drifted"]
OUTPUTS += ["scores[2]", "probabilities[2]", "embedding[1]", "distances[2]"]


@pytest.fixture
def bundle(tmp_path):
    return bundle_in(tmp_path / "bundle", table_nose())


def test_every_kernel_matches_on_noisy_rows(bundle):
    rows = blobs(noise=1.5, seed=1)
    result = emulate(bundle, rows)
    assert "portable" in result.kernels and "thumb" not in result.kernels
    assert (result.samples, result.mismatches, result.cycles) == (90, 0, None)
    assert result.agreement > 0.98
    assert 1 > result.accuracy == pytest.approx(evaluate(bundle.nose, rows).accuracy, abs=0.02)
    assert result.heap_bytes > len(bundle.table)


@pytest.mark.parametrize("output", OUTPUTS)
def test_any_output_that_is_off_by_one_is_a_mismatch(output, bundle):
    when = "self.label == 1 and self.kernel == 'portable'"
    spoil(bundle, "model.py", OFF_BY_ONE.format(when=when, output=output))
    result = emulate(bundle, blobs(), limit=2)
    assert (result.samples, result.mismatches) == (2, 1)
    assert f"table.csv:3, on the portable kernel: {output.split('[')[0]}" in result.first_mismatch


def test_a_label_that_is_no_class_is_a_mismatch(bundle):
    spoil(bundle, "model.py", OFF_BY_ONE.format(when=True, output="label"))
    assert emulate(bundle, blobs(), limit=3).mismatches == 3


def test_the_windows_of_a_file_are_one_sample(tmp_path):
    logs = replace(simulate(days=2, repeats=2), shape="clips", baseline_s=None, window_s=5.0)
    bundle = bundle_in(tmp_path, fit(logs, Recipe("pnn", "lda")))
    result = emulate(bundle, logs)
    assert (result.samples, result.windows, result.mismatches) == (16, 80, 0)
    assert result.accuracy == evaluate(bundle.nose, logs).accuracy
    assert emulate(bundle, logs, limit=3).windows == 15


def test_amounts_alone_have_no_accuracy(tmp_path):
    glasses = simulate((), days=2, repeats=2, strengths=(0.5, 1, 2))
    result = emulate(bundle_in(tmp_path, fit(glasses, Recipe("bp"))), glasses)
    assert (result.mismatches, result.accuracy, result.agreement) == (0, None, None)


def test_unlabelled_and_extreme_rows(bundle):
    rows = blobs()
    extreme = [
        replace(sample, label=None, readings=np.full_like(sample.readings, value))
        for sample, value in zip(rows.samples, (0, -1e30, 1e30), strict=False)
    ]
    result = emulate(bundle, replace(rows, samples=tuple(extreme)))
    assert (result.samples, result.mismatches, result.accuracy) == (3, 0, None)


def test_a_model_that_does_not_fit_the_heap_gets_one_line(bundle):
    spoil(bundle, "model.py", "bytearray(1 << 20)")
    with pytest.raises(
        EnoseError, match=r"^the bundle does not run on the emulator: MemoryError.*$"
    ):
        emulate(bundle, blobs())


def test_a_kernel_that_the_board_lacks(bundle):
    with pytest.raises(EnoseError, match=r"no kernel 'thumb'; it has .*portable"):
        emulate(bundle, blobs(), kernel="thumb")


def test_the_pico_matches_and_counts_cycles(bundle):
    result = emulate(bundle, blobs(), board="pico", limit=3, firmware=str(firmware()))
    assert (result.kernels, result.samples, result.mismatches) == (("thumb",), 3, 0)
    assert result.cycles > 1000 and result.heap_bytes > len(bundle.table)


def test_the_command_fails_on_a_mismatch(enose, tmp_path):
    bundle = bundle_in(tmp_path / "bundle", nose_of("gin", "rum"))
    card = write_recordings(simulate(("gin", "rum"), days=2, repeats=2, sensors=3), tmp_path)
    assert "100.0%" in enose("emulate", bundle.folder, card, "--limit", 2).stdout
    spoil(bundle, "model.py", OFF_BY_ONE.format(when=True, output="confidence"))
    done = enose("emulate", bundle.folder, card, "--groups", "day2", "--json", ok=False)
    result = json.loads(done.stdout)
    assert result["samples"] == result["mismatches"] == 4
    assert "day2" in done.stderr and "confidence" in done.stderr
