"""The BME680 and BME688. The known answers come from Bosch's BME68x_SensorAPI 4.4.8."""

import pytest

from enose_deploy.rig import card_keys, check_same, describe, rig_text, with_duty_cycle
from enose_trainer.errors import EnoseError
from tests.deploy.rigs import WEATHER, chip, heater, load_text, make_rig, sample_rig
from tests.device.wired import run_wired

# Made-up constants, and a field with both parts' gas measurements, in place of the fake's own.
KNOWN = """
fake = wiring.parts[0]
def read_into(buffer, own=fake.read_into):
    own(buffer)
    known = {
        0x8A: "bc660300948e60d75800581b88ff281e000048f4a0f61e",
        0xE1: "3f5b2f002d14789c906520d1e212",
        0x00: "2d001600f0",
        0x1D: "80005573007a120052080000%s",
    }
    if fake._pointer in known:
        buffer[:] = bytes.fromhex(known[fake._pointer])
fake.read_into = read_into
"""


@pytest.mark.parametrize(
    ("part", "gas", "ohms"),
    [
        ("bme680", "0096370000", 59_078),
        ("bme688", "0000009637", 469_725),
        ("bme688", "0096370000", "bad reply"),
        ("bme688", "0000009617", "bad reply"),
        ("bme688", "0000009627", "heater unstable"),
        ("bme688", "0000000030", 102_400_000),
        ("bme688", "000000fffd", 5685),
        ("bme680", "0000300000", 12_976_914),
        ("bme680", "00ffff0000", 177),
    ],
)
def test_known_fields(tmp_path, part, gas, ohms):
    rig = make_rig(tmp_path, chip(part, heater((300, 100)), WEATHER))
    [(resistance, temperature, humidity, pressure)] = run_wired(rig, KNOWN % gas + "see(read())")
    assert resistance == ohms
    assert temperature == pytest.approx(26_339.6, abs=2)
    assert humidity == pytest.approx(45_136.9, abs=6)
    assert pressure == pytest.approx(100_564.2, abs=1.5)


def test_heater_registers_in_forced_mode(tmp_path):
    steps = heater((100, 63), (200, 100), (300, 150), (320, 1000), (400, 4032))
    script = "read()\nsee(*(list(wiring.parts[0].registers[k : k + 5]) for k in (0x5A, 0x64)))"
    codes, times = run_wired(make_rig(tmp_path, chip("bme680", steps), rate_hz=0.1), script)
    assert codes == [59, 84, 110, 115, 135]
    assert times == [0x3F, 0x59, 0x65, 0xBE, 0xFF]


def test_the_preset_sets_the_registers_that_boschs_parallel_example_does(tmp_path):
    script = "read()\nsee(list(wiring.parts[0].registers))"
    [registers] = run_wired(load_text(tmp_path, rig_text("bme688")), script)
    assert registers[0x5A:0x64] == [115, 59, 59, 59, 84, 84, 84, 115, 115, 115]
    assert registers[0x64:0x6E] == [5, 2, 10, 30, 5, 5, 5, 5, 5, 5]
    assert [registers[k] for k in (0x6E, 0x70, 0x71, 0x72, 0x74)] == [0x73, 0, 0xAA, 0x01, 0x56]


@pytest.mark.parametrize("part", ["bme680", "bme688"])
def test_the_integer_formulas_hold_over_the_chips_whole_range(tmp_path, part):
    weathers = [(-40, 5, 110_000), (0, 99, 30_000), (25, 50, 70_000), (85, 20, 101_325)]
    cases = [(6000 * 1.65**k, *weathers[k % 4]) for k in range(16)]
    rig = make_rig(tmp_path, chip(part, heater((300, 100)), WEATHER))
    readings = run_wired(rig, f"for wiring.parts[0].values in {cases}: see(read())")
    for (ohms, celsius, percent, pascals), reading in zip(cases, readings, strict=True):
        assert reading[0] == pytest.approx(ohms, rel=1e-3)
        assert reading[1:3] == pytest.approx([1000 * celsius, 1000 * percent], abs=15)
        assert reading[3] == pytest.approx(pascals, abs=2)


@pytest.mark.parametrize("name", ["bme680", "parallel"])
def test_an_unstable_heater_spoils_the_gas_channels_alone(tmp_path, name):
    [reading] = run_wired(
        sample_rig(tmp_path, name), "wiring.parts[0].heater_works = 0\nsee(read())"
    )
    assert reading[:3] == ["heater unstable"] * 3
    assert reading[3] == pytest.approx(22_000, abs=2)


def test_a_late_measurement_is_waited_for_and_a_stale_one_is_not_taken(tmp_path):
    script = """
        read()
        for k, wiring.parts[0].slowness in enumerate((1.3, 3)):
            wiring.set(0, 50_000 + 10_000 * k)
            see(read()[0])
    """
    late, hung = run_wired(make_rig(tmp_path, chip("bme680", heater((300, 100)))), script)
    assert late == pytest.approx(50_000, rel=1e-3)
    assert hung == "timed out"


@pytest.mark.parametrize(("register", "value"), [(0xD0, 0x60), (0xF0, 0)])
def test_another_chip_at_the_address_is_named_as_such(tmp_path, register, value):
    script = f"""
        fake = wiring.parts[0]
        def power_on(own=fake.power_on):
            own()
            fake.registers[{register}] = {value}
        fake.power_on = power_on
        see(read())
    """
    assert run_wired(sample_rig(tmp_path, "bme688"), script) == [["wrong chip"] * 6]


