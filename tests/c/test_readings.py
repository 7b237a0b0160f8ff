"""How the C library takes readings: their times, their scale and their faults."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from enose_export.arithmetic import WIDE
from enose_trainer.data.dataset import DutyCycle
from enose_trainer.features.frontend import Timing
from tests.c.building import HERE, library_in, run, sources
from tests.export.networks import random_nose

WORKING, NO_READING, RAIL, STUCK, LATE = range(5)


@pytest.fixture(scope="module")
def library(sanitised, tmp_path_factory):
    """A clip model at 3 Hz that sleeps for 2 periods after every 4 scans."""
    folder = tmp_path_factory.mktemp("readings")
    nose = random_nose("tanh", 1, timing=Timing("clips", 3.0, (0, 8, 16)))
    frontend = replace(nose.frontend, peak=nose.frontend.peak + 1000)
    return build(sanitised, folder, replace(nose, frontend=frontend, duty_cycle=DutyCycle(4, 2)))


def build(sanitised, folder, nose):
    bundle, model = library_in(folder, nose)
    trained = sources(bundle) / "enose_trained.c"
    program = sanitised(folder / "readings", HERE / "readings.c", trained, include=trained.parent)

    def ask(kind, pairs):
        given = "".join(f"{kind} {a} {b}\n" for a, b in pairs).encode()
        return np.loadtxt(run(program, input=given).stdout.splitlines(), dtype=int, ndmin=2)

    return ask, model


def test_a_value_is_scaled_and_rounded_as_on_the_desktop(library):
    ask, model = library
    values = [0, 1, -1, 5, 15, 25, -15, -25, 1023, 53_687_091, 53_687_092, 2**31 - 1, -(2**31)]
    pairs = [(value, power) for value in values for power in range(-20, 14)]
    exact = (value * Fraction(10) ** (power + model.exponents[0]) for value, power in pairs)
    assert ask("s", pairs)[:, 0].tolist() == [min(max(round(x), -WIDE), WIDE) for x in exact]


def test_seconds_become_readings_at_the_average_rate(library):
    assert library[0]("w", [(0, 0), (60, 0), (86_400, 0)])[:, 0].tolist() == [0, 120, 172_800]


def test_readings_keep_the_rate_and_the_duty_cycle_while_the_clock_wraps(library):
    start = 2**32 - 30_000
    taken = library[0]("t", [(start + ms, 100 + ms % 701) for ms in range(59_900)])
    periods = [period for period in range(180) if period % 6 < 4]
    np.testing.assert_allclose(taken[:, 0] - start, np.array(periods) * 1000 / 3, atol=1.01)
    assert not taken[:, 1].any() and taken[:, 2].sum() == 7


def test_a_sketch_that_is_too_slow_gets_no_verdict(library):
    taken = library[0]("t", [(700 * step, 100 + step) for step in range(200)])
    assert LATE in taken[:, 1] and not taken[:, 2].any()


@pytest.mark.parametrize(("count", "fault"), [(0, RAIL), (1023, RAIL), (500, STUCK)])
def test_a_rail_or_a_stuck_channel_gives_no_verdict(library, count, fault):
    taken = library[0]("t", [(ms, count) for ms in range(0, 100_000, 50)])
    assert (taken[12:, 1] == fault).all() and not taken[:, 2].any()


def test_a_quiet_count_may_rest_in_clean_air_but_not_through_a_sniff(sanitised, tmp_path):
    timing = Timing("sniffs", 2.0, (10, 20, 30), onset_delay=0)
    nose = random_nose("tanh", 2, timing=timing)
    frontend = replace(nose.frontend, peak=nose.frontend.peak + 1000)
    ask, _ = build(sanitised, tmp_path, replace(nose, frontend=frontend))

    def run_day(first, second):
        return ask("t", [(500 * n, count) for n, count in enumerate(first + 10_000 * second)])

    rest = np.full(1000, 200)
    odour = np.concatenate([rest, 300 + np.arange(40) // 2])
    healthy = run_day(odour, odour)
    assert not healthy[:, 1].any() and healthy[:, 2].sum() == 1
    dead = run_day(np.full_like(odour, 200), odour)
    assert not dead[:1010, 1].any() and (dead[1020:, 1] == STUCK).all() and not dead[:, 2].any()
    for_ever = run_day(np.tile(rest, 4), np.tile(rest, 4))
    assert np.flatnonzero(for_ever[:, 1] == STUCK).tolist() == list(range(3600, 4000))
