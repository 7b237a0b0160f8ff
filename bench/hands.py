"""Simulated sniffs with a press that comes early or late, judged in MicroPython's unix port."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from bench.figures import figure
from enose_deploy.emulators.unix import run_script
from enose_deploy.install import RUNTIME
from enose_export.quantiser import quantise
from enose_export.table import write_table
from enose_trainer.data.dataset import Dataset
from enose_trainer.nose.model import Nose
from enose_trainer.simulation import BASELINE_S, RATE_HZ, simulate
from enose_trainer.training import fit

SEEDS = 3
EARLY_S = (-3, -2, -1, 0, 1, 2, 3, 4, 5)
"""How long before the cup the press comes."""

CUP = 60
"""The number of the reading at which the cup arrives."""

SCRIPT = """
import json
from array import array
from enose.instrument import Instrument
from enose.judge import Judge
from enose.model import Model

model = Model("model.bin")
config, presses, sniffs = json.load(open("input.json"))
sources = [[channel, -exponent] for channel, exponent in enumerate(model.exponents)]
faults = [None] * len(sources)
for press in presses:
    labels = []
    for readings in sniffs:
        events = []
        nose = Instrument(config, Judge(model, sources, None), events.append)
        for number, reading in enumerate(readings):
            if number == press:
                nose.start_sniff()
            nose.feed(array("i", reading), faults)
        said = [e["label"] for e in events if e["event"] == "verdict" and not e["unknown"]]
        labels.append(said)
    print(json.dumps(labels))
"""


def main() -> None:
    cuts: dict[str, float | Literal["auto"]] = {"the onset": "auto", "a fixed time": BASELINE_S}
    for name, baseline_s in cuts.items():
        shares = [
            right_shares(
                fit(replace(simulate(seed=seed), baseline_s=baseline_s)),
                simulate(days=3, seed=SEEDS + seed),
                EARLY_S,
            )
            for seed in range(SEEDS)
        ]
        title = f"model cut at {name}: right verdicts at the worst press time"
        figure(title, float(np.mean(shares, axis=0).min()), at_least=0.9)
        figure("  the same, for the worst seed", float(np.min(shares)))


def right_shares(nose: Nose, data: Dataset, early_s: Sequence[float]) -> list[float]:
    """For each press time, the share of the sniffs that get one verdict, known and right."""
    model = quantise(nose)
    columns = [[c.name for c in data.channels].index(name) for name in model.channels]
    baseline = round(BASELINE_S * RATE_HZ)
    # The clean air before each sniff is repeated, and its last reading is held after it.
    rows = np.r_[np.arange(CUP) % baseline, baseline : len(data.samples[0].readings), [-1] * 20]
    sniffs = [model.to_integers(s.readings[rows][:, columns]).tolist() for s in data.samples]
    config = {
        "rate_hz": RATE_HZ,
        "warm_up_s": 0,
        "stuck_s": 0,
        "channels": [{"name": c.name, "role": c.role} for c in nose.frontend.channels],
        "sniff": {"trigger": "button", "sniff_s": 0, "recovery_s": 0, "interval_s": None},
    }
    presses = [CUP - round(seconds * RATE_HZ) for seconds in early_s]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.bin").write_bytes(write_table(model))
        (folder / "input.json").write_text(json.dumps([config, presses, sniffs]), encoding="utf-8")
        printed = run_script(SCRIPT, path=[RUNTIME.parent], cwd=folder, heap_bytes=8 << 20)
    truth = [[sample.label] for sample in data.samples]
    return [
        float(np.mean([said == right for said, right in zip(json.loads(line), truth, strict=True)]))
        for line in printed.splitlines()
    ]


if __name__ == "__main__":
    main()
