"""The range that a circuit can read, and the pins of each kind of board."""

import pytest

from enose_deploy.rig import board_config, board_misfits, channel_rows, rig_notes, rig_text
from enose_deploy.rig.boards import BOARDS
from tests.deploy.rigs import CIRCUIT, chip, load_text, make_rig, sensors
from tests.device.wired import run_wired

DHT_ON = chip("sgp40") + chip("dht22", "pin = {}")
S3_OCTAL = "Generic ESP32S3 module with Octal-SPIRAM with ESP32S3"


def rig_on(folder, board, pin):
    sda, scl = (BOARDS[board].suggested[line] for line in ("sda", "scl"))
    bus = f"[i2c]\nsda = {sda}\nscl = {scl}\n"
    return make_rig(folder, DHT_ON.format(pin), board=board, tables=bus)


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize(
    ("preset", "lowest", "highest"),
    [("mq-adc", 2e3, 1e6), ("mq8", 1e3, 8e6), ("mics6814", 800, 1.5e6)],
)
def test_presets_read_the_resistances_of_the_data_sheets(tmp_path, board, preset, lowest, highest):
    script = f"for ohms in ({lowest}, {highest}):\n wiring.set(2, ohms)\n see(read()[2])"
    seen = run_wired(load_text(tmp_path, rig_text(preset, board)), script)
    assert seen == pytest.approx([lowest, highest], rel=0.03)


@pytest.mark.parametrize(
    "keys", ["", ', load_to = "supply"', ', unit = "V"', ", load_ohms = 1000"], ids=repr
)
def test_the_readable_range_is_where_the_board_has_no_fault(tmp_path, keys):
    rig = make_rig(tmp_path, chip("adc", sensors(f"32{keys}")), board="esp32", tables=CIRCUIT)
    [channel] = rig.channels
    low, high = channel.readable
    values = [0.7 * low, 1.3 * low, 0.7 * high, 1.3 * high]
    script = f"for value in {values}:\n wiring.set(0, value)\n see(read()[0])"
    below, *inside, above = run_wired(rig, script)
    assert {below, above} == {"no signal", "saturated"}
    assert [value / 10**channel.decimals for value in inside] == pytest.approx(
        values[1:3], rel=0.15
    )


@pytest.mark.parametrize(("load", "highest"), [(10_000, "104 kohm"), (1000, "14.9 kohm")])
def test_a_load_that_hides_clean_air_from_an_esp32_gets_a_warning(tmp_path, caplog, load, highest):
    sensor = sensors(f'32, part = "mq 135", load_ohms = {load}')
    rig = make_rig(tmp_path, chip("adc", sensor), board="esp32", tables=CIRCUIT)
    assert channel_rows(rig)[0][-1].endswith(f"to {highest}")
    assert f"{highest}, but the data sheet of the mq 135 allows 30 kohm to 720 kohm" in caplog.text


def test_mics_parts_have_small_heaters_and_a_smallest_load(tmp_path, caplog):
    assert load_text(tmp_path, rig_text("mics6814")).heater_ma == 32 + 26 + 30
    make_rig(tmp_path, chip("ads1115", sensors('0, part = "MiCS-5524", load_ohms = 470')))
    assert "below 820 ohm can damage a MiCS-5524" in caplog.text


@pytest.mark.parametrize(
    ("power", "count", "words"),
    [("usb", 2, "is safe"), ("usb", 3, "too much"), ("external", 3, "their own supply")],
)
def test_the_note_on_the_heaters_names_their_supply(tmp_path, power, count, words):
    chips = chip("ads1115", sensors(*range(count)))
    assert words in rig_notes(make_rig(tmp_path, chips, top=f'heater_power = "{power}"'))[-1]


@pytest.mark.parametrize(
    ("board", "pin", "words"),
    [
        ("esp32", 12, "strapping pin: if it is high at a reset, the flash gets 1.8 V"),
        ("esp32", 0, "strapping pin: if it is low"),
        ("esp32-c3", 9, "strapping pin: if it is low"),
        ("esp32-s3", 0, "strapping pin"),
        ("esp32-s3", 35, "octal PSRAM"),
    ],
)
def test_a_risky_pin_gets_a_warning(tmp_path, caplog, board, pin, words):
    rig_on(tmp_path, board, 4)
    assert not caplog.records
    rig_on(tmp_path, board, pin)
    assert f"GPIO {pin} " in caplog.text
    assert words in caplog.text


@pytest.mark.parametrize(
    ("board", "pin", "machine", "words"),
    [
        ("esp32", 4, "Generic ESP32 module with ESP32", ""),
        ("pico", 6, "Raspberry Pi Pico2 with RP2350", ""),
        ("esp32-c3", 4, "linux [GCC 14.3.0] version", ""),
        ("esp32-s3", 35, "Generic ESP32S3 module with ESP32S3", ""),
        ("esp32-s3", 4, S3_OCTAL, ""),
        ("esp32-s3", 35, S3_OCTAL, "PSRAM needs GPIO 35"),
        ("esp32-s3", 4, "Generic ESP32 module with ESP32", 'on the port is "esp32"'),
        ("esp32", 4, "ESP32C3 module with ESP32C3", 'on the port is "esp32-c3"'),
        ("esp32", 4, "ESP32C6 module with ESP32C6", "knows the pins of"),
        ("pico", 6, S3_OCTAL, 'on the port is "esp32-s3"'),
    ],
)
def test_a_rig_fits_only_its_own_chip(tmp_path, board, pin, machine, words):
    reasons = board_misfits(rig_on(tmp_path, board, pin), machine)
    assert [words in reason for reason in reasons] == ([True] if words else [])


def test_outputs_and_the_watchdog_reach_the_board_and_labels_may_share_a_pin(tmp_path):
    outputs = '[outputs]\nready = 6\nactive_low = true\nlabels = {gin = 7, "red wine" = 7}'
    config = board_config(make_rig(tmp_path, chip("sgp40") + outputs, top="watchdog = true"))
    assert config["watchdog"]
    assert config["outputs"] == {
        "ready": 6,
        "fault": None,
        "unknown": None,
        "active_low": True,
        "labels": {"gin": 7, "red wine": 7},
    }