@pytest.mark.parametrize("late_ms", [0, 170, 290])
def test_parallel_mode_keeps_its_steps_in_order_when_fields_pile_up(tmp_path, late_ms):
    steps = heater((100, 140), (200, 140), (300, 140), (400, 140))
    rig = make_rig(tmp_path, chip("bme688", 'mode = "parallel"', steps), rate_hz=1.78)
    script = f"""
        for k in range(4): wiring.set(k, 10_000 * (k + 1))
        clock.on_sleep = lambda us: clock.advance({late_ms} * 1000 * (us > 50_000))
        for _ in range(140): see(read())  # past the wrap of the chip's count of measurements
    """
    for reading in run_wired(rig, script):
        assert reading == pytest.approx([10_000, 20_000, 30_000, 40_000], rel=1e-3)


def test_steps_that_a_busy_board_missed_are_faults_and_not_old_values(tmp_path):
    script = "see(read())\nclock.sleep_ms(1400)\nsee(read(), read())"
    before, stalled, after = run_wired(sample_rig(tmp_path, "parallel"), script)
    assert stalled[:3] == ["missed heater step", "missed heater step", before[2]]
    assert after == before


def test_a_chip_that_goes_on_without_measuring_gas_times_out(tmp_path):
    script = "see(read())\nwiring.parts[0].registers[0x71] &= 0x0F\nsee(read(), read(), read())"
    before, without_gas, _, after = run_wired(sample_rig(tmp_path, "parallel"), script)
    assert without_gas == ["timed out"] * 6
    assert after == before


@pytest.mark.parametrize("reading_clears_new", [True, False])
@pytest.mark.parametrize("ticks", [(5, 2, 10, 30, 5, 5, 5, 5, 5, 5), (1, 1, 1, 3), (4,)])
def test_a_repeated_field_is_neither_a_missed_step_nor_a_new_scan(
    tmp_path, ticks, reading_clears_new
):
    steps = heater(*((300, 140 * count) for count in ticks))
    scan_s = 0.14 * sum(ticks)
    rig = make_rig(tmp_path, chip("bme688", 'mode = "parallel"', steps), rate_hz=1 / scan_s)
    script = f"""
        wiring.parts[0].reading_clears_new = {reading_clears_new}
        for k in range({len(ticks)}): wiring.set(k, 10_000 * (k + 1))
        for _ in range(70): see(read())
    """
    for reading in run_wired(rig, script):
        assert reading == pytest.approx([10_000 * (k + 1) for k in range(len(ticks))], rel=1e-3)


# A real chip read about these ohms on its first heater step, in the five scans after each sleep.
AFTER_A_SLEEP = [59_000, 155_000, 185_000, 206_000, 219_000]
DUTY_CYCLE = f"""
fake = wiring.parts[0]
def fill(start, step, with_gas, own=fake._fill):
    fake.values[0] = {AFTER_A_SLEEP}[min(fake._measurements // 77, 4)]
    own(start, step, with_gas)
fake._fill = fill
"""


@pytest.mark.parametrize("slowness", [0.99, 1, 1.02])
def test_a_duty_cycle_gives_each_scan_once_and_switches_the_heater_off(tmp_path, slowness):
    rig = with_duty_cycle(load_text(tmp_path, rig_text("bme688")), 5, 10)
    script = f"""
fake.slowness = {slowness}
for _ in range(15): see([read()[0], sensors.scan, fake.heating, clock.now_us / 1e6])
"""
    ohms, scans, heating, seconds = zip(*run_wired(rig, DUTY_CYCLE + script), strict=True)
    assert ohms == pytest.approx(AFTER_A_SLEEP * 3, rel=1e-3)
    assert scans == (0, 1, 2, 3, 4) * 3
    assert heating == (True, True, True, True, False) * 3
    # In the logs of BME AI-Studio, this gap is 118.4 to 118.8 s.
    assert seconds[5] - seconds[4] == pytest.approx(118.6, abs=0.4)


def test_a_duty_cycle_starts_with_its_first_scan_after_a_stop(tmp_path):
    rig = with_duty_cycle(load_text(tmp_path, rig_text("bme688")), 5, 10)
    script = "read(), read()\nsensors.close()\nsee(read()[0], sensors.scan)"
    assert run_wired(rig, DUTY_CYCLE + script) == pytest.approx([AFTER_A_SLEEP[0], 0], rel=1e-3)


def test_recordings_keep_their_duty_cycle(tmp_path):
    plain = load_text(tmp_path, rig_text("bme688"))
    sleeping = load_text(tmp_path, rig_text("bme688") + "[duty_cycle]\nscans = 5\nsleeps = 10")
    assert with_duty_cycle(plain, 5, 10) == sleeping
    assert with_duty_cycle(sleeping, 1, 0) == plain
    assert card_keys(sleeping)["duty_cycle"] == {"scans": 5, "sleeps": 10}
    check_same(describe(sleeping), sleeping, "the folder")
    for then, now in ((plain, sleeping), (sleeping, plain)):
        with pytest.raises(EnoseError, match="duty_cycle was"):
            check_same(describe(then), now, "the folder")
    with pytest.raises(EnoseError, match=r"5 scans and 10 sleeps: .* needs a BME688"):
        with_duty_cycle(sample_rig(tmp_path, "bme688"), 5, 10)
