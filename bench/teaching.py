"""Teaching a drifted board. The board's own code runs in MicroPython's unix port."""

import json
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.figures import figure
from bench.subsets import drift_batches, few_per_label, subset
from enose_deploy.emulators.unix import run_script
from enose_deploy.install import RUNTIME
from enose_deploy.replay import pack
from enose_export.fixed_model import FixedModel
from enose_export.quantiser import quantise
from enose_export.table import write_table
from enose_trainer.common.arrays import Bools
from enose_trainer.data.dataset import Dataset
from enose_trainer.features.windows import cut_windows
from enose_trainer.nose.model import Nose
from enose_trainer.training import fit

DRAWS = 5

SCRIPT = """
import json
from array import array
from enose.judge import Judge
from enose.model import Model

model = Model("model.bin")
judge = Judge(model, [], "taught")
lessons = json.load(open("lessons.json"))
row = array("i", [0] * len(model.channels))
with open("rows.bin", "rb") as rows:
    while rows.readinto(row):
        model.start()
        model.feed(row)
        model.decide()
        if lessons:
            judge.taught.add(lessons.pop(0))
        else:
            print(json.dumps(judge.verdict()))
"""


def main() -> None:
    first, *later = drift_batches()
    nose = fit(first)
    model = quantise(nose)
    right, kept, partly = [], [], []
    for batch in later:
        for seed in range(DRAWS):
            few, rest = few_per_label(batch, 5, seed)
            truth = np.array([sample.label for sample in rest.samples])
            labels, unknown = teach_and_judge(nose, model, few, rest)
            right.append(np.mean(labels == truth))
            kept.append(1 - unknown.mean())
            covered = np.random.default_rng(seed).permutation(batch.labels)[:3]
            some = subset(few, (sample for sample in few.samples if sample.label in covered))
            partly.append(np.mean(teach_and_judge(nose, model, some, rest)[0] == truth))
    name = "batch 1 model, taught 5 rows per gas on the board"
    figure(name, float(np.mean(right)), at_least=0.9)
    figure("  its known samples kept", float(np.mean(kept)))
    figure("  taught 5 rows of only 3 gases", float(np.mean(partly)))


def teach_and_judge(
    nose: Nose, model: FixedModel, lessons: Dataset, test: Dataset
) -> tuple[NDArray[np.str_], Bools]:
    """The board's label for each row of `test`, and whether it calls the row unknown."""
    channels, timing = nose.frontend.channels, nose.frontend.timing
    rows = np.concatenate(
        [cut_windows(part, channels, timing).readings for part in (lessons, test)]
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.bin").write_bytes(write_table(model))
        (folder / "rows.bin").write_bytes(pack(model.to_integers(rows)))
        labels = json.dumps([sample.label for sample in lessons.samples])
        (folder / "lessons.json").write_text(labels, encoding="utf-8")
        printed = run_script(SCRIPT, path=[RUNTIME.parent], cwd=folder)
    verdicts = [json.loads(line) for line in printed.splitlines()]
    return np.array([v["label"] for v in verdicts]), np.array([v["unknown"] for v in verdicts])


if __name__ == "__main__":
    main()
