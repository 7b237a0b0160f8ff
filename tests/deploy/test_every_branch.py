"""Amounts, compensation and calibration reach ONNX and the board through the shared layers."""

import pytest

from enose_deploy.emulate import emulate
from enose_export.bundle import export_bundle, load_bundle
from enose_trainer.calibration import calibrate
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit
from tests.noses import blobs, sniff_nose, sniffs, table_nose
from tests.trainer.test_amounts import power_law
from tests.trainer.test_calibration import aged
from tests.trainer.test_controls import humid

CASES = {
    "calibrated": lambda: (calibrate(table_nose(), aged(blobs("abcz", 4))).nose, aged(blobs())),
    "calibrated amounts": lambda: (
        calibrate(sniff_nose(amounts=True), sniffs(True)).nose,
        sniffs(True),
    ),
    "amounts alone": lambda: (fit(power_law("a"), Recipe("rbf", "pca")), power_law("a", 5, 500)),
    "compensated": lambda: (fit(humid(2), Recipe("pnn", "none", compensate=True)), humid(2, 1)),
}


@pytest.mark.parametrize("case", CASES)
def test_it_exports_and_runs_bit_exact(case, tmp_path):
    nose, data = CASES[case]()
    assert export_bundle(nose, tmp_path).onnx_agreement == 1
    result = emulate(load_bundle(tmp_path), data)
    assert result.mismatches == 0
    assert result.agreement == 1
