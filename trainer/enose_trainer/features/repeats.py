"""Finding the next sniff in a recording that holds several.

Taking an odour away changes the readings as suddenly as bringing it does. So an onset starts a new
sniff only if the sensors had recovered by half, and if the new response resembles the last one.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from enose_trainer.common.arrays import Bools, Floats
from enose_trainer.features.onset import find_onset, onset_spans

RECOVERED_SHARE = 0.5
WEAKEST_SHARE = 0.25  # Of two responses in a row, the second must have this share of the first.
CYCLE_SWING = 0.2  # A share of the largest reading.


def later_onsets(
    readings: Floats, onset: int, length: int, rate_hz: float, share: int
) -> Iterator[tuple[int, int]]:
    """For each sniff after the one at `onset`: where the search for it began, and its onset.

    Args:
        readings: The channels to watch, [time, channels].
        onset: The index of the first sniff's onset.
        length: The least number of readings that a sniff takes from its onset on.
        rate_hz: Readings per second.
        share: The onset threshold, as in `find_onset`.
    """
    spans = onset_spans(rate_hz)
    scaled = readings / (np.abs(readings).max(axis=0) + 1e-300)
    smooth = uniform_filter1d(scaled, spans.hold, axis=0, mode="nearest")

    def level_before(index: int) -> Floats:
        return np.asarray(np.median(scaled[max(0, index - spans.past) : index + 1], axis=0))

    def response(start: int, stop: int) -> Floats:
        """The largest change from the level before `start`. It is zero for mere noise."""
        changes = smooth[start:stop] - level_before(start)
        largest: Floats = changes[np.linalg.norm(changes, axis=1).argmax()]
        return largest if np.abs(largest).max() > 1 / share else np.zeros_like(largest)

    def recovered(levels: Floats, last: Floats) -> Bools:
        return np.asarray((levels - level_before(onset)) @ last <= RECOVERED_SHARE * last @ last)

    start = onset + length
    while start < len(readings):
        is_recovered = recovered(smooth[start:], response(onset, start))
        start += int(is_recovered.argmax())
        if (
            not is_recovered.any()
            or (found := find_onset(readings[start:], rate_hz, share)) is None
        ):
            return
        found += start
        last, new = response(onset, found), response(found, found + max(length, spans.past))
        resembles = new @ last >= WEAKEST_SHARE * last @ last
        after_clean_air = last @ last < WEAKEST_SHARE**2 * new @ new
        if after_clean_air or (resembles and recovered(level_before(found), last)):
            yield start, found
            onset, start = found, found + length
        else:
            start = found + spans.lead


def heater_cycles(baseline: Floats, readings: Floats) -> bool:
    """Whether the `baseline` of `readings` swings so widely that each cycle looks like a sniff."""
    low, high = np.percentile(baseline, [10, 90], axis=0)
    return bool(np.median((high - low) / (np.abs(readings).max(axis=0) + 1e-300)) > CYCLE_SWING)
