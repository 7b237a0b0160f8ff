"""What `inspect` says about a data set."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.data.dataset import Dataset


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Counts and ranges, ready for JSON. A channel with no value at all has None for its range."""
    samples = dataset.samples
    labels = Counter(sample.label for sample in samples)
    groups = Counter(sample.group for sample in samples)
    amounts = [sample.amounts[0] for sample in samples if sample.amounts]
    seconds = [float(sample.time_s[-1]) for sample in samples if sample.time_s is not None]
    channels = []
    readings = np.concatenate([sample.readings for sample in samples])
    for channel, values in zip(dataset.channels, readings.T, strict=True):
        known = values[~np.isnan(values)]
        channels.append(asdict(channel) | _range(known) | {"missing": len(values) - len(known)})
    return {
        "shape": dataset.shape,
        "samples": len(samples),
        "rows": dataset.rows,
        "rate_hz": dataset.rate_hz,
        "baseline_s": dataset.baseline_s,
        "length_s": _range(np.array(seconds)) if seconds else None,
        "labels": {label: labels[label] for label in dataset.labels},
        "unlabelled": labels[None],
        "groups": list(dataset.groups),
        "samples_by_group": {group: groups[group] for group in dataset.groups},
        "amounts": _range(np.array(amounts)) | {"unit": dataset.amount_unit} if amounts else None,
        "sensors": list(dataset.sensors),
        "channels": channels,
        "skipped": dict(dataset.skipped),
        "assumptions": list(dataset.assumptions),
    }


def _range(values: Floats) -> dict[str, Any]:
    if not len(values):
        return dict.fromkeys(("min", "mean", "max"))
    return {"min": float(values.min()), "mean": float(values.mean()), "max": float(values.max())}
