"""Check that the time and memory of reading grow linearly, from one copy of wine to ten."""

import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

from bench.figures import data_folder, figure
from enose_trainer.data import read_data

COPIES = 10
SLACK = 1.3


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. They come from separate runs, because tracing is slow."""
    start = time.process_time()
    read_data(path)
    seconds = time.process_time() - start
    tracemalloc.start()
    read_data(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    print("Reading")
    wine = data_folder() / "wine"
    seconds, megabytes = measure(wine / "quality.toml")
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(shutil.copy(wine / "quality.toml", scratch))
        for folder in wine.glob("*_Wines"):
            for copy in range(COPIES):
                shutil.copytree(folder, card.parent / f"{copy}{folder.name}")
        more_seconds, more_megabytes = measure(card)
    figure("wine, CPU time", seconds, "{:.1f} s")
    figure("wine, peak memory allocated", megabytes, "{:.0f} MB")
    figure(f"{COPIES} × wine, CPU time", more_seconds, "{:.1f} s", at_most=COPIES * SLACK * seconds)
    figure(
        f"{COPIES} × wine, peak memory allocated",
        more_megabytes,
        "{:.0f} MB",
        at_most=COPIES * SLACK * megabytes,
    )
    seconds, megabytes = measure(data_folder() / "drift")
    figure("drift, CPU time", seconds, "{:.1f} s")
    figure("drift, peak memory allocated", megabytes, "{:.0f} MB")


if __name__ == "__main__":
    main()
