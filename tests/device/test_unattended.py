"""The outputs, the watchdog, errors in the user's code, and the handle that does not block."""

import json
from textwrap import dedent

import pytest

from bench.month import simulate_days
from enose_deploy.virtual.hardware import HARDWARE
from tests.device.instrument import clip_nose, install, live, pick
from tests.micropython import run
from tests.noses import sniff_nose

READY, FAULT, UNKNOWN, GIN, PUMP = PINS = (16, 17, 18, 19, 15)
OUTPUTS = {"ready": READY, "fault": FAULT, "unknown": UNKNOWN, "active_low": False}
OUTPUTS["labels"] = {"gin": GIN, "brandy": GIN}

HANDLE = """
import clock
clock.install()
import asyncio, json, machine, random, time
from enose import app
from wiring import Wiring

wiring = Wiring(json.load(open("rig.json")))
SNIFFS = json.load(open("sniffs.json"))
script = []

def breathe():
    ohms = script.pop(0) if script else SNIFFS["gin"][0]
    for channel, value in enumerate(ohms):
        wiring.set(channel, value * random.uniform(0.995, 1.005))

def on_event(event):
    if event["event"] == "reading":
        breathe()

def run_until(test):
    while not test():
        time.sleep_ms(nose.step())

def note(value):
    print(json.dumps(dict(event="note", value=value)))

breathe()
nose = app.load(".", "taught", on_event)
nose.command("readings on")
"""


def handle(folder, code):
    """The events of a run in which `code` drives the handle `nose`."""
    printed = run(HANDLE + dedent(code), path=HARDWARE.modules, cwd=folder)
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("active_low", [False, True])
def test_outputs_follow_the_verdict_and_go_safe_on_a_fault_and_at_a_stop(tmp_path, active_low):
    install(tmp_path, sniff_nose(), outputs=OUTPUTS | {"active_low": active_low})
    day = f"""
        pins = {PINS[:4]}
        yield from air(1)
        on(pins)
        yield from air(40)
        on(pins)
        for odour in ("gin", "tea", "rum", "gin"):
            yield from SNIFFS[odour][10:]
            yield from air(2)
            on(pins)
            yield from air(50)
            on(pins)
        yield from SNIFFS["gin"][10:]
        wiring.unplug(3)
        yield from air(5)
        on(pins)
        wiring.plug(3)
        yield from air(80)
        yield from SNIFFS["gin"][10:]
        yield from air(2)
        on(pins)
    """
    *high, at_stop = pick(live(tmp_path, day), "note", "value")
    high.append([pin for pin in PINS[:4] if at_stop["levels"][str(pin)]])
    on = [[pin for pin in PINS[:4] if (pin in pins) != active_low] for pins in high]
    verdicts = [[GIN], [READY], [UNKNOWN], [READY], [], [READY], [GIN], [READY]]
    assert on == [[], [READY], *verdicts, [FAULT], [GIN], []]


def test_the_last_verdict_is_taken_back_when_a_sample_comes_too_soon(tmp_path):
    install(tmp_path, sniff_nose(), outputs=OUTPUTS)
    day = f"""
        yield from air(40)
        for too_soon in (SNIFFS["rum"][10:25], None):
            yield from SNIFFS["gin"][10:]
            yield from air(6)
            on([{GIN}])
            if too_soon:
                yield from too_soon
            else:
                say("sniff")
            on([{GIN}])
            yield from air(80)
    """
    events = live(tmp_path, day)
    assert pick(events, "note", "value")[:-1] == [[GIN], [], [GIN], []]
    assert pick(events, "notice", "notice") == ["missed", "not_ready"]
    assert pick(events, "cleared", "cause") == ["missed", "missed"]
    assert pick(events, "verdict", "label") == ["gin", "gin"]


def test_the_pins_of_a_clip_model_do_not_flicker_between_clips(tmp_path):
    install(tmp_path, clip_nose(), outputs=OUTPUTS, pump_pin=PUMP)
    extra = f"""
        for pin in {PINS}:
            machine.on_change[pin] = lambda level, pin=pin: note([pin, level])
    """
    events = live(tmp_path, "yield from air(63, SNIFFS['gin'][36])", extra)
    changes = pick(events, "note", "value")[:-1]
    assert len(pick(events, "verdict", "label")) == 6
    assert sorted(changes) == [[pin, level] for pin in (PUMP, READY, GIN) for level in (0, 1)]


