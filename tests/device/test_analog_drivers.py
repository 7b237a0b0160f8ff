"""The ADCs, the multiplexer, the step from volts to ohms, and the heater cycle."""

import random

import pytest

from tests.deploy.rigs import BUSES, MQ7_CYCLE, chip, make_rig, sample_rig, sensors
from tests.device.wired import run_wired
from tests.micropython import run_json


def test_scaling_is_exact():
    rng = random.Random(0)
    cases = [
        (rng.randint(-(2**a), 2**a), rng.randint(-(2**b), 2**b), rng.randint(1, 2**c))
        for a, b, c in ([rng.randint(0, bits) for bits in (29, 29, 23)] for _ in range(500))
    ]
    source = f"from enose.drivers.arithmetic import scale\nprint([scale(*c) for c in {cases}])"
    assert run_json(source) == [a * b // c for a, b, c in cases]


def test_the_ads1115_gets_the_config_words_of_its_data_sheet(tmp_path):
    script = """
        from enose.drivers.ads1115 import Converter
        fake = wiring.converters[0]
        converter = Converter(config["chips"][0], machine.I2C(0, sda=None, scl=None))
        for position, volts in enumerate((2, 0.125, 0, 5)):
            fake.signals[position] = lambda: volts
            see([converter.microvolts(position), fake.config | 0x8000])
    """
    assert run_wired(sample_rig(tmp_path, "ads1115"), script) == [
        [2_000_000, 0xC383],
        [125_000, 0xD383],
        [-250, 0xE383],
        [4_095_875, 0xF383],
    ]


@pytest.mark.parametrize(("reference_v", "rate"), [(6.144, 860), (2.048, 64), (1.024, 475)])
def test_other_gains_and_speeds_give_the_same_ohms(tmp_path, reference_v, rate):
    keys = f"reference_v = {reference_v}\nsamples_per_s = {rate}"
    [[ohms]] = run_wired(make_rig(tmp_path, chip("ads1115", keys, sensors(2))), "see(read())")
    assert ohms == pytest.approx(20_000, rel=1e-3)


def test_a_slow_or_interrupted_conversion_is_never_given_to_the_next_input(tmp_path):
    script = """
        for k in range(4): wiring.set(k, 10_000 * (k + 1))
        fake = wiring.converters[0]
        fake.write(b"\\x01\\xf3\\x83")  # left converting input 3 by an earlier program
        see(read())
        for fake.slowness in (2, 4, 1000):
            see(read())
    """
    left_busy, slow, slower, hung = run_wired(sample_rig(tmp_path, "ads1115"), script)
    assert left_busy == slow == pytest.approx([10_000, 20_000, 30_000, 40_000], rel=1e-3)
    assert slower == hung == ["timed out"] * 4


def test_an_ads1115_that_loses_power_while_converting_is_noticed(tmp_path):
    script = "clock.on_sleep = lambda us: wiring.converters[0].power_on()\nsee(read())"
    assert run_wired(sample_rig(tmp_path, "ads1115"), script) == [["bad reply"] * 4]


def test_the_mcp3008_frame_and_its_null_bit(tmp_path):
    script = """
        def exchange(sent, received):
            see(list(sent))
            received[1], received[2] = second, 0x1D
        wiring.converters[0].exchange = exchange
        for second in (0xFA, 0x06):
            see(read())
    """
    keys = "cs_pin = 17\nreference_v = 2.048", sensors('5, unit = "V"')
    frame, good, _, bad = run_wired(make_rig(tmp_path, chip("mcp3008", *keys)), script)
    assert frame == [0x01, 0xD0, 0x00]
    assert good == [2 * 541 * 2000]  # 541 codes of 2 mV, behind a divider that halves
    assert bad == ["no answer"]


@pytest.mark.parametrize(
    ("divider", "volts", "ohms"),
    [
        ([], 1.0, 40_000),
        # A divider of 10 kΩ in all halves the load, and then passes on a quarter of its voltage.
        ([7500, 2500], 0.25, 20_000),
    ],
)
def test_ohms_follow_from_the_supply_the_load_and_the_divider(tmp_path, divider, volts, ohms):
    circuit = f"[circuit]\nsensor_supply_v = 5\nload_ohms = 10000\ndivider_ohms = {divider}\n"
    adc = chip("ads1115", "supply_v = 5", "level_shifter = true", sensors(0))
    rig = make_rig(tmp_path, adc, tables=BUSES + circuit)
    script = f"wiring.converters[0].signals[0] = lambda: {volts}\nsee(read())"
    assert run_wired(rig, script) == [[ohms]]


@pytest.mark.parametrize("name", ["adc", "ads1115", "mcp3008"])
def test_a_shorted_or_open_sensor_is_a_fault_of_its_channel_alone(tmp_path, name):
    script = "wiring.set(0, 0)\nwiring.set(1, 1e9)\nsee(read())"
    [(shorted, opened, sound, *_)] = run_wired(sample_rig(tmp_path, name), script)
    assert (shorted, opened) == ("saturated", "no signal")
    assert sound == pytest.approx(20_000, rel=0.01)


def test_values_beyond_the_adc_or_beyond_31_bits_are_faults(tmp_path):
    inputs = sensors(0, "1, load_ohms = 10_000_000, divider_ohms = [], sensor_supply_v = 3.3")
    rig = make_rig(tmp_path, chip("ads1115", "reference_v = 1.024", inputs))
    script = "wiring.set(0, 5000)\nwiring.set(1, 2e9)\nsee(read())"
    assert run_wired(rig, script) == [["saturated", "no signal"]]


def test_an_esp32_is_read_in_calibrated_microvolts_at_its_widest_range(tmp_path):
    rig = make_rig(
        tmp_path, chip("adc", sensors(34, 35)), board="esp32", tables="", top="circuit = {"
        "sensor_supply_v = 5, load_ohms = 10000, divider_ohms = [10000, 10000]}"
    )  # fmt: skip
    script = """
        class ADC:
            ATTN_11DB = 3
            def __init__(self, pin): self.signal, self.top = machine.signals[pin.number], 0.95
            def init(self, *, atten): self.top = 3.1 if atten == 3 else 0.95
            def read_uv(self): return round(min(self.signal(), self.top) * 1000) * 1000
        import enose.drivers.adc
        enose.drivers.adc.ADC = ADC
        sensors = Sensors(config)
        wiring.set(0, 2000)
        wiring.set(1, 200_000)  # 80 mV, where this ADC is not linear
        see(read())
    """
    [(ohms, faint)] = run_wired(rig, script)
    assert ohms == pytest.approx(2000, rel=0.005)
    assert faint == "no signal"


def test_two_multiplexers_share_their_select_pins(tmp_path):
    inputs = [f"{adc}, mux_input = {position}" for adc in (0, 1) for position in range(16)]
    rig = make_rig(
        tmp_path, chip("ads1115", "mux_pins = [6, 7, 8, 9]", sensors(*inputs)), rate_hz=1
    )
    [reading] = run_wired(rig, "for k in range(32): wiring.set(k, 1000 * (k + 1))\nsee(read())")
    assert reading == pytest.approx([1000 * (k + 1) for k in range(32)], rel=2e-3)


@pytest.mark.parametrize("adc_works", [True, False])
def test_the_mq7_is_heated_for_60_s_at_5_v_and_90_s_at_the_power_of_1_4_v(tmp_path, adc_works):
    rig = make_rig(tmp_path, chip("ads1115", sensors(f"0, {MQ7_CYCLE}")), rate_hz=0.001)
    script = f"""
        wiring.converters[0].plugged = {adc_works}
        start = clock.now_us
        def duty_u16(self, duty):
            see([(clock.now_us - start) / 1e6, 5 * (duty / 65535) ** 0.5])
        machine.PWM.duty_u16 = duty_u16
        while len(seen) < 6:
            clock.sleep_ms(sensors.poll())
    """
    seconds, volts = zip(*run_wired(rig, script), strict=True)
    assert seconds == pytest.approx([0, 60, 150, 210, 300, 360], abs=0.1)
    assert volts == pytest.approx([5, 1.4] * 3, abs=0.001)
