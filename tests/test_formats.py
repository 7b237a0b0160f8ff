"""Files saved in format 1, which every later version must open. Never regenerate them.

They hold a model of simulated sniffs, and `expected.json` what it gave for three of them.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from enose_deploy.replay import differences
from enose_export.bundle import load_bundle
from enose_export.quantiser import quantise
from enose_export.table import read_table, table_bytes
from enose_trainer.model_file import load_nose
from tests.micropython import DEVICE, run_json

FOLDER = Path(__file__).parent / "formats" / "1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
WINDOWS = np.array(EXPECTED["windows"])


def test_a_saved_nose_gives_its_verdicts_and_exports():
    nose = load_nose(FOLDER / "nose.enose")
    verdicts = nose.judge(WINDOWS)
    assert [nose.labels[best] for best in verdicts.best] == EXPECTED["labels"]
    assert verdicts.unknown.tolist() == EXPECTED["unknown"]
    np.testing.assert_allclose(verdicts.confidence, EXPECTED["confidence"], rtol=1e-6)
    np.testing.assert_allclose(verdicts.amount, EXPECTED["amount"], rtol=1e-6)
    assert quantise(nose).judge(WINDOWS).best.tolist() == verdicts.best.tolist()


@pytest.mark.parametrize(
    ("max_bytes", "embedding_id"), [(None, 207852936), (5778, 207852936), (4734, 931332327)]
)
def test_taught_odours_still_fit_after_a_new_export(max_bytes, embedding_id):
    """The ids are those that format 1 gave, for each limit of the size."""
    model = quantise(replace(load_nose(FOLDER / "nose.enose"), max_bytes=max_bytes))
    assert model.embedding_id == embedding_id
    assert table_bytes(model) <= (max_bytes or (FOLDER / "model.bin").stat().st_size)


def test_a_saved_bundle_loads_and_gives_its_known_answers(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    shutil.copytree(DEVICE / "enose", tmp_path / "enose")
    (tmp_path / "nose.enose").rename(tmp_path / "exported.enose")
    bundle = load_bundle(tmp_path)
    outputs = read_table(bundle.table).run(bundle.answers.windows)
    assert len(outputs.label) == 8 and not differences(outputs, bundle.answers.outputs)


def test_a_saved_table_gives_the_same_integers_on_the_desktop_and_the_board():
    model = read_table((FOLDER / "model.bin").read_bytes())
    integers = model.to_integers(WINDOWS)
    outputs = model.run(integers)
    columns = [outputs.label, outputs.unknown, outputs.confidence, outputs.amount]
    assert np.column_stack(columns).tolist() == EXPECTED["integers"]
    script = f"""
        import json
        from array import array
        from enose.model import Model

        model, found = Model("model.bin"), []
        for window in {integers.tolist()}:
            model.start()
            for reading in window:
                model.feed(array("i", reading))
            model.decide()
            found.append([model.label, int(model.unknown), model.confidence, model.amount])
        print(json.dumps(found))
    """
    assert run_json(script, cwd=FOLDER) == EXPECTED["integers"]
