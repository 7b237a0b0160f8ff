"""Checking that a rig's chips can keep its rate, its windows and its duty cycle.

Mistakes are raised as ValueError. The loader adds the file's name to the message.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from enose_deploy.rig.parts import Driver, Rig

_RATE_TOLERANCE = 1.005
_SCAN_TOLERANCE = 0.01
_LONGEST_SLEEP_S = 86_400


def mark_slow_drivers(drivers: Sequence[Driver], rate_hz: float) -> tuple[Driver, ...]:
    """Set `holds` on each driver that cannot give a new value for every reading.

    The rate is refused if the board cannot keep it, or if every gas sensor would hold its value
    although a lower rate would suit it.
    """
    period_s = _RATE_TOLERANCE / rate_hz
    # A chip with a fixed pace delays only a few readings, and the next reading makes up for that.
    busy_s = sum(d.busy_s for d in drivers if not d.fixed_pace)
    marked = tuple(
        replace(d, holds=d.fixed_pace or max(busy_s + d.wait_s, d.cycle_s) > period_s)
        for d in drivers
    )
    keeps_up = any(_senses_gas(d) and (d.fixed_pace or not d.holds) for d in marked)
    if keeps_up and max(busy_s, *(d.busy_s for d in drivers)) <= period_s:
        return marked
    raise ValueError(f"rate_hz = {rate_hz:g} is too fast, because {_slowest_job(drivers, busy_s)}")


def check_windows(rig: Rig) -> None:
    """Refuse a sniff or a clip that cannot start, or that has too few readings."""
    sniff, clips = rig.sniff, rig.clips
    if sniff and not clips:
        odour_key, odour_s = "sniff.sniff_s", sniff.sniff_s
        _check_span("sniff.baseline_s", sniff.baseline_s, 2, rig.rate_hz)
        if sniff.trigger == "button" and rig.button_pin is None:
            raise ValueError('trigger = "button" needs a button_pin')
        whole_s = sniff.baseline_s + sniff.sniff_s + sniff.recovery_s
        if sniff.trigger == "timer" and (sniff.interval_s or 0) < whole_s:
            raise ValueError(
                f'trigger = "timer" needs an interval_s of at least {whole_s:g}, '
                "which is the time of a baseline, a sniff and its recovery"
            )
    elif clips and not sniff:
        odour_key, odour_s = "clips.window_s", clips.window_s
    else:
        raise ValueError("it needs either a table [sniff] or a table [clips], and not both")
    _check_span(odour_key, odour_s, 1, rig.rate_hz)
    for driver in rig.drivers:
        if driver.holds and _senses_gas(driver) and driver.update_s > max(odour_s, 1 / rig.rate_hz):
            name = next(channel.sensor for channel in driver.channels if channel)
            raise ValueError(
                f"{name} gives a new value only every {driver.update_s:.4g} s, so it could miss "
                f"the odour: set {odour_key} to at least {driver.update_s:.4g}"
            )


def check_duty_cycle(rig: Rig) -> None:
    """Refuse a duty cycle unless each reading is exactly one scan of a BME688."""
    if rig.duty_cycle is None:
        return
    sleepers = [driver for driver in rig.drivers if driver.can_sleep]
    if not sleepers:
        raise ValueError('a duty cycle needs a BME688 with mode = "parallel"')
    if rig.sniff:
        raise ValueError("a duty cycle needs [clips], because a sleep would interrupt a [sniff]")
    for driver in sleepers:
        if driver.holds or abs(rig.rate_hz * driver.cycle_s - 1) > _SCAN_TOLERANCE:
            raise ValueError(
                f"with a duty cycle, one reading is one scan of the heater profile, which takes "
                f"{driver.cycle_s:.4g} s: set rate_hz = {1 / driver.cycle_s:.4g}"
            )
    if rig.duty_cycle.sleeps / rig.rate_hz > _LONGEST_SLEEP_S:
        raise ValueError("the sleeps of a duty cycle must not last longer than a day")


def _senses_gas(driver: Driver) -> bool:
    return any(channel and channel.role == "sensor" for channel in driver.channels)


def _slowest_job(drivers: Sequence[Driver], busy_s: float) -> str:
    """Say what limits the rate, and give the rate at which every chip would keep up."""
    reading_s = max(max(busy_s + d.wait_s, d.busy_s) for d in drivers)
    cycle_s = max((d.cycle_s for d in drivers if not d.fixed_pace), default=0)
    slowest_s = max(reading_s, cycle_s)
    step = 10.0 ** (math.floor(-math.log10(slowest_s)) - 2)
    fastest_hz = math.floor(1 / slowest_s / step) * step
    job = "a heater cycle" if cycle_s > reading_s else "reading every chip"
    return f"{job} takes {slowest_s:.4g} s: set rate_hz = {fastest_hz:.3g} or less"


def _check_span(key: str, seconds: float, fewest_readings: int, rate_hz: float) -> None:
    if round(seconds * rate_hz) < fewest_readings:
        raise ValueError(
            f"{key} = {seconds:g} is too short for rate_hz = {rate_hz:g}: "
            f"make it at least {fewest_readings / rate_hz:.4g}"
        )
