"""Finding the clock among the columns of a stream, and the rate of its lines."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median

from enose_trainer.data.names import kind_of, time_unit_of

SHORTEST_MEASURE_S = 0.9
"""Lines that all come within this time may have been waiting in a buffer, and show no rate."""

FEWEST_STEPS = 6
STEP_TOLERANCE = 0.1
CLOCK_UNITS_S = {"ms": 1e-3, "s": 1.0, "us": 1e-6}
FEWEST_MILLISECONDS = 5
ARRIVAL_ERROR = 0.03
"""The share by which a rate may be wrong when this computer times the lines."""


def last_digit(values: Sequence[Decimal]) -> Decimal:
    """Return the smallest step that the printed digits of `values` can show."""
    return Decimal(10) ** min(int(value.as_tuple().exponent) for value in values)


def steady_step(values: Sequence[Decimal]) -> float:
    """Return the step by which `values` always rise or always fall, or 0 if there is none."""
    steps = _steps(values)
    usual = median(steps) if len(steps) >= FEWEST_STEPS else 0.0
    # A lost line makes one step longer, so a few steps may differ.
    alike = sum(abs(step - usual) <= STEP_TOLERANCE * abs(usual) for step in steps)
    is_steady = all(step * usual > 0 for step in steps) and alike >= 0.8 * len(steps)
    return usual if is_steady else 0.0


def clock_step(name: str, place: int, values: Sequence[Decimal], rate_hz: float | None) -> float:
    """Return the usual step of a column if it is a clock or a counter, and otherwise 0."""
    steps = _steps(values)
    if kind_of(name) == "time" and steps:
        return max(median(steps), 0.0) if min(steps) else 0.0
    step = max(steady_step(values), 0.0)
    if not step or kind_of(name) == "index" or name == "t" or (not name and place == 0):
        return step
    # A sensor that is warming up rises too. So any other column must count or keep time exactly.
    counts = set(steps) == {1}
    return step if not name and (counts or _unit_s(step, rate_hz, STEP_TOLERANCE)) else 0.0


def arrival_rate(times_s: Sequence[float]) -> float | None:
    """Time many lines at once, because USB delivers them in bunches."""
    if times_s[-1] - times_s[0] < SHORTEST_MEASURE_S:
        return None
    span = len(times_s) // 8  # A lost line then lengthens only a few of the spans.
    period_s = median((b - a) / span for a, b in zip(times_s, times_s[span:], strict=False))
    return 1 / period_s if period_s else None


def clock_rate(
    name: str, unit: str, values: Sequence[Decimal], step: float, arrival_hz: float | None
) -> float | None:
    """Return the rate by the sketch's own clock, or `arrival_hz` where that is more exact."""
    unit_s = CLOCK_UNITS_S.get(time_unit_of(f"{name} {unit}") or "")
    if not unit_s and (step == 1 or kind_of(name) == "index"):
        return arrival_hz
    # If no unit agrees with this computer's clock, the lines are being replayed.
    unit_s = unit_s or _unit_s(step, arrival_hz, 0.25)
    rate_hz = 1 / (step * (unit_s or (1.0 if step < FEWEST_MILLISECONDS else 1e-3)))
    # A clock in whole seconds shows a step of 1 for lines that are 1.3 s apart.
    rounding = float(last_digit(values)) / step
    if arrival_hz and ARRIVAL_ERROR < abs(rate_hz / arrival_hz - 1) < rounding / 2 + ARRIVAL_ERROR:
        return arrival_hz
    return rate_hz


def _steps(values: Sequence[Decimal]) -> list[float]:
    return [float(later - earlier) for earlier, later in pairwise(values)]


def _unit_s(step: float, rate_hz: float | None, tolerance: float) -> float | None:
    """Return the unit in which `step` is the time between two lines, if there is one."""
    for unit_s in CLOCK_UNITS_S.values():
        if rate_hz and math.isclose(1 / (step * unit_s), rate_hz, rel_tol=tolerance):
            return unit_s
    return None
