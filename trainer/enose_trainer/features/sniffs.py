"""Finding the sniffs in a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.data.channels import choose_channels, match_channels
from enose_trainer.data.dataset import Channel, Dataset
from enose_trainer.features.frontend import Timing
from enose_trainer.features.onset import find_onset, onset_spans
from enose_trainer.features.repeats import heater_cycles, later_onsets
from enose_trainer.features.resampling import Stretch


@dataclass(frozen=True)
class Sniff:
    """Where the baseline of a sniff ends: at reading `start` of stretch number `stretch`.

    `searched_from` is the reading at which the search for its onset began. `assumed` says that an
    onset was searched for and not found.
    """

    stretch: int
    start: int
    searched_from: int = 0
    assumed: bool = False


@dataclass(frozen=True)
class SniffFinder:
    """Finds sniffs by the rule in `timing`, watching the data's `columns`.

    `stated_s` is the length of the first baseline, if the data or the model gives one.
    """

    timing: Timing
    rate_hz: float
    columns: list[int]
    stated_s: float | None

    @classmethod
    def of(cls, dataset: Dataset, channels: Sequence[Channel], timing: Timing) -> "SniffFinder":
        """The finder for a model with `channels` and `timing`. The data's card comes first."""
        rate = timing.rate_hz or 1.0
        own = "auto" if timing.find_onset else timing.baseline_readings / rate
        stated = dataset.baseline_s or own
        columns = onset_columns(dataset, channels)
        return cls(timing, rate, columns, None if isinstance(stated, str) else stated)

    def onset(self, readings: Floats) -> int | None:
        """The first onset in `readings` [time, all of the data's channels]."""
        return find_onset(readings[:, self.columns], self.rate_hz, self.timing.onset_share)

    def delay(self, readings: Floats, start: int) -> int | None:
        """The number of readings by which the onset in `readings` comes after reading `start`."""
        # The rule needs some clean air. Where there is less, the first reading stands for it.
        missing = max(0, onset_spans(self.rate_hz).earliest - start)
        onset = self.onset(np.pad(readings, ((missing, 0), (0, 0)), mode="edge"))
        return None if onset is None else max(onset - missing, 0) - start

    def first(self, parts: Sequence[Stretch]) -> Sniff:
        """The first sniff in the stretches of one sample."""
        if self.stated_s is not None:
            return Sniff(0, max(1, round(self.stated_s * self.rate_hz)))
        for number, part in enumerate(parts):
            if (onset := self.onset(part.readings)) is not None:
                return Sniff(number, onset - (self.timing.onset_delay or 0))
        return Sniff(0, self.timing.baseline_readings, assumed=True)

    def later(self, parts: Sequence[Stretch], first: Sniff, length: int) -> Iterator[Sniff]:
        """The sniffs after `first`, if each takes at least `length` readings."""
        readings = parts[first.stretch].readings
        if first.assumed or (len(parts) == 1 and len(readings) < first.start + 1.5 * length):
            return
        window = readings[
            max(0, first.start - self.timing.baseline_readings) : first.start + length
        ]
        watched = window[:, self.columns]
        if heater_cycles(
            watched[: max(1, min(first.start, self.timing.baseline_readings))], watched
        ):
            return
        delay = self.timing.onset_delay
        if delay is None:
            delay = self.delay(readings[: first.start + length], first.start) or 0
        onset: int | None = max(first.start + delay, 0)
        for number in range(first.stretch, len(parts)):
            watched = parts[number].readings[:, self.columns]
            if number > first.stretch and (onset := self.onset(parts[number].readings)) is not None:
                yield Sniff(number, onset - delay)
            if onset is not None:
                rest, share = max(length - delay, 1), self.timing.onset_share
                for start, found in later_onsets(watched, onset, rest, self.rate_hz, share):
                    yield Sniff(number, found - delay, searched_from=start)


def onset_columns(dataset: Dataset, channels: Sequence[Channel]) -> list[int]:
    """Where to look for an onset: in the gas channels that the model reads, if it reads any."""
    gas = [channel for channel in channels if channel.role == "sensor"]
    return match_channels(dataset, gas or choose_channels(dataset, None) or channels)[0]
