"""Whether a rig gives a model the inputs that it was trained on."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

from enose_deploy.rig.description import changed_sensors, changed_timing, parse, refusal
from enose_deploy.rig.parts import Rig
from enose_trainer.data.channels import find_names, unit_exponent
from enose_trainer.errors import EnoseError
from enose_trainer.features.frontend import Timing
from enose_trainer.nose.model import Nose

_RATE_TOLERANCE = 0.01  # a rate that was worked out from time stamps is never exact


@dataclass(frozen=True)
class Source:
    """Where one of a model's channels comes from.

    `channel` indexes the rig's channels. The board's integer times `10 ** exponent` is the reading
    in the model's unit.
    """

    channel: int
    exponent: int


def check_fit(nose: Nose, rig: Rig) -> tuple[Source, ...]:
    """The source of each of the nose's channels, or an EnoseError that says what to change.

    Other pins, another ADC, extra channels and a unit that differs by a power of ten are harmless.
    Of a nose whose data came with no rig, only the names, units, rate and timing are known.
    """
    timing = nose.frontend.timing
    if timing.rate_hz is None:
        raise EnoseError(
            "the model was trained on a table of ready-made features, which no rig gives: "
            "train on recordings, such as those of `enose record`"
        )
    sources, reasons = _match_channels(nose, rig)
    then = parse(nose.rig, "the model")
    channels = rig.channels
    reasons += changed_sensors(then, [channels[source.channel] for source in sources])
    reasons += list(changed_timing(then, rig)) or _timing_misfits(timing, timing.rate_hz, rig)
    if reasons:
        fix = "Make the rig match, or record with it as it is and train again."
        raise refusal(rig, "the model's training data", reasons, fix)
    if not then.sensors:
        logging.getLogger("enose").warning(
            "the model's data did not come from `enose record`, so its sensors and their "
            f"circuit are taken on trust to be those of {rig.path}"
        )
    return sources


def _match_channels(nose: Nose, rig: Rig) -> tuple[tuple[Source, ...], list[str]]:
    channels = rig.channels
    places = find_names([c.name for c in nose.frontend.channels], [c.name for c in channels])
    sources: list[Source] = []
    missing: list[str] = []
    other_units: dict[tuple[str, str], list[str]] = {}
    for wanted, place in zip(nose.frontend.channels, places, strict=True):
        if place is None:
            missing.append(wanted.name)
        elif not wanted.unit or (power := unit_exponent(channels[place].unit, wanted.unit)) is None:
            other_units.setdefault((wanted.unit, channels[place].unit), []).append(wanted.name)
        else:
            sources.append(Source(place, power - channels[place].decimals))

    reasons = [
        f"the model takes {', '.join(names)} in {wanted}, and the rig gives {given}"
        if wanted
        else f"the data states no unit for {', '.join(names)}, and the rig gives {given}: "
        "add [units] to the data's card and train again"
        for (wanted, given), names in other_units.items()
    ]
    if missing:
        has = ", ".join(channel.name for channel in channels)
        reasons.insert(0, f"no channel is named {', '.join(missing)}; the rig has {has}")
    return tuple(sources), reasons


def _timing_misfits(timing: Timing, rate_hz: float, rig: Rig) -> Iterator[str]:
    """Where the rig does not read at the model's rate for the whole of the model's window."""
    if not math.isclose(rig.rate_hz, rate_hz, rel_tol=_RATE_TOLERANCE):
        yield f"the model needs rate_hz = {rate_hz:g}, not {rig.rate_hz:g}"
    baseline, exposure = timing.baseline_readings, timing.readings - timing.baseline_readings
    if baseline and rig.sniff:
        spans = {
            "baseline_s": (baseline, rig.sniff.baseline_s),
            "sniff_s": (exposure, rig.sniff.sniff_s),
        }
        for key, (readings, seconds) in spans.items():
            if round(seconds * rate_hz) < readings:
                yield f"the model needs {key} = {readings / rate_hz:.4g}, not {seconds:g}"
    elif baseline:
        yield (
            f"the model needs [sniff] with baseline_s = {baseline / rate_hz:.4g} and "
            f"sniff_s = {exposure / rate_hz:.4g}, not [clips]"
        )
    elif rig.sniff:
        yield f"the model needs [clips] with window_s = {exposure / rate_hz:.4g}, not [sniff]"
    elif rig.clips and round(rig.clips.window_s * rate_hz) < exposure:
        yield f"the model needs window_s = {exposure / rate_hz:.4g}, not {rig.clips.window_s:g}"