def test_an_error_in_the_users_code_is_an_event_and_the_loop_goes_on(tmp_path):
    install(tmp_path, sniff_nose(), outputs=OUTPUTS)
    extra = """
        def hook(event):
            if event["event"] in ("verdict", "error"):
                event["no such key"]
    """
    day = f"""
        yield from air(40)
        say("divide 0")
        say("divide zero")
        yield from sniff("gin")
        yield from sniff("rum")
        on({PINS[:4]})
    """
    events = live(tmp_path, day, extra)
    assert pick(events, "verdict", "label") == ["gin", "rum"]
    assert pick(events, "error", "source") == ["command", "on_event", "on_event", "on_event"]
    assert pick(events, "error", "text")[:2] == [
        "ZeroDivisionError: divide by zero",
        "KeyError: no such key",
    ]
    assert len(pick(events, "refused", "text")) == 1
    assert pick(events, "note", "value")[0] == [READY]


def test_a_loop_of_the_users_own_steps_the_nose_and_is_never_blocked(tmp_path):
    install(tmp_path, sniff_nose())
    code = """
        note(nose.readings()["s1"])
        longest_us = 0
        def ready():
            global longest_us
            before = clock.now_us
            nose.step()
            longest_us = max(longest_us, clock.now_us - before)
            return nose.state() == "ready"
        run_until(ready)
        note([longest_us, nose.readings()["s1"] / SNIFFS["gin"][0][0], nose.verdict()])
        nose.sniff()
        script.extend([SNIFFS["gin"][0]] * 6 + SNIFFS["rum"][10:])
        run_until(nose.verdict)
        note(nose.verdict()["label"])
    """
    before, (longest_us, ratio, verdict), label = pick(handle(tmp_path, code), "note", "value")
    assert (before, verdict, label) == (None, None, "rum")
    assert ratio == pytest.approx(1, abs=0.02)
    assert longest_us < 25_000  # This is the time that the transfers on the bus take.


def test_the_nose_runs_beside_other_asyncio_tasks_and_stops_when_cancelled(tmp_path):
    install(tmp_path, sniff_nose(), outputs=OUTPUTS)
    code = f"""
        async def main():
            task = asyncio.create_task(nose.run_async())
            turns = 0
            while not nose.verdict() and turns < 10_000:
                if nose.state() == "ready" and not script:
                    script.extend(SNIFFS["gin"][10:])
                await asyncio.sleep_ms(50)
                turns += 1
            note([turns / nose.instrument.number, machine.levels[{GIN}]])
            task.cancel()
            await asyncio.sleep_ms(200)
            note(machine.levels[{GIN}])

        asyncio.run(main())
    """
    (turns_per_reading, on), off = pick(handle(tmp_path, code), "note", "value")
    assert turns_per_reading > 8
    assert (on, off) == (1, 0)


def test_a_pause_that_spoils_a_sniff_is_reported(tmp_path):
    install(tmp_path, sniff_nose())
    code = """
        for state in ("ready", "sniffing"):
            run_until(lambda: nose.state() == state)
            time.sleep(3)
            nose.sniff()
            nose.step()
    """
    assert pick(handle(tmp_path, code), "notice", "notice") == ["held_up", "not_ready"]


@pytest.mark.parametrize(("error", "restarts"), [("KeyboardInterrupt", False), ("OSError", True)])
def test_the_watchdog_is_fed_and_restarts_the_board_only_after_a_crash(tmp_path, error, restarts):
    install(tmp_path, sniff_nose(), watchdog=True, outputs=OUTPUTS)
    code = f"""
        restarts = []
        def on_sleep(_):
            if time.ticks_diff(time.ticks_ms(), machine.watchdog.fed_ms) > machine.watchdog.timeout:
                restarts.append(machine.levels[{READY}])

        note(machine.watchdog is None)
        clock.on_sleep = on_sleep
        try:
            with nose:
                run_until(lambda: nose.state() == "ready")
                note([restarts, machine.levels[{READY}]])
                raise {error}
        except {error}:
            nose.step()
            time.sleep(600)
            note([restarts, machine.levels[{READY}]])
    """
    after = [[0] * restarts, 0]
    assert pick(handle(tmp_path, code), "note", "value") == [True, [[], 1], after]


def test_a_button_that_bounces_when_it_is_let_go_keeps_the_verdict(tmp_path):
    install(tmp_path, sniff_nose(), button_pin=14)
    code = """
        run_until(lambda: nose.state() == "ready")
        machine.levels[14] = 0
        script.extend(SNIFFS["gin"][10:])
        run_until(nose.verdict)
        for machine.levels[14] in (1, 0, 1, 0, 1):
            nose.step()
            time.sleep_ms(3)
        note(nose.verdict()["label"])
    """
    assert pick(handle(tmp_path, code), "note", "value") == ["gin"]


def test_hours_of_drift_faults_errors_and_a_power_cut_leave_the_loop_running():
    counts = simulate_days(0.15, round_s=300, cuts=1)
    assert min(counts["faults"], counts["errors"]) >= 5
    assert counts["right"] >= counts["presented"] - 1 > 30
    assert [counts[name] for name in ("stuck_on", "not_ready", "unfed", "heap_growth")] == [0] * 4
