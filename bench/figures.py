"""What the benchmarks share: the public data sets, and one way to print a figure."""

import os
import sys
from pathlib import Path


def data_folder() -> Path:
    folder = Path(os.environ.get("ENOSE_DATA", ""))
    if not (folder / "drift").is_dir():
        sys.exit("Set ENOSE_DATA to the folder of public data sets; see docs/benchmarks.md.")
    return folder


def figure(
    name: str,
    value: float,
    form: str = "{:.1%}",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    """Print a measured value and, if it has a target, whether it meets it."""
    target = ""
    if at_least is not None:
        target = f"≥ {form.format(at_least)}  {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"≤ {form.format(at_most)}  {'met' if value <= at_most else 'MISSED'}"
    print(f"  {name:<72} {form.format(value):>10}  {target}".rstrip(), flush=True)
