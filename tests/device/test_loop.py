"""The sniff loop alone, on scripted readings at 1 Hz: 5 of baseline and 10 of sniff."""

import math
from types import SimpleNamespace

import pytest

from tests.micropython import run_json

AIR, ODOUR = 10_000, 4_000
CYCLE = ["baseline", "ready", "sniffing", "recovering", "baseline", "ready"]


def play(*script, baseline=5, length=10, needed=(0,), other=None, **sniff):
    """Each step is a value of channel 0, None for its fault, or the name of a method to call.

    Channel 1 has the values of `other`, and channel 2 counts the readings.
    """
    config = {
        "rate_hz": 1,
        "warm_up_s": 8,
        "sniff": {"trigger": "onset", "recovery_s": 4, "interval_s": 60, "onset_percent": 3}
        | {"baseline_s": baseline, "sniff_s": length}
        | sniff,
        "channels": [{"role": "sensor"}, {"role": "sensor"}, {"role": "environment"}],
    }
    steps = [step for part in script for step in (part if isinstance(part, list) else [part])]
    seen = run_json(f"""
        import json
        from array import array
        from enose.loop import SniffLoop
        from enose.window import Window
        seen = dict(states=[], at=[], windows=[], firsts=[], notices=[], answers=[])
        class Listener:
            def enter(self, state):
                seen["states"].append(state)
                seen["at"].append(number)
            def begin(self): self.window = []
            def take(self, reading): self.window.append(reading[2])
            def finish(self):
                seen["windows"].append(self.window)
                seen["firsts"].append(loop.first)
            def miss(self, reason): seen["notices"].append("missed")
            def settle(self): seen["notices"].append("new_baseline")
        class Model:
            baseline_readings, readings = {baseline}, {baseline + length}
        config = {config}
        loop = SniffLoop(config, Window(config, Model, {list(needed)}), Listener())
        other, number = {other}, -1
        for step in {steps}:
            if isinstance(step, str):
                seen["answers"].append(getattr(loop, step)())
                continue
            number += 1
            values = [step, other[number] if other else {AIR}, number]
            faults = ["gone" if value is None else None for value in values]
            loop.feed(number, array("i", [value or 0 for value in values]), faults)
        print(json.dumps(seen))
    """)
    assert seen["firsts"] == [window[0] for window in seen["windows"]]
    return SimpleNamespace(**seen)


def span(start, stop):
    return list(range(start, stop))


def test_a_window_is_the_clean_air_before_the_onset_and_then_the_sniff():
    seen = play([AIR] * 30, [ODOUR] * 15, [AIR] * 30)
    assert seen.states == CYCLE
    assert seen.at[0] == 7
    assert seen.windows == [span(24, 39)]


def test_a_sniff_may_be_over_by_the_time_that_its_onset_is_known():
    seen = play([AIR] * 30, [ODOUR] * 15, length=2)
    assert seen.windows == [span(24, 31)]


def test_the_baseline_follows_slow_drift():
    drift = [AIR + 10 * i for i in range(1000)]
    seen = play(drift, [AIR] * 10)
    assert seen.windows == [span(994, 1009)]


def test_a_command_starts_a_sniff_only_when_ready():
    seen = play([AIR] * 10, "start", [AIR] * 20, "start", [ODOUR] * 3, "start", [ODOUR] * 9)
    assert seen.answers == [False, True, False]
    assert seen.windows == [span(24, 39)]


def test_a_timer_counts_from_start_to_start():
    seen = play([AIR] * 200, trigger="timer")
    assert [b - a for a, b in zip(seen.firsts, seen.firsts[1:], strict=False)] == [60, 60]


def test_an_odour_that_comes_with_no_trigger_never_enters_the_baseline():
    seen = play([AIR] * 30, [ODOUR] * 40, "start", [AIR] * 30, trigger="button")
    assert seen.answers == [False]
    assert seen.states == ["baseline", "ready", "recovering", "baseline", "ready"]


def test_a_slow_recovery_is_waited_out():
    tail = [round(AIR - (AIR - ODOUR) * math.exp(-t / 60)) for t in range(400)]
    seen = play([AIR] * 30, [ODOUR] * 10, tail)
    assert seen.states == CYCLE
    assert tail[seen.at[4] - 40] == pytest.approx(AIR - (AIR - ODOUR) / 16, abs=10)
    assert seen.notices == []


def test_a_sensor_that_never_returns_gets_a_new_baseline():
    seen = play([AIR] * 30, [ODOUR] * 10, [8_500] * 80, [ODOUR] * 10)
    assert seen.notices == ["new_baseline"]
    assert seen.windows == [span(24, 39), span(114, 129)]


def test_an_odour_left_in_place_for_minutes_is_not_taken_for_clean_air():
    seen = play([AIR] * 30, [ODOUR] * 240, [AIR] * 30)
    assert (seen.states, seen.notices) == (CYCLE, [])
    assert play([AIR] * 30, [ODOUR] * 400).notices == ["new_baseline"]
    assert play([AIR] * 30, [ODOUR] * 20, "renew_baseline", [ODOUR] * 20).states == CYCLE


def test_air_that_changes_during_the_baseline_starts_it_again():
    seen = play([ODOUR] * 14, [AIR] * 30, [ODOUR] * 10)
    assert seen.at[1] >= 14 + 15
    assert seen.windows == [span(38, 53)]


def test_a_fault_in_a_sniff_gives_no_window_and_keeps_the_old_baseline():
    seen = play([AIR] * 30, [ODOUR] * 5, [None] * 3, [ODOUR] * 40, [AIR] * 30, [ODOUR] * 10)
    assert seen.states[2:8] == ["sniffing", "fault", "warming", "recovering", "baseline", "ready"]
    assert seen.windows == [span(102, 117)]


@pytest.mark.parametrize(("away", "warming"), [(1, 0), (5, 4), (100, 7)])
def test_a_sensor_warms_for_as_long_as_it_was_away(away, warming):
    seen = play([AIR] * 30, [None] * away, [AIR] * 30)
    assert seen.states[2:] == ["fault", "warming", "baseline", "ready"]
    assert seen.at[4] - seen.at[3] == warming


def test_a_channel_that_is_not_needed_marks_the_onset_but_its_fault_stops_nothing():
    early = play([AIR] * 32, [ODOUR] * 8, other=[AIR] * 30 + [ODOUR] * 10)
    assert early.windows == [span(24, 39)]
    other = [AIR] * 25 + [None] * 5 + [2 * AIR] * 23 + [None] * 7
    assert play([AIR] * 50, [ODOUR] * 10, other=other).windows == [span(44, 59)]


def test_clips_follow_each_other_and_never_span_a_fault():
    seen = play([AIR] * 33, None, [AIR] * 15, "start", [AIR] * 10, baseline=0)
    assert seen.windows == [span(8, 18), span(18, 28), span(35, 45), span(49, 59)]


def stuck_at(values, limit=60):
    return run_json(f"""
        from enose.stuck import Stuck
        stuck = Stuck({limit})
        print([number for number, value in enumerate({values}) if stuck.feed(value)])
    """)


def test_a_noisy_channel_that_freezes_is_stuck_soon_and_until_it_moves():
    assert stuck_at([1, 2] * 20 + [7] * 15 + [1, 2]) == [52, 53, 54]
    assert stuck_at([7] * 14) == [12, 13]


def test_a_coarse_channel_may_rest_up_to_the_limit():
    assert stuck_at([1, 1, 2, 2] + [1] * 50 + [2] * 62) == [114, 115]
