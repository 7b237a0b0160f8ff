"""The times of the C sniff loop, counted in readings, so that the board needs no floating point."""

import math
from dataclasses import astuple, dataclass

from enose_export.fixed_model import FixedModel
from enose_trainer.features.onset import onset_spans
from enose_trainer.nose.model import Nose

PRESS_S = 5
SETTLING_S = 30
STUCK_S = 60
ROW_RATE_HZ = 1.0
"""A model of a feature table has no rate. The example sketch takes one row a second."""
_MOST_REPEATS = 2**16 - 1
_GAS, _WATCHED = 1, 2


@dataclass(frozen=True)
class Rules:
    """The words that device/c/src/enose_rules.h names, in the same order.

    Attributes:
        period_ms: The whole milliseconds from one reading to the next.
        period_fraction: The rest of that time, in 65,536ths of a millisecond.
        scans: The readings in one burst of the duty cycle, or 1 without a duty cycle.
        sleeps: The periods without a reading that follow each burst.
        scans_per_start: A clip starts only at a scan whose number is a multiple of this.
        stuck: A gas channel is stuck after this many equal readings. 0 switches the check off.
        level_share: A change of less than `1 / level_share` of a level is no response.
        past, gap, hold, earliest: The spans of the onset rule.
        clean_age: When an onset is confirmed, the clean air ended this many readings ago.
        known_at_onset: The readings of the window that have been taken by then.
        steady: The readings of clean air that are needed before the loop is ready.
        ring_rows: How many of the latest readings are kept.
        press_reach: A press and a response belong together if they are at most this far apart.
        follows_press: 1 if a sniff that a press has started is moved to its onset.
        rest_of_sniff: How long the odour may stay after a shortened window has ended.
        settling: The period in which a sensor must come closer to its baseline.
        roles: For each channel, the sum of 1 for a gas channel and 2 if onsets are sought in it.
    """

    period_ms: int
    period_fraction: int
    scans: int
    sleeps: int
    scans_per_start: int
    stuck: int
    level_share: int
    past: int
    gap: int
    hold: int
    earliest: int
    clean_age: int
    known_at_onset: int
    steady: int
    ring_rows: int
    press_reach: int
    follows_press: int
    rest_of_sniff: int
    settling: int
    roles: tuple[int, ...]

    @property
    def words(self) -> list[int]:
        return [*astuple(self)[:-1], *self.roles]


def loop_rules(nose: Nose, model: FixedModel) -> Rules:
    """The rules by which the MicroPython instrument would cut windows for `model`."""
    rate_hz = model.rate_hz or ROW_RATE_HZ
    scans, sleeps = model.duty_cycle or (1, 0)
    period_ms, period_fraction = divmod(round(1000 * 2**16 / rate_hz), 2**16)
    baseline, spans = model.baseline_readings, onset_spans(rate_hz)
    late, span = spans.lead + spans.hold, spans.past + spans.gap + spans.hold
    clean_age = late + max(model.onset_delay, 0)
    gas = [channel.role == "sensor" for channel in nose.frontend.channels]
    watched = model.onset_channels or [place for place, is_gas in enumerate(gas) if is_gas]
    recorded = _readings(nose.frontend.timing.recorded_s or 0, rate_hz)
    # A healthy Bosch sensor can stay at the end of its range, and a row has no readings before it.
    may_rest = nose.chip is not None or model.rate_hz is None
    return Rules(
        period_ms=period_ms,
        period_fraction=period_fraction,
        scans=scans,
        sleeps=sleeps,
        scans_per_start=math.gcd(model.readings, scans),
        stuck=0 if may_rest else min(max(round(STUCK_S * rate_hz), 1), _MOST_REPEATS),
        level_share=model.onset_share,
        past=spans.past,
        gap=spans.gap,
        hold=spans.hold,
        earliest=spans.earliest,
        clean_age=clean_age,
        known_at_onset=max(baseline + late + model.onset_delay, 1),
        steady=max(baseline + clean_age, span),
        ring_rows=max(baseline + clean_age + 1, span) if baseline else 0,
        press_reach=_readings(PRESS_S, rate_hz),
        follows_press=int(bool(model.onset_channels)),
        rest_of_sniff=max(recorded - (model.readings - baseline), 0),
        settling=max(_readings(SETTLING_S, rate_hz), 5),
        roles=tuple(_GAS * is_gas + _WATCHED * (c in watched) for c, is_gas in enumerate(gas)),
    )


def _readings(seconds: float, rate_hz: float) -> int:
    """The readings that cover `seconds`. The margin keeps a rounding error from adding one."""
    return math.ceil(seconds * rate_hz * 0.999999)
