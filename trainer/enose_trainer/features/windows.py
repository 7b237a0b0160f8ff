"""Cutting samples into the fixed windows that a front end takes."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.channels import choose_channels, match_channels
from enose_trainer.data.dataset import Channel, Dataset, Sample
from enose_trainer.errors import EnoseError
from enose_trainer.features.frontend import Timing
from enose_trainer.features.onset import BASELINE_S, find_onset

log = logging.getLogger("enose")

MOST_SEGMENTS = 8
MOST_FEATURES = 1024
LOG_SEGMENTS = 2  # A log's windows start anywhere, so they hold a level and a trend but no shape.
LOG_WINDOW_S = 10.0
CLIPS_PER_LABEL = 5
SHORTEST_SHARE = 0.8  # A recording this much of a window long is completed with its last reading.
CLOCK_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Windows:
    """Raw `readings` [windows, time, channels], in input order.

    `sample` is each window's index in the data set, and `verdict` the index of the verdict that
    it is pooled into: a file with one label has one, a log with several has one for each window.
    `start_s` is where each window starts in its sample.
    """

    readings: Floats
    sample: Ints
    verdict: Ints
    start_s: Floats

    @property
    def first(self) -> Ints:
        """The first window of each verdict."""
        return np.flatnonzero(np.diff(self.verdict, prepend=-1))


def plan_timing(dataset: Dataset, channels: tuple[Channel, ...]) -> Timing:
    """Choose the window and its segments from the recordings' lengths in seconds."""
    rate = dataset.rate_hz
    if dataset.shape == "table" or rate is None:
        return Timing("table", None, (0, 1))
    lengths = np.array([len(_at_rate(sample, rate)) for sample in dataset.samples])
    baseline, most = 0, MOST_SEGMENTS
    if dataset.baseline_s is not None:
        seconds = BASELINE_S if dataset.baseline_s == "auto" else dataset.baseline_s
        baseline = max(1, round(seconds * rate))
        gas = _gas_columns(dataset, channels)
        lengths -= [_onset(s, gas, rate, dataset.baseline_s) or baseline for s in dataset.samples]
        if np.median(lengths) < 1:
            raise EnoseError(
                f"{dataset.source}: the recordings end within the {seconds:g} s of baseline_s"
            )
        length = _common_length(lengths)
        if dataset.window_s is not None:
            length = max(1, round(dataset.window_s * rate))
    elif dataset.window_s is not None:
        length, most = max(1, round(dataset.window_s * rate)), LOG_SEGMENTS
    elif _are_clips(dataset, lengths):
        length = _common_length(lengths)
    else:
        wanted = min(LOG_WINDOW_S * rate, float(np.median(lengths)) / 4)
        length, most = min(max(1, round(wanted)), _common_length(lengths)), LOG_SEGMENTS
    room = MOST_FEATURES // len(dataset.channels)
    segments = max(1, min(most, room, length, round(length / rate)))
    edges = baseline + np.linspace(0, length, segments + 1).round().astype(int)
    auto = dataset.baseline_s == "auto"
    return Timing(dataset.shape, rate, tuple(edges.tolist()), auto, onset_delay=0 if auto else None)


def cut_windows(
    dataset: Dataset, channels: tuple[Channel, ...], timing: Timing, *, gaps: bool = False
) -> Windows:
    """The windows of `dataset`, with `channels` in that order, their unit and `timing`'s rate.

    A missing value is an error unless `gaps` allows it.
    """
    if (dataset.shape == "table") != (timing.shape == "table"):
        wanted = "a feature table" if timing.shape == "table" else "recordings"
        raise EnoseError(f"{dataset.source}: the model takes {wanted}, and this is {dataset.shape}")
    columns, factors = match_channels(dataset, channels)
    blocks: list[Floats] = []
    places: list[tuple[int, bool, float]] = []
    notes: dict[str, list[str]] = {}
    gas = _gas_columns(dataset, channels)
    for index, sample in enumerate(dataset.samples):
        for number, block in enumerate(_blocks(sample, dataset, gas, timing, notes)):
            blocks.append(block[:, columns])
            start_s = number * timing.readings / (timing.rate_hz or 1)
            places.append((index, number == 0 or sample.line is not None, start_s))
    if not blocks:
        raise EnoseError(
            f"{dataset.source}: no run of one label lasts the model's window of "
            f"{timing.readings / (timing.rate_hz or 1):.4g} s, which window_s sets in training"
        )
    for note, sources in notes.items():
        more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
        log.warning("%s%s: %s", sources[0], more, note)
    samples, opens_verdict, starts = map(np.array, zip(*places, strict=True))
    readings = np.stack(blocks)
    readings *= factors
    if not gaps and np.isnan(readings).any():
        window, _, column = np.argwhere(np.isnan(readings))[0]
        raise EnoseError(
            f"{dataset.samples[samples[window]].source}: the model needs channel "
            f"{channels[column].name!r}, which has missing values here"
        )
    return Windows(readings, samples, np.cumsum(opens_verdict) - 1, starts)


