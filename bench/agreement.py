"""How closely ONNX, fixed point and real MicroPython follow the float model, on public data.

Two verdicts agree if they have the same label and the same unknown flag.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.figures import data_folder, figure
from enose_deploy.emulate import emulate
from enose_deploy.emulators.firmware import cached_firmware
from enose_export.bundle import ONNX, Bundle, export_bundle, load_bundle
from enose_export.onnx_model import run_onnx
from enose_trainer.data import read_data
from enose_trainer.data.dataset import Dataset
from enose_trainer.features.windows import cut_windows
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit

MODELS = ("bp", "rbf", "pnn")

# The data set, the groups trained on (None for all), and how many samples the slow Pico runs.
CASES = (
    ("wine/quality.toml", None, 2),
    ("drift", ("1", "2", "3", "4", "5", "6"), 30),
)


def main() -> None:
    for name, groups, on_pico in CASES:
        path = data_folder() / name
        dataset = read_data(path)
        training = dataset if groups is None else read_data(path, groups)
        trained_on = "all" if groups is None else f"batches {groups[0]}–{groups[-1]}"
        print(f"{name}: {len(dataset.samples):,} samples, trained on {trained_on}")
        for model in MODELS:
            with tempfile.TemporaryDirectory() as folder:
                export_bundle(fit(training, Recipe(model)), folder)
                bundle = load_bundle(folder)
                check_unix(model.upper(), bundle, dataset)
                check_onnx(model.upper(), bundle, dataset)
                check_pico(model.upper(), bundle, dataset, on_pico)
                if dataset.shape == "table":
                    time_command(model.upper(), bundle, path)


def check_unix(model: str, bundle: Bundle, dataset: Dataset) -> None:
    result = emulate(bundle, dataset)
    kernels = " and ".join(result.kernels)
    figure(f"{model}: mismatches on the unix port, {kernels}", result.mismatches, "{}", at_most=0)
    figure(f"{model}: board agrees with float", result.agreement, "{:.2%}", at_least=0.995)


def check_onnx(model: str, bundle: Bundle, dataset: Dataset) -> None:
    nose = bundle.nose
    windows = cut_windows(dataset, nose.frontend.channels, nose.frontend.timing).readings
    readings = windows[:, 0] if dataset.shape == "table" else windows
    found, expected = run_onnx((bundle.folder / ONNX).read_bytes(), readings), nose.judge(windows)
    same_label = found["label"] == np.array(nose.labels)[expected.best]
    share = np.mean(same_label & (found["unknown"] == expected.unknown))
    figure(f"{model}: ONNX agrees with float", float(share), "{:.2%}", at_least=0.999)


def check_pico(model: str, bundle: Bundle, dataset: Dataset, count: int) -> None:
    if not cached_firmware():
        print(f"  {model}: no Pico firmware yet; `enose emulate --board pico` downloads it")
        return
    spread = np.linspace(0, len(dataset.samples) - 1, count).astype(int)
    some = replace(dataset, samples=tuple(dataset.samples[index] for index in spread))
    result = emulate(bundle, some, board="pico")
    name = f"{model}: mismatches on the Pico, {result.kernels[0]}, {count} evenly spaced samples"
    figure(name, result.mismatches, "{}", at_most=0)


def time_command(model: str, bundle: Bundle, data: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "enose_cli", "emulate", str(bundle.folder), str(data)]
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    figure(f"{model}: `enose emulate` on every row and kernel", seconds, "{:.1f} s", at_most=30)


if __name__ == "__main__":
    main()
