"""Faults in the data that no model can correct."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import PurePath

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.dataset import Dataset, Sample
from enose_trainer.data.names import fold
from enose_trainer.data.notes import listed

FEWEST_READINGS = 30
"""A working sensor may repeat one value, but not for this many readings."""

FEWEST_DISTINCT = 5
"""Samples with fewer different values than this can be equal by chance."""

FEWEST_LEVELS = 50
"""With fewer different values than this, a steady response looks like saturation."""

SATURATED_SHARE = 0.02
PILE_UP = 8
"""A saturated value occurs this many times more often than the values next to it."""

_listed = partial(listed, most=5)


def health_warnings(dataset: Dataset) -> list[str]:
    """A warning for each fault in `dataset`.

    The faults are labels that are in only one group, labels that look like mistakes, duplicate
    samples, and dead or saturated channels.
    """
    return [
        *_labels_in_one_group(dataset),
        *_similar_labels(dataset),
        *numbered_labels(dataset),
        *_duplicates(dataset),
        *_channel_faults(dataset),
    ]


def _labels_in_one_group(dataset: Dataset) -> Iterator[str]:
    groups = defaultdict(set)
    for sample in dataset.samples:
        groups[sample.label].add(sample.group)
    lone = [label for label in dataset.labels if len(groups[label]) == 1]
    if lone and len(dataset.groups) > 1:
        yield (
            f"Recorded in only one group: {_listed(map(repr, lone))}. The model cannot separate "
            "such a label from its group, and it cannot be tested on another group. Record every "
            "label in several groups."
        )


def _similar_labels(dataset: Dataset) -> Iterator[str]:
    spellings = defaultdict(list)
    for label in dataset.labels:
        spellings[fold(label).strip(".")].append(label)
    for labels in spellings.values():
        if len(labels) > 1:
            yield (
                f"The labels {_listed(map(repr, labels))} count as different classes. "
                "If they are the same odour, join them under [labels] in a card."
            )


def numbered_labels(dataset: Dataset, known: Collection[str] = ()) -> Iterator[str]:
    """A warning if labels that are not `known` look like numbered repeats, as `rec1` does."""
    files = defaultdict(set)
    for sample in dataset.samples:
        files[sample.label].add(sample.file)
    series = defaultdict(list)
    for label in dataset.labels:
        file, *others = files[label]
        if label not in known and not others and PurePath(file).name.partition(".")[0] == label:
            series[re.sub(r"\d+", "0", label)].append(label)
    if repeats := [label for labels in series.values() if labels[1:] for label in labels]:
        yield (
            f"The labels {_listed(map(repr, repeats))} are numbered file names, and each counts as "
            "a class. Name repeats like gin.1.csv or gin/1.csv, or give name_pattern in a card."
        )


def _duplicates(dataset: Dataset) -> Iterator[str]:
    gas = [channel.role == "sensor" for channel in dataset.channels]
    originals: dict[bytes, Sample] = {}
    copies = []
    for sample in dataset.samples:
        readings = sample.readings[:, gas]
        original = originals.setdefault(blake2b(readings.tobytes()).digest(), sample)
        if original is not sample and len(np.unique(readings)) >= FEWEST_DISTINCT:
            copies.append((sample, original))
    if copies:
        copy, original = max(copies, key=lambda pair: pair[0].label != pair[1].label)
        conflict = " but has another label" if copy.label != original.label else ""
        yield (
            f"{len(copies)} sample(s) duplicate another: {copy.source} equals {original.source}"
            f"{conflict}. Copies make the accuracy look better than it is. Remove them."
        )


def _channel_faults(dataset: Dataset) -> Iterator[str]:
    samples = dataset.samples
    # One channel is copied at a time, to save memory. A table's many short rows are joined first.
    parts = [sample.readings for sample in samples]
    parts = [np.concatenate(parts)] if dataset.shape == "table" else parts
    starts = np.cumsum([0, *(len(sample.readings) for sample in samples[:-1])])
    members_of = defaultdict(list)
    for index, sample in enumerate(samples):
        if sample.group is not None:
            members_of[sample.group].append(index)
    dead, saturated = [], []
    for column, channel in enumerate(dataset.channels):
        values = np.concatenate([part[:, column] for part in parts])
        if channel.role != "sensor" or len(values) < FEWEST_READINGS:
            continue
        if np.ptp(values) == 0:
            dead.append(f"{channel.name!r} (always {values[0]:g})")
        elif places := _flat_places(values, samples, starts, members_of):
            dead.append(f"{channel.name!r} (in {listed(places, 2)})")
        elif limit := _saturation(values, values[starts] if dataset.shape == "sniffs" else None):
            saturated.append(f"{channel.name!r} ({limit[1]:.0%} of readings at {limit[0]:g})")
    if dead:
        yield (
            f"Dead channels, which never change: {_listed(dead)}. "
            "Check their wiring and heaters, or list them under `ignore` in a card."
        )
    if saturated:
        yield (
            f"Saturated channels, which stop at the end of their range: {_listed(saturated)}. "
            "Dilute the odour, or change the load resistor or the gain."
        )


def _flat_places(
    values: Floats, samples: Sequence[Sample], starts: Ints, members_of: dict[str, list[int]]
) -> list[str]:
    """The groups, or else the recordings, in which a channel that usually changes is constant."""
    if np.mean(np.diff(values) != 0) < 0.3:
        return []
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    lengths = np.diff(starts, append=len(values))
    groups = [
        f"group {group!r}"
        for group, members in members_of.items()
        if lengths[members].sum() >= FEWEST_READINGS and low[members].min() == high[members].max()
    ]
    flat = np.flatnonzero((low == high) & (lengths >= FEWEST_READINGS))
    return groups or [samples[i].source for i in flat.tolist()]


def _saturation(values: Floats, clean_air: Floats | None) -> tuple[float, float] | None:
    """The highest or lowest value and its share of `values`, if readings stop at that value."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < FEWEST_LEVELS:
        return None
    for level, (count, *beside) in ((levels[-1], counts[:-5:-1]), (levels[0], counts[:4])):
        is_at_rest = clean_air is not None and np.mean(clean_air == level) > 0.5
        piles_up = count >= max(SATURATED_SHARE * len(values), PILE_UP * max(beside))
        if piles_up and not is_at_rest:
            return level, count / len(values)
    return None
