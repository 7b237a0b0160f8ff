"""Reading and checking rig files."""

import json
import re
import shutil
import tomllib

import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from enose_deploy.rig import PRESETS, board_config, describe, driver_files, load_rig, rig_text
from enose_deploy.rig.boards import BOARDS, board_named
from enose_deploy.virtual.hardware import HARDWARE
from enose_trainer.errors import EnoseError
from tests.deploy.rigs import (
    BUSES,
    CHIPS,
    CIRCUIT,
    CLIPS,
    MQ7_CYCLE,
    SNIFF,
    chip,
    heater,
    load_text,
    make_rig,
    rig_toml,
    sample_rig,
    sensors,
)
from tests.device.wired import run_wired
from tests.micropython import DEVICE

ADS = chip("ads1115", sensors(0))
MQ7 = chip("ads1115", sensors(f"0, {MQ7_CYCLE}"))
DUTY = "[duty_cycle]\nscans = 5\nsleeps = 10\n"
OWN_CHANNEL = 'channels = [{name = "x", unit = "ppm"}]'


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("preset", PRESETS)
def test_presets_are_sound_also_with_their_options_switched_on(tmp_path, caplog, preset, board):
    text = rig_text(preset, board)
    assert load_text(tmp_path, text).board == board
    rig = load_text(
        tmp_path, re.sub(r"^# (\w+ = |\[\[?\w+\]\]?$)", r"\1", text, flags=re.MULTILINE)
    )
    assert None not in (rig.pump_pin, rig.button_pin, rig.outputs)
    assert rig.watchdog
    assert not caplog.records


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_read_without_a_fault(tmp_path, preset):
    [reading] = run_wired(load_text(tmp_path, rig_text(preset)), "see(read())")
    assert {type(value) for value in reading} == {int}


@pytest.mark.parametrize("name", CHIPS)
def test_the_files_of_a_rig_are_just_those_that_it_imports(tmp_path, name):
    rig = sample_rig(tmp_path, name)
    script = """
        import sys
        read()
        see(*(module.__file__ for name, module in sys.modules.items() if name.startswith("enose.")))
    """
    assert set(run_wired(rig, script)) == {str(DEVICE / file) for file in driver_files(rig)}


