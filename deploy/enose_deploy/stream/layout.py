"""Learning from the first lines of a stream what its columns are, and how fast they come."""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median

from enose_deploy.stream.clock import arrival_rate, clock_rate, clock_step, last_digit, steady_step
from enose_deploy.stream.lines import Line, has_digit, header_names, parse_line
from enose_deploy.stream.options import Stream
from enose_deploy.stream.port import LinePort
from enose_trainer.data.names import kind_of, unit_of
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")

FEWEST_LINES = 12
MOST_LINES = 400
MEASURE_S = 3.0
"""The rate is measured over at least this time, unless MOST_LINES come sooner."""

SKIP = "-"
MOST_IN_TURN = 16
_ONE_LINE = (
    "Print all of its numbers on one line: use Serial.print(), and Serial.println() only for the "
    "last"
)
# In a file, these names mean a row's number or its label. A sketch also gives them to a sensor.
_VALUE_NAMES = re.compile("reading|measurement|sample|count|odou?r", re.I)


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
        readings: Those lines that are readings. All later readings are like them.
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
    kinds: dict[Line, list[_Arrival]] = {}
    deadline = time.monotonic() + stream.timeout_s
    last: list[_Arrival] = []
    while time.monotonic() < deadline and not port.unplugged:
        if (text := port.read_line()) is None:
            continue
        heard.append(_Arrival(time.monotonic(), parse_line(text)))
        # The port may have been opened in the middle of the first line.
        if len(heard) == 1 or not heard[-1].line.fields:
            continue
        line = heard[-1].line
        alike = kinds.setdefault(next(filter(line.is_like, kinds), line), [])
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
    readings = _choose_readings(port.name, list(kinds.values()), last)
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
    return all(steady_step(_values(lines, place)) for place in places)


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
                f"{widest.text[:40]!r} and {other.text[:40]!r}. {_ONE_LINE}"
            )
        log.warning("%s: lines such as %r are ignored", port, other.text[:40])
    return regular[0]


def _layout(arrivals: Sequence[_Arrival], heard: Sequence[Line], stream: Stream) -> Layout:
    readings = [arrival.line for arrival in arrivals]
    first = readings[0]
    headers = {line.text: found for line in heard if (found := header_names(line, first))}
    names = _names(first, next(reversed(headers.values()), None), stream)
    rate_hz = arrival_rate([arrival.time_s for arrival in arrivals])
    columns, clock = [], None
    for place, name in enumerate(names):
        values = _values(readings, place)
        if step := clock_step(name, place, values, stream.rate_hz or rate_hz):
            log.info("Number %d of each line is a clock or a counter, not a sensor.", place + 1)
            clock = clock or (place, step)
            rate_hz = clock_rate(name, first.fields[place].unit, values, step, rate_hz)
        elif _is_note(name) and not stream.columns:
            log.info("%s is not a sensor, and is left out. --columns can change that.", name)
        elif name != SKIP and kind_of(name) != "time":
            columns.append(Column(place, name, first.fields[place].unit or unit_of(name), values))
    _check_nothing_is_lost(stream.port, readings, columns)
    counts = Counter(line.text for line in heard)
    start = next(index for index, line in enumerate(heard) if line is first)
    banner = {line.text for line in heard[:start] if line.words and counts[line.text] == 1}
    rate_hz = stream.rate_hz or (rate_hz and float(f"{rate_hz:.3g}"))
    return Layout(tuple(readings), tuple(columns), clock, rate_hz, frozenset(banner))


def _is_note(name: str) -> bool:
    """Tell whether a column of this name holds a state or a label, which must not be trained on."""
    return kind_of(name) in ("index", "label", "group") and not _VALUE_NAMES.fullmatch(name)


def _check_nothing_is_lost(port: str, readings: Sequence[Line], columns: Sequence[Column]) -> None:
    """Refuse sensors that take turns in one column, and warn of numbers that cannot be read."""
    if len(columns) == 1 and (count := _sensors_in_turn(columns[0].values)):
        raise EnoseError(
            f"{port}: the values repeat a pattern every {count} lines, so the sketch seems to "
            f"print a reading on several lines. {_ONE_LINE}"
        )
    unread = Counter(word for line in readings for word in set(line.words) if has_digit(word))
    changing = [word for word, lines in unread.items() if lines < len(readings)]
    if len(changing) > 1:
        log.warning(
            "%s: %r is not a number, and is left out. If it holds a sensor's value, print a "
            "space before and after that value",
            port,
            changing[0][:40],
        )


def _sensors_in_turn(values: Sequence[Decimal]) -> int:
    """Return after how many lines `values` repeat a pattern of large jumps, or 0."""

    def usual_change(lines: int) -> Decimal:
        return median(abs(b - a) for a, b in zip(values, values[lines:], strict=False))

    periods = range(2, min(len(values) // 2, MOST_IN_TURN) + 1)
    if not periods:
        return 0
    jump = usual_change(1)
    if jump <= max(5 * last_digit(values), median(map(abs, values)) / 20):
        return 0
    return next((lines for lines in periods if 10 * usual_change(lines) < jump), 0)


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
