"""Learning from the first lines of a stream what its columns are, and how fast they come."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import median

from enose_deploy.stream.lines import Line, header_names, parse_line
from enose_deploy.stream.options import Stream
from enose_deploy.stream.port import LinePort
from enose_trainer.data.names import kind_of, time_unit_of, unit_of
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

FEWEST_LINES = 12
MOST_LINES = 400
MEASURE_S = 3.0
"""The rate is measured over at least this time, unless MOST_LINES come sooner."""

SHORTEST_MEASURE_S = 0.9
"""Lines that all come within this time may have been waiting in a buffer, and show no rate."""

STEP_TOLERANCE = 0.1
CLOCK_UNITS_S = {"ms": 1e-3, "s": 1.0, "us": 1e-6}
FEWEST_MILLISECONDS = 5
SKIP = "-"


@dataclass(frozen=True)
class Column:
    """One number in each line that may be a channel.

    `place` counts the numbers of a line from 0. `name` is empty if the stream gives none.
    `values` are the first few that were printed.
    """

    place: int
    name: str
    unit: str
    values: tuple[Decimal, ...]


@dataclass(frozen=True)
class Layout:
    """What the first lines of a stream show.

    Attributes:
        readings: Those lines that are readings. All later readings have the same shape.
        columns: The numbers that are neither left out nor a clock or a counter.
        clock: The place of a number that rises steadily from line to line, and its usual step.
        rate_hz: The lines per second, or None if the lines came too fast to be timed.
        banner: The lines that the sketch printed only at its start.
    """

    readings: tuple[Line, ...]
    columns: tuple[Column, ...]
    clock: tuple[int, float] | None
    rate_hz: float | None
    banner: frozenset[str]


@dataclass(frozen=True)
class _Arrival:
    time_s: float
    line: Line


def learn_layout(port: LinePort, stream: Stream) -> Layout:
    """Listen to `port` until its lines of readings are clear. Raise EnoseError if none come."""
    heard: list[_Arrival] = []
    by_shape: dict[object, list[_Arrival]] = {}
    deadline = time.monotonic() + stream.timeout_s
    last: list[_Arrival] = []
    while time.monotonic() < deadline and not port.unplugged:
        if (text := port.read_line()) is None:
            continue
        heard.append(_Arrival(time.monotonic(), parse_line(text)))
        # The port may have been opened in the middle of the first line.
        if len(heard) == 1 or not heard[-1].line.fields:
            continue
        alike = by_shape.setdefault(heard[-1].line.shape, [])
        alike.append(heard[-1])
        if len(alike) > 1:
            deadline = time.monotonic() + stream.timeout_s
        if len(alike) == FEWEST_LINES and _is_countdown(alike):
            log.info("The sketch is only counting so far. Waiting for its readings.")
            del alike[0]
            continue
        last = max(last, alike, key=len)
        is_timed = stream.rate_hz or alike[-1].time_s - alike[0].time_s >= MEASURE_S
        if len(alike) >= (FEWEST_LINES if is_timed else MOST_LINES):
            break
    if len(last) < FEWEST_LINES:
        raise EnoseError(f"{port.name}: {_why_no_readings(heard, port, stream)}")
    readings = _choose_readings(port.name, list(by_shape.values()), last)
    return _layout(readings, [arrival.line for arrival in heard], stream)


def _why_no_readings(heard: Sequence[_Arrival], port: LinePort, stream: Stream) -> str:
    if port.unplugged:
        return f"the port closed before {FEWEST_LINES} lines of readings came. Check the cable"
    seen = f"The last line was {heard[-1].line.text[:60]!r}" if heard else "No line came"
    return (
        f"found no lines of readings within {stream.timeout_s:g} s. {seen}. Check that the sketch "
        f"calls Serial.begin({stream.baud}), or give its number with --baud. Each reading must be "
        "one line that ends with Serial.println(). If the sketch starts slowly, raise --timeout"
    )


def _is_countdown(arrivals: Sequence[_Arrival]) -> bool:
    """Tell whether these lines only count, as `Warming up: 59` does."""
    lines = [arrival.line for arrival in arrivals]
    places = range(len(lines[0].fields))
    return all(_steady_step(_values(lines, place)) for place in places)


def _choose_readings(
    port: str, kinds: Sequence[list[_Arrival]], commonest: list[_Arrival]
) -> list[_Arrival]:
    """Of the kinds of line that are printed in turn, take the one with the most numbers."""
    since_s = commonest[1].time_s
    regular = [k for k in kinds if sum(a.time_s >= since_s for a in k) >= 0.7 * len(commonest)]
    regular.sort(key=lambda kind: -len(kind[0].line.fields))
    if len(regular) > 1:
        widest, other = (kind[0].line for kind in regular[:2])
        if len(widest.fields) == len(other.fields):
            raise EnoseError(
                f"{port}: the sketch prints a reading on several lines, such as "
                f"{widest.text[:40]!r} and {other.text[:40]!r}. Print all of its numbers on one "
                "line: use Serial.print(), and Serial.println() only for the last"
            )
        log.warning("%s: lines such as %r are ignored", port, other.text[:40])
    return regular[0]


def _layout(arrivals: Sequence[_Arrival], heard: Sequence[Line], stream: Stream) -> Layout:
    readings = [arrival.line for arrival in arrivals]
    first = readings[0]
    headers = {line.text: found for line in heard if (found := header_names(line, first))}
    names = _names(first, next(reversed(headers.values()), None), stream)
    rate_hz = _arrival_rate([arrival.time_s for arrival in arrivals])
    columns, clock = [], None
    for place, name in enumerate(names):
        values = _values(readings, place)
        if step := _clock_step(name, place, values):
            log.info("Number %d of each line is a clock or a counter, not a sensor.", place + 1)
            clock = clock or (place, step)
            rate_hz = _clock_rate(name, first.fields[place].unit, step, rate_hz)
        elif name != SKIP and kind_of(name) != "time":
            columns.append(Column(place, name, first.fields[place].unit or unit_of(name), values))
    counts = Counter(line.text for line in heard)
    start = next(index for index, line in enumerate(heard) if line is first)
    banner = {line.text for line in heard[:start] if line.has_words and counts[line.text] == 1}
    rate_hz = stream.rate_hz or (rate_hz and float(f"{rate_hz:.3g}"))
    return Layout(tuple(readings), tuple(columns), clock, rate_hz, frozenset(banner))


def _names(reading: Line, header: list[str] | None, stream: Stream) -> Sequence[str]:
    printed = [field.name for field in reading.fields]
    if stream.columns and len(stream.columns) != len(printed):
        raise EnoseError(
            f"--columns gives {len(stream.columns)} names, but a line such as "
            f"{reading.text[:60]!r} has {len(printed)} numbers. "
            f"Write {SKIP} for a number that you want to leave out"
        )
    return stream.columns or (printed if any(printed) else header or printed)


def _values(lines: Sequence[Line], place: int) -> tuple[Decimal, ...]:
    return tuple(value for line in lines if (value := line.fields[place].value) is not None)


def _steady_step(values: Sequence[Decimal]) -> float:
    """Return the step by which `values` always rise or always fall, or 0 if there is none."""
    steps = [float(later - earlier) for earlier, later in pairwise(values)]
    usual = median(steps) if len(steps) >= FEWEST_LINES // 2 else 0.0
    # A lost line makes one step longer, so a few steps may differ.
    alike = sum(abs(step - usual) <= STEP_TOLERANCE * abs(usual) for step in steps)
    is_steady = all(step * usual > 0 for step in steps) and alike >= 0.8 * len(steps)
    return usual if is_steady else 0.0


def _clock_step(name: str, place: int, values: Sequence[Decimal]) -> float:
    """Return the usual step of a column if it is a clock or a counter, and otherwise 0."""
    if kind_of(name) == "time" and len(values) > 1:
        steps = [float(later - earlier) for earlier, later in pairwise(values)]
        return max(median(steps), 0.0) if min(steps) else 0.0
    # A sensor that is warming up rises too, so an unnamed clock must come first in the line.
    could_count = kind_of(name) == "index" or name == "t" or (not name and place == 0)
    return max(_steady_step(values), 0.0) if could_count else 0.0


def _arrival_rate(times_s: Sequence[float]) -> float | None:
    """Time many lines at once, because USB delivers them in bunches."""
    if times_s[-1] - times_s[0] < SHORTEST_MEASURE_S:
        return None
    span = len(times_s) // 8  # A lost line then lengthens only a few of the spans.
    period_s = median((b - a) / span for a, b in zip(times_s, times_s[span:], strict=False))
    return 1 / period_s if period_s else None


def _clock_rate(name: str, unit: str, step: float, arrival_hz: float | None) -> float | None:
    """Return the rate by the sketch's own clock, or `arrival_hz` if the column only counts."""
    if stated_s := CLOCK_UNITS_S.get(time_unit_of(f"{name} {unit}") or ""):
        return 1 / (step * stated_s)
    if step == 1 or kind_of(name) == "index":
        return arrival_hz
    for unit_s in CLOCK_UNITS_S.values():
        if arrival_hz and math.isclose(1 / (step * unit_s), arrival_hz, rel_tol=0.25):
            return 1 / (step * unit_s)
    # No unit agrees with this computer's clock, so the lines are being replayed.
    return 1 / step if step < FEWEST_MILLISECONDS else 1000 / step