@pytest.mark.parametrize(
    ("chips", "parts", "message"),
    [
        (chip("adc", sensors(15)), {}, "input 15 of s0 is not an ADC input.*26, 27, 28"),
        (chip("adc", sensors(29)), {}, "input 29 of s0 is not an ADC"),
        (chip("adc", sensors(25)), {"board": "esp32", "tables": CIRCUIT}, "25 of s0 is not an"),
        (chip("ads1115", sensors(4)), {}, "input 4 of s0 is not an ADC input.*0, 1, 2, 3"),
        (chip("ads1115", sensors(1, 1)), {}, "s0 and s1 are on the same input"),
        (chip("adc", "mux_pins = [6]", sensors(26, "26, mux_input = 1")), {}, "the same input"),
        (chip("adc", "mux_pins = [6]", sensors("26, mux_input = 4")), {}, "needs 3 mux_pins"),
        (ADS + chip("ads1115", sensors(0, prefix="t")), {}, r"\[1\].*\[2\].*address 0x48"),
        (ADS + chip("sht3x") + chip("sht4x"), {}, "both have the address 0x44"),
        (chip("ads1115", sensors("0, divider_ohms = []")), {}, "5 V on .* 3.3 V, and has no div"),
        (chip("adc", sensors("26, divider_ohms = [1000, 9000]")), {}, "4.5 V .* even with its"),
        (chip("ads1115", "supply_v = 5", sensors(0)), {}, "level shifter"),
        (chip("mcp3008", "cs_pin = 17", "reference_v = 5", sensors(0)), {}, "above supply_v"),
        (chip("ads1115", "reference_v = 3.3", sensors(0)), {}, "full scale is one of"),
        (
            chip("adc", "reference_v = 3.3", sensors(32)),
            {"board": "esp32", "tables": CIRCUIT},
            "remove reference_v",
        ),
        (ADS, {"tables": BUSES}, "s0 has no sensor_supply_v"),
        (ADS, {"tables": CIRCUIT}, r"needs a table \[i2c\]"),
        (ADS, {"top": "pump_pin = 4"}, "GPIO 4 is used twice: by pump_pin and by i2c.sda"),
        (chip("adc", sensors(26)), {"top": "button_pin = 26"}, "GPIO 26 is used twice"),
        (ADS, {"top": "pump_pin = 23"}, "no free GPIO 23"),
        (ADS, {"top": "pump_pin = true"}, "pump_pin.*integer"),
        (ADS, {"board": "esp32", "top": "button_pin = 34"}, "GPIO 34 .* only an input"),
        (ADS, {"board": "uno"}, "should be one of pico"),
        (ADS, {"tables": CIRCUIT + "[i2c]\nsda = 5\nscl = 4\n"}, "no I2C with sda = 5"),
        (ADS, {"tables": CIRCUIT + BUSES + "[i2c2]\nsda = 8\nscl = 9\n"}, "one controller"),
        (ADS, {"tables": CIRCUIT + BUSES.replace("16", "12")}, "no SPI on these pins"),
        (ADS, {"rate_hz": 100}, "reading every chip takes .* set rate_hz = 79.4 or less"),
        (MQ7, {}, "heater cycle takes 150 s: set rate_hz = 0.00666 or"),
        (CHIPS["mq7"][1], {"timing": SNIFF}, "s0 gives a new value only every 150 s.*sniff_s"),
        (chip("adc", sensors("26, divider_ohms = [1000000, 100]")), {}, "reads nothing below"),
        (ADS + chip("dht22", "pin = 5"), {}, "GPIO 5 is used twice: .* the data line of"),
        (chip("dht22", "pin = 34"), {"board": "esp32", "tables": ""}, "34 .* only an input"),
        (ADS + "[outputs]\nready = 4", {}, "GPIO 4 is used twice: by outputs.ready"),
        (ADS + "[outputs]\nfault = 9\nlabels.gin = 9", {}, "fault and by the output for 'gin'"),
        (ADS + "[outputs]\nunknown = 35", {"board": "esp32"}, "GPIO 35 .* only an input"),
        (ADS + "[outputs]\nlabels.gin = 25", {}, "no free GPIO 25"),
        (ADS + DUTY, {}, "duty cycle needs a BME688"),
        (CHIPS["parallel"][1] + DUTY, {"rate_hz": 0.5}, "set rate_hz = 0.7143"),
        (CHIPS["parallel"][1] + DUTY, {"rate_hz": 0.71, "timing": SNIFF}, r"needs \[clips\]"),
        (chip("ads1115", sensors("0, " + MQ7_CYCLE.replace("1.4", "9"))), {}, "above the heater's"),
        (
            chip("ads1115", sensors(f"0, {MQ7_CYCLE}", "1, " + MQ7_CYCLE.replace("10", "26"))),
            {},
            "GPIO 10 and 26 share a PWM",
        ),
        (ADS, {"timing": ""}, r"either a table \[sniff\] or"),
        (ADS, {"timing": SNIFF + CLIPS}, "not both"),
        (ADS, {"timing": SNIFF + 'trigger = "button"\n'}, "needs a button_pin"),
        (ADS, {"timing": SNIFF + 'trigger = "timer"\ninterval_s = 30\n'}, "at least 35"),
        (ADS, {"timing": SNIFF, "rate_hz": 0.1}, "baseline_s = 5 is too short.*at least 20"),
        (chip("bme680", 'mode = "parallel"', heater((300, 140))), {}, "only the BME688"),
        (chip("bme688", 'mode = "parallel"', heater((300, 150))), {}, "multiple of 140 ms"),
        (chip("bme688", heater((300, 5000))), {}, "up to 4032 ms"),
        (chip("bme688", heater((450, 100))), {}, "celsius.*400"),
        (chip("sht4x"), {}, "no gas sensor"),
        (ADS + chip("sgp40", 'name = "S0"'), {}, "2 channels are named 's0'"),
        (chip("sgp40", 'name = "Label"'), {}, "own column 'label'"),
        (ADS + chip("bme680", 'name = "s0"', heater((300, 99))), {}, "two sensors are named 's0'"),
        (chip("sgp40", r'name = "a\u001b[2J"'), {}, "control character"),
        (chip("sgp40", "adress = 0x59"), {}, "did you mean 'address'"),
        (chip("os"), {}, "driver should be one of adc, .*not 'os'"),
        (chip("own", 'file = "../x.py"', OWN_CHANNEL), {}, "file.*pattern"),
        (chip("own", 'file = "x.py"', OWN_CHANNEL), {}, "x.py is not in the rig file's folder"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_mistakes_are_refused_with_their_place(tmp_path, chips, parts, message):
    with pytest.raises(EnoseError, match=f"rig.toml: .*{message}"):
        make_rig(tmp_path, chips, **parts)


@pytest.mark.parametrize("supply_v", [3.7, 5, 6.6, 12])
def test_the_suggested_divider_is_accepted(tmp_path, supply_v):
    sensor = f"26, sensor_supply_v = {supply_v}, "
    with pytest.raises(EnoseError) as refusal:
        make_rig(tmp_path, chip("adc", sensors(sensor + "divider_ohms = []")))
    divider = str(refusal.value).partition("such as ")[2]
    assert make_rig(tmp_path, chip("adc", sensors(sensor + divider))).channels


def test_heater_current_is_added_up_and_weighed_against_usb(tmp_path, caplog):
    light = sensors('0, part = "MQ-3"', '1, part = "TGS2600"', "2, heater_ma = 30")
    assert make_rig(tmp_path, chip("ads1115", light)).heater_ma == 160 + 42 + 30
    heavy = chip("ads1115", sensors(0, 1, 2))
    make_rig(tmp_path, heavy, top='heater_power = "external"')
    assert not caplog.records
    make_rig(tmp_path, heavy)
    assert "480 mA, and USB" in caplog.text


def test_a_signal_beyond_the_adcs_range_gets_a_warning(tmp_path, caplog):
    make_rig(tmp_path, chip("ads1115", "reference_v = 1.024", sensors(0)))
    assert "s0 can give 2.5 V, and its ADC reads only up to 1.02 V" in caplog.text


def test_a_picos_controllers_follow_from_the_pins(tmp_path):
    buses = "[i2c]\nsda = 2\nscl = 7\n[i2c2]\nsda = 20\nscl = 21\n"
    buses += "[spi]\nmiso = 12\nsck = 10\nmosi = 11\n"
    chips = ADS + chip("ads1115", 'bus = "i2c2"', sensors(0, prefix="t"))
    rig = make_rig(tmp_path, chips, tables=buses + CIRCUIT)
    assert {name: bus["id"] for name, bus in rig.buses.items()} == {"i2c": 1, "i2c2": 0, "spi": 1}
    [reading] = run_wired(rig, "wiring.set(1, 5000)\nsee(read())")
    assert reading == pytest.approx([20_000, 5000], rel=1e-3)


def test_a_name_reaches_the_board_as_text(tmp_path):
    name = "\"');raise SystemExit#{0}\\酒"
    rig = make_rig(tmp_path, chip("sgp40", f"name = {json.dumps(name)}"))
    assert run_wired(rig, 'see(config["channels"][0]["name"], read())') == [name, [300]]


def manual_examples(language):
    page = (DEVICE.parent / "docs" / "rig.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_manuals_chips_work(tmp_path):
    rig = make_rig(tmp_path, "".join(manual_examples("toml")[:-1]), rate_hz=0.00666)
    assert [channel.name for channel in rig.channels] == ["mq2", "mq3", "mq7_0", "mq7_1"]
    assert run_wired(rig, "see(*read())") == pytest.approx([20_000] * 4, rel=0.01)


def test_the_manuals_own_driver_works(tmp_path):
    (tmp_path / "mychip.py").write_text(manual_examples("python")[0], encoding="utf-8")
    rig = make_rig(tmp_path, manual_examples("toml")[-1])
    for name, source in driver_files(rig).items():
        (tmp_path / "board" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / "board" / name)
    script = """
        class Chip:
            plugged = True
            def write(self, data): pass
            def read_into(self, buffer): buffer[:] = b"\\x01\\x2c"
        see(read())
        machine.i2c_chips[0][0x2A] = Chip()
        see(read())
    """
    assert run_wired(rig, script, path=[tmp_path / "board"]) == [["no answer"], [300]]


def test_the_virtual_board_stands_in_for_an_own_driver(tmp_path):
    (tmp_path / "x.py").write_text("import a_module_of_real_boards", encoding="utf-8")
    channels = """channels = [{name = "x", unit = "ppm", decimals = 9}, {name = "y", unit = "ohm"},
        {name = "t", unit = "C", decimals = 1, role = "environment"}]"""
    rig = make_rig(tmp_path, chip("own", 'file = "x.py"', channels))
    script = """
        see(read())
        for channel in (0, 1): wiring.expose(channel, 5000)
        see(read())
        wiring.unplug(0)
        see(read())
    """
    clean, exposed, unplugged = run_wired(rig, script, boot=HARDWARE.boot)
    assert clean == [500_000_000, 20_000, 220]
    assert exposed == [800_000_000, 5000, 220]
    assert unplugged == ["no answer"] * 3


@pytest.mark.parametrize("name", CHIPS)
def test_every_gas_channel_follows_a_simulated_sensor(tmp_path, name):
    script = """
        gas = [k for k, channel in enumerate(config["channels"]) if channel["role"] == "sensor"]
        for ohms in (2000, 100_000):
            for k in gas: wiring.expose(k, ohms)
            read_for(3)
            reading = read()
            see([reading[k] for k in gas])
    """
    for strong, clean in zip(*run_wired(sample_rig(tmp_path, name), script), strict=True):
        assert abs(strong - clean) > 0.2 * clean


def test_an_own_driver_is_never_run_on_the_desktop(tmp_path):
    (tmp_path / "x.py").write_text("raise SystemExit('ran')", encoding="utf-8")
    rig = make_rig(tmp_path, chip("own", 'file = "x.py"', OWN_CHANNEL))
    assert driver_files(rig)["enose/drivers/own_x.py"] == tmp_path / "x.py"


@pytest.mark.parametrize(
    ("machine", "board"),
    [
        ("Raspberry Pi Pico W with RP2040", "pico"),
        ("Raspberry Pi Pico2 with RP2350-RISCV", "pico"),
        ("Generic ESP32 module with SPIRAM with ESP32", "esp32"),
        ("TinyPICO with ESP32-PICO-D4", "esp32"),
        ("Generic ESP32S3 module with ESP32S3", "esp32-s3"),
        ("LOLIN_C3_MINI with ESP32-C3FH4", "esp32-c3"),
    ],
)
def test_boards_are_known_by_their_chip(machine, board):
    assert board_named(machine) == board


@pytest.mark.parametrize("machine", ["ESP32C6 module with ESP32C6", "PYBv1.1 with STM32F405RG"])
def test_other_boards_are_not_guessed_at(machine):
    with pytest.raises(EnoseError, match="knows the pins of pico"):
        board_named(machine)


SOUND = [rig_text(preset) for preset in PRESETS]
SOUND += [rig_toml(chips, rate_hz=rate_hz) for rate_hz, chips in CHIPS.values()]
SCALARS = (
    st.integers(-2, 130)
    | st.integers()
    | st.floats()
    | st.floats(0, 30)
    | st.booleans()
    | st.text(max_size=5)
    | st.sampled_from(["own", "V", "esp32", "parallel", "i2c2", "timer", "adc", "\x1b[2J"])
)
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.text(max_size=3), SCALARS)
IN_ONE_FOLDER = settings(
    max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def refused_clearly_or_usable(path):
    try:
        rig = load_rig(path)
    except EnoseError as error:
        assert str(error).startswith(f"{path}: ")
        assert str(error).isprintable()
    else:
        json.dumps(board_config(rig), allow_nan=False)
        assert tomllib.loads(tomli_w.dumps(describe(rig))) == describe(rig)
        assert all(source.is_file() for source in driver_files(rig).values())


@IN_ONE_FOLDER
@given(text=st.sampled_from(SOUND), data=st.data())
def test_any_value_in_any_place_is_refused_clearly_or_usable(tmp_path, text, data):
    keys = tomllib.loads(text)
    table, key = data.draw(st.sampled_from(list(places(keys))))
    value = data.draw(st.none() | VALUES)
    if value is None:
        del table[key]
    else:
        table[key] = value
    (tmp_path / "rig.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")
    refused_clearly_or_usable(tmp_path / "rig.toml")


@IN_ONE_FOLDER
@given(
    text=st.sampled_from(SOUND),
    share=st.floats(0, 1),
    lost=st.integers(0, 200),
    junk=st.binary(max_size=4),
)
def test_damaged_bytes_are_refused_clearly_or_usable(tmp_path, text, share, lost, junk):
    content = text.encode()
    start = round(share * len(content))
    (tmp_path / "rig.toml").write_bytes(content[:start] + junk + content[start + lost :])
    refused_clearly_or_usable(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'board' is missing"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "the limit is"),
        (rig_toml(ADS * 33), "at most 32 items"),
        (rig_toml(chip("ads1115", sensors(*[0] * 129))), "at most 128 items"),
    ],
    ids=["empty", "nested", "huge", "many chips", "many sensors"],
)
def test_files_past_a_limit_are_refused(tmp_path, text, message):
    with pytest.raises(EnoseError, match=message):
        load_text(tmp_path, text)