def _blocks(
    sample: Sample, dataset: Dataset, gas: list[int], timing: Timing, notes: dict[str, list[str]]
) -> list[Floats]:
    """One sample's windows. What had to be assumed goes in `notes`."""
    rate = timing.rate_hz
    if rate is None:
        return [sample.readings]

    def note(text: str) -> None:
        notes.setdefault(text, []).append(sample.source)

    readings = _at_rate(sample, rate)
    if baseline := timing.baseline_readings:
        stated = dataset.baseline_s or ("auto" if timing.find_onset else baseline / rate)
        onset = _onset(sample, gas, rate, stated)
        if onset is None:
            note(f"no onset found; the first {baseline / rate:g} s count as the baseline")
            onset = baseline
        # Where there is too little clean air, the first reading stands for what is missing.
        places = np.arange(onset - baseline, len(readings))[: timing.readings]
        readings = readings[np.maximum(places, 0)]
    missing = timing.readings - len(readings)
    window_s = f"{timing.readings / rate:.4g} s"
    if missing > 0 and timing.shape == "clips" and sample.line is not None:
        note(f"left out, being shorter than one window of {window_s}")
        return []
    if missing > (1 - SHORTEST_SHARE) * (timing.readings - baseline):
        raise EnoseError(
            f"{sample.source}: the recording gives {len(readings) / rate:.4g} s, "
            f"and the model needs {window_s}"
        )
    if missing > 0:
        note(f"a little shorter than {window_s}; the last reading stands for the rest")
        readings = np.pad(readings, ((0, missing), (0, 0)), mode="edge")
    count = len(readings) // timing.readings
    return np.split(readings[: count * timing.readings], count)


def _at_rate(sample: Sample, rate: float) -> Floats:
    """The readings as they are if their clock agrees with `rate`, and otherwise interpolated."""
    time = sample.time_s
    if time is None:
        return sample.readings
    lag = np.abs(time - np.arange(len(time)) / rate).max()
    if lag <= max(1 / rate, CLOCK_TOLERANCE * time[-1]):
        return sample.readings
    # The last reading lasts one step too, so that a recording is as long at any rate.
    seconds = time[-1] + np.median(np.diff(time))
    grid = np.arange(max(1, round(seconds * rate))) / rate
    return np.column_stack([np.interp(grid, time, column) for column in sample.readings.T])


def _onset(sample: Sample, gas: list[int], rate: float, baseline_s: float | str) -> int | None:
    if not isinstance(baseline_s, str):
        return max(1, round(baseline_s * rate))
    return find_onset(_at_rate(sample, rate)[:, gas], rate)


def _gas_columns(dataset: Dataset, channels: tuple[Channel, ...]) -> list[int]:
    """Where to look for an onset: in the gas channels that the model reads, if it reads any."""
    gas = [channel for channel in channels if channel.role == "sensor"]
    return match_channels(dataset, gas or choose_channels(dataset, None))[0]


def _common_length(lengths: Ints) -> int:
    """The shortest length, not counting recordings that were plainly cut off."""
    return int(lengths[lengths >= np.median(lengths) / 3].min())


def _are_clips(dataset: Dataset, lengths: Ints) -> bool:
    """Whether these are many files of like length, each best judged whole."""
    whole_files = all(sample.line is None for sample in dataset.samples)
    per_label = Counter(sample.label for sample in dataset.samples)
    alike = np.median(lengths) <= 1.5 * _common_length(lengths)
    return bool(whole_files and alike and np.median(list(per_label.values())) >= CLIPS_PER_LABEL)
