"""What holds for every driver: right values, a steady pace, faults and recovery."""

from itertools import pairwise

import pytest

from tests.deploy.rigs import CHIPS, MQ7_CYCLE, chip, heater, make_rig, sample_rig, sensors
from tests.device.wired import run_wired

# By unit: a value, and how much the next channel's differs from it.
SPREAD = {"ohm": (7000, 3100), "count": (200, 150), "C": (-8, 1), "%RH": (60, 1), "Pa": (9e4, 1)}


def distinct_values(rig):
    return [SPREAD[c.unit][0] + k * SPREAD[c.unit][1] for k, c in enumerate(rig.channels)]


def in_units(rig, reading):
    return [value / 10**c.decimals for value, c in zip(reading, rig.channels, strict=True)]


@pytest.mark.parametrize("name", CHIPS)
def test_each_channel_reads_its_own_input_from_the_first_reading(tmp_path, name):
    rig = sample_rig(tmp_path, name)
    values = distinct_values(rig)
    script = f"for k, value in enumerate({values}): wiring.set(k, value)\nsee(read(), read())"
    for reading in run_wired(rig, script):
        assert in_units(rig, reading) == pytest.approx(values, rel=0.006)


@pytest.mark.parametrize("name", CHIPS)
def test_an_unplugged_part_is_a_fault_until_it_is_back(tmp_path, name):
    script = """
        see(read())
        wiring.unplug(0)
        read_for(10)
        see(read(), list(sensors.reading))
        wiring.plug(0)
        read_for(10)
        see(read())
    """
    before, during, kept, after = run_wired(sample_rig(tmp_path, name), script)
    assert during[0] in ("no signal", "no answer")
    assert kept == before
    assert after == before


@pytest.mark.parametrize("name", CHIPS)
def test_a_loss_of_power_between_two_polls_never_gives_a_wrong_value(tmp_path, name):
    script = """
        part = wiring.converters.get(0) or wiring.parts[0]
        see(read())
        for polls in range(12):
            for _ in range(polls):
                clock.sleep_ms(sensors.poll())
            part.unplug()
            part.plug()
            see(read(), read(), read())
        see(read_for(10))
    """
    first, *later = run_wired(sample_rig(tmp_path, name), script)
    assert later[-1] == first
    if name != "grove_v2":  # It has no way to show that its heaters went off within a reading.
        for reading in later:
            assert all(
                v == good or isinstance(v, str) for v, good in zip(reading, first, strict=True)
            )


def test_a_missing_chip_leaves_the_others_reading(tmp_path):
    chips = (
        chip("ads1115", sensors(0, 1))
        + chip("ads1115", "address = 0x49", sensors(0, prefix="t"))
        + chip("mcp3008", "cs_pin = 17", sensors(0, prefix="u"))
        + chip("sht4x")
    )
    script = """
        for channel in (0, 3): wiring.converters[channel].unplug()
        see(read())
        for channel in (0, 3): wiring.converters[channel].plug()
        see(read())
    """
    missing, whole = run_wired(make_rig(tmp_path, chips), script)
    assert missing == ["no answer", "no answer", whole[2], "no answer", *whole[4:]]
    assert whole[:4] == pytest.approx([20_000] * 4, rel=0.01)


def test_the_pace_holds_across_the_wrap_of_the_ticks(tmp_path):
    rig = make_rig(tmp_path, chip("ads1115", sensors(0, 1)), rate_hz=18.5)
    seen = run_wired(rig, "for _ in range(371):\n read()\n see((clock.now_us, clock.ticks_ms()))")
    times_us, ticks = zip(*seen, strict=True)
    assert ticks[-1] < ticks[0]
    assert times_us[-1] - times_us[0] == pytest.approx(20e6, abs=2000)
    assert all(abs(b - a - 1e6 / 18.5) < 2500 for a, b in pairwise(times_us))


def test_polling_early_never_cuts_a_chips_wait_short(tmp_path):
    script = """
        for _ in range(5):
            while sensors.poll():
                clock.advance(70)
            see(list(sensors.faults))
    """
    assert run_wired(make_rig(tmp_path, chip("sgp40"), rate_hz=20), script) == [[None]] * 5


def test_missed_readings_are_not_made_up_in_a_burst(tmp_path):
    script = "read()\nclock.sleep(60)\nfor _ in range(3):\n read()\n see(clock.now_us)"
    times_us = run_wired(sample_rig(tmp_path, "ads1115"), script)
    assert [b - a for a, b in pairwise(times_us)] == pytest.approx([500_000] * 2, abs=2000)


@pytest.mark.parametrize("name", CHIPS)
def test_a_poll_is_brief_and_the_fastest_rate_allowed_is_kept(tmp_path, name):
    rig = sample_rig(tmp_path, name)
    drivers = [driver for driver in rig.drivers if not driver.fixed_pace]
    reading_s = sum(d.busy_s for d in drivers) + max((d.wait_s for d in drivers), default=0)
    period_s = max(reading_s, 0.01, *(d.cycle_s for d in drivers))
    script = """
        read(), read()
        start, longest, readings = clock.now_us, 0, 0
        while readings < 10:
            before = clock.now_us
            wait = sensors.poll()
            longest = max(longest, clock.now_us - before)
            readings += not wait
            clock.sleep_ms(wait)
        see(longest, clock.now_us - start)
    """
    longest_us, total_us = run_wired(
        make_rig(tmp_path, CHIPS[name][1], rate_hz=1 / period_s), script
    )
    assert longest_us < 25_000
    assert total_us / 10e6 == pytest.approx(period_s, rel=0.02)


@pytest.mark.parametrize("sleeps", [1, 2, 3, 5, 8, 13, 30])
def test_ctrl_c_gets_through_and_closing_leaves_every_heater_off(tmp_path, sleeps):
    chips = (
        chip("grove_v2")
        + chip("sgp40")
        + chip("sgp30")
        + chip("ens160")
        + chip("bme680", heater((300, 1000)))
        + chip("bme688", "address = 0x77", 'mode = "parallel"', heater((300, 280)))
        + chip("ads1115", sensors(f"0, {MQ7_CYCLE}", 1))
    )
    script = f"""
        def heating():
            return [wiring.parts[k].heating for k in (0, 4, 5, 7, 9, 10)] + [machine.duties[10] > 0]
        def press(us, slept=[]):
            slept.append(us)
            if len(slept) == {sleeps}:
                see(any(heating()))
                raise KeyboardInterrupt
        clock.on_sleep = press
        try:
            read()
        except KeyboardInterrupt:
            sensors.close()
            see(any(heating()))
        see(read())
    """
    before, after, again = run_wired(make_rig(tmp_path, chips, rate_hz=0.005), script)
    assert (before, after) == (True, False)
    assert not any(isinstance(value, str) for value in again)


def test_closing_passes_over_a_chip_that_is_gone(tmp_path):
    rig = make_rig(tmp_path, chip("sgp40") + chip("grove_v2"))
    script = "read()\nwiring.unplug(0)\nsensors.close()\nsee(wiring.parts[1].heating)"
    assert run_wired(rig, script) == [False]


def test_asyncio_sleeps_on_the_simulated_clock(tmp_path):
    script = """
        import asyncio, time
        clock.install()
        start = time.time()
        async def wake_after(seconds):
            await asyncio.sleep(seconds)
            see(time.time() - start)
        async def main():
            await asyncio.gather(wake_after(7200), wake_after(3600))
        asyncio.run(main())
    """
    assert run_wired(sample_rig(tmp_path, "adc"), script) == pytest.approx([3600, 7200], abs=2)
