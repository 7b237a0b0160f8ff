"""Wall time and peak memory of whole commands, start-up included."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.figures import data_folder, figure

COPIES = 10
RUNS = 3


def run(*arguments: object, cores: int | None = None) -> tuple[float, float]:
    """The seconds of one `enose` command, and the peak megabytes of its largest process."""
    limit = {} if cores is None else {"LOKY_MAX_CPU_COUNT": str(cores)}
    command = [sys.executable, "-m", "enose_cli", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | limit
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    drift, wine = data_folder() / "drift", data_folder() / "wine"
    figure("enose --help", min(run("--help")[0] for _ in range(5)), "{:.2f} s", at_most=0.3)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model = scratch / "nose.enose"
        figure("enose demo", run("demo", scratch / "demo")[0], "{:.0f} s", at_most=60)
        runs = [[run("train", drift, "-o", model, cores=n) for n in (2, 1)] for _ in range(RUNS)]
        (seconds, megabytes), (one_core, _) = np.median(runs, axis=0)
        figure("train on all drift rows", seconds, "{:.0f} s", at_most=120)
        figure("train on all drift rows, peak memory", megabytes, "{:.0f} MB", at_most=1000)
        figure("the same, speed on 2 cores against 1", one_core / seconds, "{:.2f}×", at_least=1.5)
        seconds, _ = run("select", drift, "--groups=1,2,3,4,5,6", "--max-sensors=4", "-o", model)
        figure("select 4 sensors on drift batches 1–6", seconds, "{:.0f} s", at_most=120)
        for folder in wine.glob("*_Wines"):
            for copy in range(COPIES):
                shutil.copytree(folder, scratch / f"{copy}{folder.name}")
        larger = shutil.copy(wine / "quality.toml", scratch)
        for what, card in (("wine", wine / "quality.toml"), (f"{COPIES} × wine", larger)):
            seconds, megabytes = run("train", card, "-o", model)
            figure(f"train on {what}", seconds, "{:.0f} s")
            figure(f"train on {what}, peak memory", megabytes, "{:.0f} MB", at_most=1200)


if __name__ == "__main__":
    main()
